/* fatia init - a first policy for this machine. As printed, it lets every user in. */
#include "base/log.h"
#include "base/size.h"
#include "cmd/fatia/commands.h"
#include "hardware/hardware.h"

#include <inttypes.h>

static const char header[] =
    "# Fatia's policy for this machine. Check it with 'fatia policy check FILE', and after a "
    "change\n"
    "# run 'fatia policy reload'. Durations read 90s, 30m, 4h, 7d; sizes are binary (G is GiB).\n"
    "version: 1\n"
    "cluster: lab\n"
    "# timezone: America/Sao_Paulo # for every date that people read; default: the machine's\n"
    "# admins: [alice]             # may change any job, and reload this file; root always may\n"
    "\n"
    "nodes:\n";

static const char rules[] =
    "\n"
    "partitions:\n"
    "  main: {default: true, default_time: 4h} # the time of a job without --time\n"
    "  debug: {gpus: false, default_time: 30m, max_time: 1h}\n"
    "\n"
    "billing: {cpu: 1, gpu: 32, memory_gb: 0.25} # per hour reserved, whether used or not\n"
    "\n"
    "fairshare:\n"
    "  algorithm: group_first # or Slurm's fair_tree, depth_oblivious, classic\n"
    "  half_life: 7d          # use counts half after this long\n"
    "\n"
    "priority:\n"
    "  order: multifactor # or fifo\n"
    "  backfill_depth: 20 # waiting jobs whose start smaller ones may not delay\n"
    "  promise_after: 3d  # then a group's longest-waiting job gets a start that cannot slip\n"
    "  weights: {fairshare: 100000, qos: 25000, size: 0}\n"
    "\n"
    "qos:\n"
    "  normal:\n"
    "    default: true\n"
    "    max_time: 2d\n"
    "    # Without caps, one user may take the whole of an empty machine.\n";

static const char accounts[] =
    "\n"
    "# Without this, people see their alerts only in 'fatia alerts'.\n"
    "# alerts:\n"
    "#   mail: {url: \"smtp://localhost\", from: fatia@example.org, domain: example.org}\n"
    "\n"
    "# The dashboard. 'fatia login' prints a link into it.\n"
    "# web: {listen: \"127.0.0.1:8470\"}\n"
    "\n"
    "# Until groups are listed, each user of the machine has an equal share. With 'users',\n"
    "# groups are equal whatever their size, and only those who are listed may submit.\n"
    "# accounts:\n"
    "#   vision: {}\n"
    "#   robotics: {shares: 2}\n"
    "# users:\n"
    "#   alice: {account: vision}\n"
    "#   bob: {account: robotics, also: [vision]} # chooses with --account\n"
    "#   carol: {supervisor: alice}               # takes alice's account\n";

static void print_gpus(const Machine *machine)
{
    g_autoptr(GString) types = g_string_new(NULL);
    GpuSet listed = 0;
    for (int i = 0; i < machine->size.gpus; i++) {
        const Gpu *gpu = &machine->gpus[i];
        printf("    # GPU %u: %s, %s\n", gpu->index, gpu->model, gpu->uuid);
        GpuSet alike = machine_gpus_of_type(machine, gpu->type);
        if (!(listed & alike))
            g_string_append_printf(types, "%s%s: %d", listed ? ", " : "",
                                   gpu->type ? gpu->type : "gpu", gpu_set_count(alike));
        listed |= alike;
    }
    printf("    gpus: {%s}\n", types->str);

    /* Keep a quarter of each GPU's part of the machine, which leaves enough for other jobs. */
    g_autofree char *memory =
        size_format(MIN(machine->size.memory / machine->size.gpus / 4 / GIB, 16) * GIB);
    printf("    # Each job leaves this much for each GPU that stays free.\n"
           "    keep_per_gpu: {cpus: %" PRId64 ", memory: %s}\n",
           MIN(machine->size.cpus / machine->size.gpus / 4, 4), memory);
}

bool command_init(const Invocation *invocation, GError **error)
{
    if (invocation->json)
        return fail(error, ERROR_USAGE, "init prints YAML; leave --json out");
    g_auto(Machine) machine = {0};
    g_autoptr(GError) warning = NULL;
    if (!hardware_detect(&machine, &warning))
        log_line("warning: %s", warning->message);

    const Resources *size = &machine.size;
    g_autofree char *memory =
        size_format(size->memory >= 4 * GIB ? size->memory / GIB * GIB : size->memory);
    printf("%s  %s:\n    cpus: %" PRId64
           "\n    memory: %s # lower it to leave some for logins and the system\n",
           header, machine.name, size->cpus, memory);
    if (size->gpus > 0)
        print_gpus(&machine);
    else
        puts("    gpus: 0 # none was found");
    printf("%s    # per_user: {cpus: %" PRId64 ", gpus: %" PRId64 ", running_jobs: 50}\n%s", rules,
           MAX(size->cpus / 2, 1), MAX((size->gpus + 2) / 3, 1), accounts);
    return true;
}

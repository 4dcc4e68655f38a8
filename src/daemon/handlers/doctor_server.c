/* doctor_server.c - what the kernel and the system do to the jobs that Fatia runs itself. */
#include "base/size.h"
#include "daemon/handlers/handler.h"
#include "daemon/tracker/tracker.h"
#include "model/array.h"
#include "os/clock.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define USE_APPTAINER "Have users run containers with Apptainer, which stays inside the job."

/* The event loop waits for logind, which usually answers in milliseconds. */
#define LOGIND_TIMEOUT (SECOND / 2)

enum { ENOUGH_OPEN_FILES = 65536 }; /* for the data loaders of a large training job */

typedef struct {
    const Daemon *daemon;
    const KernelFeatures *kernel;
    const Node *node;
    GPtrArray *checks;
} DoctorContext;

#define add_check(ctx, ...) health_check_add((ctx)->checks, __VA_ARGS__)

static const char *fix_for_cgroups(const DoctorContext *ctx)
{
    if (ctx->daemon->is_personal)
        return "Start fatiad as root.";
    if (!ctx->kernel->cgroup)
        return "Mount cgroup v2, writable, on Linux 5.7 or later; under systemd, install dbus.";
    return "Boot with systemd.unified_cgroup_hierarchy=1, and without cgroup_disable; in a "
           "container, delegate the controller to it.";
}

static void check_processes(const DoctorContext *ctx)
{
    const KernelFeatures *kernel = ctx->kernel;
    if (kernel->cgroup)
        add_check(ctx, "processes", HEALTH_OK, NULL,
                  "Each job has a cgroup under %s, which holds all its descendants.%s",
                  kernel->cgroup, kernel->has_scope ? " Jobs outlive fatiad's service." : "");
    else
        add_check(ctx, "processes", HEALTH_PARTLY, fix_for_cgroups(ctx),
                  "Jobs have no cgroups (%s), so each one's monitor follows its descendants.",
                  kernel->cgroup_fault);
}

static void check_memory_and_cores(const DoctorContext *ctx)
{
    if (ctx->kernel->limits_memory)
        add_check(ctx, "memory", HEALTH_OK, NULL,
                  "The kernel limits each job to its memory, and kills one that needs more.");
    else
        add_check(ctx, "memory", HEALTH_PARTLY, fix_for_cgroups(ctx),
                  "Without the kernel's memory controller, each job is measured by sampling and "
                  "killed when it uses too much. It may exceed its limit between samples.");

    int64_t real_cpus = ctx->daemon->machine.size.cpus;
    if (ctx->node->machine.size.cpus > real_cpus)
        add_check(ctx, "cores", HEALTH_PARTLY, "Start fatiad without --pretend-hardware.",
                  "The policy has %" PRId64 " CPUs and the machine has %" PRId64
                  ", so jobs share cores.",
                  ctx->node->machine.size.cpus, real_cpus);
    else if (ctx->kernel->limits_cpus)
        add_check(ctx, "cores", HEALTH_OK, NULL, "The kernel limits each job to its cores.");
    else
        add_check(ctx, "cores", HEALTH_PARTLY, fix_for_cgroups(ctx),
                  "Without the kernel's cpuset controller, jobs are pinned by affinity, and moved "
                  "back if they change it.");
}

static void check_fence(const DoctorContext *ctx, const char *fix)
{
    const KernelFeatures *kernel = ctx->kernel;
    if (!ctx->node->fence_gpus) {
        add_check(ctx, "fence", HEALTH_OFF, "Set 'fence_gpus: true' on the node in the policy.",
                  "Processes outside the queue can open the GPUs.");
    } else if (kernel->fence_fault) {
        add_check(ctx, "fence", HEALTH_FAULT, fix, "'fence_gpus' is set, but not enforced: %s.",
                  kernel->fence_fault);
    } else if (kernel->unknown_exempt_users) {
        g_autofree char *users = g_strjoinv(", ", kernel->unknown_exempt_users);
        add_check(
            ctx, "fence", HEALTH_PARTLY,
            "Correct the name, or write the user's uid instead. Then run 'fatia policy reload'.",
            "These users of 'fence_exempt' are not in /etc/passwd, so they cannot open the GPUs: "
            "%s.",
            users);
    } else {
        g_autofree char *users =
            kernel->exempt_users ? g_strjoinv(", ", kernel->exempt_users) : NULL;
        add_check(ctx, "fence", HEALTH_OK, NULL,
                  "While fatiad runs, only jobs%s%s and root can open the GPUs.", users ? ", " : "",
                  users ? users : "");
    }
}

static void check_gpus(const DoctorContext *ctx)
{
    const KernelFeatures *kernel = ctx->kernel;
    const Machine *machine = &ctx->node->machine;
    const char *fix =
        ctx->daemon->is_personal || !kernel->cgroup
            ? fix_for_cgroups(ctx)
            : "Use a kernel with CONFIG_CGROUP_BPF; in a container, allow the bpf system call.";
    g_autofree char *gpus = machine_gpu_minors(machine, ~(GpuSet)0);
    g_autofree char *missing = gpu_minors_without_file(gpus);
    if (!gpus)
        add_check(ctx, "gpus", HEALTH_OFF, NULL, "The node has no %sGPUs.",
                  machine->size.gpus ? "working " : "");
    else if (kernel->filter_fault)
        add_check(
            ctx, "gpus", HEALTH_FAULT, fix,
            "Only CUDA_VISIBLE_DEVICES keeps a job to its GPUs, and the job can change that: %s.",
            kernel->filter_fault);
    else if (missing)
        add_check(ctx, "gpus", HEALTH_PARTLY, "Load NVIDIA's driver.",
                  "The device filter works, but there is no /dev/nvidiaN for N = %s.", missing);
    else
        add_check(ctx, "gpus", HEALTH_OK, NULL,
                  "A device filter lets each job open only its own GPUs.");

    if (gpus)
        check_fence(ctx, fix);
}

static void check_tmp_dir(const DoctorContext *ctx)
{
    const char *path = ctx->daemon->policy->tmp_dir;
    if (!g_file_test(path, G_FILE_TEST_IS_DIR) ||
        (ctx->daemon->is_personal && access(path, W_OK) < 0))
        add_check(ctx, "tmpdir", HEALTH_FAULT,
                  "Create it, open to all users, or change 'tmp_dir' in the policy.",
                  "No job can start, since no TMPDIR can be made in %s.", path);
    else
        add_check(ctx, "tmpdir", HEALTH_OK, NULL,
                  "Each job has a private TMPDIR in %s, removed when it ends.", path);
}

/* The daemon's hard limits are those of the jobs. */
static void check_limits(const DoctorContext *ctx)
{
    struct rlimit files;
    struct rlimit locked;
    getrlimit(RLIMIT_NOFILE, &files);
    getrlimit(RLIMIT_MEMLOCK, &locked);
    bool can_lock_all = locked.rlim_max == RLIM_INFINITY;
    bool is_enough = can_lock_all && files.rlim_max >= ENOUGH_OPEN_FILES;
    g_autofree char *memory =
        can_lock_all ? g_strdup("unlimited") : size_format((int64_t)locked.rlim_max);
    add_check(ctx, "limits", is_enough ? HEALTH_OK : HEALTH_PARTLY,
              is_enough ? NULL
                        : "Start fatiad with higher hard limits, as its systemd unit does with "
                          "LimitNOFILE and LimitMEMLOCK.",
              "A job gets its submitter's limits, up to %ju open files and %s locked memory.",
              (uintmax_t)files.rlim_max, memory);
    if (ctx->kernel->max_tasks)
        add_check(ctx, "pids", HEALTH_OK, NULL,
                  "The kernel limits each job to %" PRId64 " processes and threads.",
                  ctx->kernel->max_tasks);
    else
        add_check(ctx, "pids", HEALTH_PARTLY,
                  "Start fatiad as root, on a machine whose cgroup v2 has the pids controller.",
                  "Without the kernel's pids controller, one job can take all the machine's "
                  "process ids.");
}

typedef enum { REMOVE_IPC_WAITING, REMOVE_IPC_UNKNOWN, REMOVE_IPC_NO, REMOVE_IPC_YES } RemoveIpc;

static int on_logind_reply(sd_bus_message *reply, void *context, sd_bus_error *unused)
{
    RemoveIpc *setting = context;
    int is_set = 0;
    if (sd_bus_message_is_method_error(reply, SD_BUS_ERROR_SERVICE_UNKNOWN))
        *setting = REMOVE_IPC_NO; /* There is no logind. */
    else if (sd_bus_message_read(reply, "v", "b", &is_set) <= 0)
        *setting = REMOVE_IPC_UNKNOWN;
    else
        *setting = is_set ? REMOVE_IPC_YES : REMOVE_IPC_NO;
    return 1;
}

/* Asks for the setting in force, which may not be that of the files yet. A synchronous call would
 * wait over a minute for a bus that hangs. */
static RemoveIpc ask_logind(void)
{
    RemoveIpc setting = REMOVE_IPC_WAITING;
    __attribute__((cleanup(sd_bus_close_unrefp))) sd_bus *bus = NULL;
    if (sd_bus_open_system(&bus) < 0 ||
        sd_bus_call_method_async(bus, NULL, "org.freedesktop.login1", "/org/freedesktop/login1",
                                 "org.freedesktop.DBus.Properties", "Get", on_logind_reply,
                                 &setting, "ss", "org.freedesktop.login1.Manager", "RemoveIPC") < 0)
        return REMOVE_IPC_UNKNOWN;
    Instant deadline = g_get_monotonic_time() + LOGIND_TIMEOUT;
    while (setting == REMOVE_IPC_WAITING) {
        int progress = sd_bus_process(bus, NULL);
        Duration left = deadline - g_get_monotonic_time();
        if (progress < 0 || (progress == 0 && (left <= 0 || sd_bus_wait(bus, left) < 0)))
            return REMOVE_IPC_UNKNOWN;
    }
    return setting;
}

static void check_logind(const DoctorContext *ctx)
{
    if (sd_booted() <= 0)
        return;
    RemoveIpc setting = ask_logind();
    if (setting == REMOVE_IPC_NO)
        add_check(ctx, "logout", HEALTH_OK, NULL,
                  "A logout does not remove the shared memory of the user's jobs.");
    else if (setting == REMOVE_IPC_YES)
        add_check(ctx, "logout", HEALTH_FAULT,
                  "Set RemoveIPC=no, as Fatia's file in logind.conf.d does; 'systemd-analyze "
                  "cat-config systemd/logind.conf' shows whether another file overrides it. Then "
                  "run 'systemctl kill -s HUP systemd-logind'.",
                  "When a user logs out, logind removes the shared memory of their jobs. That "
                  "kills programs such as PyTorch's data loaders.");
    else
        add_check(ctx, "logout", HEALTH_PARTLY,
                  "Try again, and see 'systemctl status systemd-logind dbus'.",
                  "logind did not say whether a logout removes the shared memory of the user's "
                  "jobs (RemoveIPC).");
}

static bool is_installed(const char *program)
{
    g_autofree char *path = g_find_program_in_path(program);
    return path != NULL;
}

static void check_containers(const DoctorContext *ctx)
{
    if (is_installed("docker") || g_file_test("/run/docker.sock", G_FILE_TEST_EXISTS))
        add_check(ctx, "docker", HEALTH_PARTLY, USE_APPTAINER,
                  "Docker's daemon starts containers outside the job, also when it is rootless. "
                  "They are not limited, measured or stopped with the job.");
    if (is_installed("podman"))
        add_check(ctx, "podman", HEALTH_PARTLY, USE_APPTAINER,
                  "Podman moves containers out of the job when it reaches the user's systemd "
                  "session. They are then not limited, measured or stopped with the job.");
    if (is_installed("apptainer"))
        add_check(ctx, "apptainer", HEALTH_OK, NULL,
                  "Apptainer's containers stay inside their job, and can use its TMPDIR.");
}

static void check_machine(const DoctorContext *ctx)
{
    const Daemon *daemon = ctx->daemon;
    const Drain *drain = engine_find_drain(daemon->engine, ctx->node->name, DRAIN_NODE);
    g_autofree char *resume =
        g_strdup_printf("scontrol update NodeName=%s State=RESUME", ctx->node->name);
    if (daemon->hardware_fault)
        add_check(ctx, "hardware", HEALTH_FAULT, "Fix the cause; fatiad checks again every 30 s.",
                  "%s.", daemon->hardware_fault->message);
    if (drain)
        add_check(ctx, "node", HEALTH_OFF, resume, "No job starts, since %s drained it: %s.",
                  drain->user, drain->reason);
    g_autoptr(GTimeZone) local = calendar_zone(NULL);
    g_autofree char *policy_offset = calendar_format(clock_now(), daemon->policy->zone, "%:z");
    g_autofree char *machine_offset = calendar_format(clock_now(), local, "%:z");
    if (!g_str_equal(policy_offset, machine_offset))
        add_check(ctx, "timezone", HEALTH_PARTLY,
                  "Set the machine's zone to the policy's, or remove 'timezone'.",
                  "The commands read times at UTC%s, but programs here write them at UTC%s.",
                  policy_offset, machine_offset);
}

static void check_stuck(const DoctorContext *ctx, const Job *job)
{
    g_autofree char *held = resources_format(&job->shape.each);
    g_autofree char *label = job_label(job);
    if (job->stuck_since)
        add_check(ctx, "stuck", HEALTH_FAULT,
                  "Look for a process in state D, and for a hung mount or driver in dmesg; a "
                  "reboot frees it.",
                  "A process of job %s (%s) cannot be killed, so %s are withheld.", label,
                  job->user, held);
}

void doctor_check_server(const Daemon *daemon, GPtrArray *checks)
{
    DoctorContext ctx = {.daemon = daemon,
                         .kernel = local_kernel_features(daemon->local),
                         .node = daemon->policy->nodes.all->pdata[0],
                         .checks = checks};
    check_processes(&ctx);
    check_memory_and_cores(&ctx);
    check_gpus(&ctx);
    check_tmp_dir(&ctx);
    check_limits(&ctx);
    check_logind(&ctx);
    check_containers(&ctx);
    check_machine(&ctx);
    tracker_check_gpus(daemon->tracker, checks);
    g_autoptr(GPtrArray) jobs = engine_active_jobs(daemon->engine, STATE_BIT(JOB_COMPLETING));
    FOR_EACH(const Job, job, jobs)
        check_stuck(&ctx, job);
}

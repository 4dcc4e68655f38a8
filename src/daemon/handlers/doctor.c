/* doctor.c - what is enforced on this machine, what is not, and how to mend that. */
#include "daemon/auth/directory.h"
#include "daemon/handlers/doctor_state.h"
#include "daemon/handlers/doctor_system.h"
#include "daemon/handlers/handler.h"
#include "daemon/policy/harm.h"
#include "daemon/tracker/tracker.h"
#include "daemon/web_supervisor.h"
#include "model/array.h"
#include "os/clock.h"

#include <inttypes.h>
#include <unistd.h>

#define AS_ROOT "Start fatiad as root."
#define FULL_CGROUP_V2                                                                             \
    "Boot with systemd.unified_cgroup_hierarchy=1, and without cgroup_disable; in a container, "   \
    "delegate the controller to it."

typedef struct {
    const Daemon *daemon;
    const KernelFeatures *can;
    const Node *node;
    GPtrArray *checks;
} DoctorContext;

#define find(ctx, ...) health_check_add((ctx)->checks, __VA_ARGS__)

static const char *fix_for_cgroups(const DoctorContext *ctx)
{
    return ctx->daemon->is_personal ? AS_ROOT
           : ctx->can->cgroup
               ? FULL_CGROUP_V2
               : "Mount cgroup v2, writable, on Linux 5.7 or later; under systemd, install dbus.";
}

static void check_processes(const DoctorContext *ctx)
{
    const KernelFeatures *can = ctx->can;
    if (can->cgroup)
        find(ctx, "processes", HEALTH_OK, NULL,
             "Each job has a cgroup under %s, which holds all its descendants.%s", can->cgroup,
             can->has_scope ? " Jobs outlive fatiad's service." : "");
    else
        find(ctx, "processes", HEALTH_PARTLY, fix_for_cgroups(ctx),
             "Jobs have no cgroups (%s), so each one's monitor follows its descendants.",
             can->cgroup_fault);
}

static void check_memory_and_cores(const DoctorContext *ctx)
{
    if (ctx->can->limits_memory)
        find(ctx, "memory", HEALTH_OK, NULL,
             "The kernel holds each job to its memory, and ends one that needs more.");
    else
        find(ctx, "memory", HEALTH_PARTLY, fix_for_cgroups(ctx),
             "Without the kernel's memory controller, each job is measured by sampling and ended "
             "when it is over. "
             "It may overshoot between samples.");

    int64_t real = ctx->daemon->machine.size.cpus;
    if (ctx->node->machine.size.cpus > real)
        find(ctx, "cores", HEALTH_PARTLY, "Start fatiad without --pretend-hardware.",
             "The policy has %" PRId64 " CPUs and the machine %" PRId64 ", so jobs share cores.",
             ctx->node->machine.size.cpus, real);
    else if (ctx->can->limits_cpus)
        find(ctx, "cores", HEALTH_OK, NULL, "The kernel holds each job to its cores.");
    else
        find(ctx, "cores", HEALTH_PARTLY, fix_for_cgroups(ctx),
             "Without the kernel's cpuset controller, jobs are pinned by affinity, and put back "
             "when they stray.");
}

static void check_fence(const DoctorContext *ctx, const char *fix)
{
    const KernelFeatures *can = ctx->can;
    if (!ctx->node->fence_gpus) {
        find(ctx, "fence", HEALTH_OFF, "Set 'fence_gpus: true' on the node in the policy.",
             "Processes outside the queue can open the GPUs.");
    } else if (can->fence_fault) {
        find(ctx, "fence", HEALTH_FAULT, fix, "'fence_gpus' is set, but not enforced: %s.",
             can->fence_fault);
    } else if (can->unknown_exempt_users) {
        g_autofree char *users = g_strjoinv(", ", can->unknown_exempt_users);
        find(ctx, "fence", HEALTH_PARTLY,
             "Correct the name, or write the user's uid instead. Then run 'fatia policy reload'.",
             "These users of 'fence_exempt' are not in /etc/passwd, so they cannot open the GPUs: "
             "%s.",
             users);
    } else {
        g_autofree char *users = can->exempt_users ? g_strjoinv(", ", can->exempt_users) : NULL;
        find(ctx, "fence", HEALTH_OK, NULL,
             "While fatiad runs, only jobs%s%s and root can open the GPUs.", users ? ", " : "",
             users ? users : "");
    }
}

static void check_gpus(const DoctorContext *ctx)
{
    const KernelFeatures *can = ctx->can;
    const Machine *machine = &ctx->node->machine;
    const char *fix =
        ctx->daemon->is_personal || !can->cgroup
            ? fix_for_cgroups(ctx)
            : "Use a kernel with CONFIG_CGROUP_BPF; in a container, allow the bpf system call.";
    g_autofree char *gpus = machine_gpu_minors(machine, ~(GpuSet)0);
    g_autofree char *missing = gpu_minors_without_file(gpus);
    if (!gpus)
        find(ctx, "gpus", HEALTH_OFF, NULL, "The node has no %sGPUs.",
             machine->size.gpus ? "working " : "");
    else if (can->filter_fault)
        find(ctx, "gpus", HEALTH_FAULT, fix,
             "Only CUDA_VISIBLE_DEVICES keeps a job to its GPUs, and the job can change that: %s.",
             can->filter_fault);
    else if (missing)
        find(ctx, "gpus", HEALTH_PARTLY, "Load NVIDIA's driver.",
             "The device filter works, but there is no /dev/nvidiaN for N = %s.", missing);
    else
        find(ctx, "gpus", HEALTH_OK, NULL, "A device filter lets each job open only its own GPUs.");

    if (gpus)
        check_fence(ctx, fix);
}

static void check_tmp_dir(const DoctorContext *ctx)
{
    const char *path = ctx->daemon->policy->tmp_dir;
    if (!g_file_test(path, G_FILE_TEST_IS_DIR) ||
        (ctx->daemon->is_personal && access(path, W_OK) < 0))
        find(ctx, "tmpdir", HEALTH_FAULT,
             "Create it, open to all users, or change 'tmp_dir' in the policy.",
             "No job can start, since no TMPDIR can be made in %s.", path);
    else
        find(ctx, "tmpdir", HEALTH_OK, NULL,
             "Each job has a private TMPDIR in %s, removed when it ends.", path);
}

static void check_machine(const DoctorContext *ctx)
{
    const Daemon *daemon = ctx->daemon;
    const Drain *drain = engine_find_drain(daemon->engine, ctx->node->name, DRAIN_NODE);
    g_autofree char *resume =
        g_strdup_printf("scontrol update NodeName=%s State=RESUME", ctx->node->name);
    if (daemon->hardware_fault)
        find(ctx, "hardware", HEALTH_FAULT, "Mend that; fatiad looks again every 30 s.", "%s.",
             daemon->hardware_fault->message);
    if (drain)
        find(ctx, "node", HEALTH_OFF, resume, "No job starts, since %s drained it: %s.",
             drain->user, drain->reason);
    g_autoptr(GTimeZone) local = calendar_zone(NULL);
    g_autofree char *ours = calendar_format(clock_now(), daemon->policy->zone, "%:z");
    g_autofree char *machines = calendar_format(clock_now(), local, "%:z");
    if (!g_str_equal(ours, machines))
        find(ctx, "timezone", HEALTH_PARTLY,
             "Set the machine's zone to the policy's, or remove 'timezone'.",
             "The commands read times at UTC%s, but programs here write them at UTC%s.", ours,
             machines);
}

static void check_dashboard(const DoctorContext *ctx)
{
    g_autoptr(GError) error = NULL;
    const char *url = web_supervisor_url(ctx->daemon->web_supervisor, &error);
    if (url)
        find(ctx, "web", HEALTH_OK, NULL, "The dashboard is at %s; 'fatia login' gives a link.",
             url);
    else if (ctx->daemon->policy->web.enabled)
        find(ctx, "web", HEALTH_FAULT, "Mend that; it is tried again every 30 s, and at a reload.",
             "T%s.", error->message + 1);
    else
        find(ctx, "web", HEALTH_OFF, "Add 'web: {}' to the policy.", "There is no dashboard.");
}

static void check_job(void *context, const Job *job, const QueueStatus *status)
{
    g_autofree char *held = resources_format(&job->shape.each);
    g_autofree char *label = job_label(job);
    if (job->stuck_since)
        find((const DoctorContext *)context, "stuck", HEALTH_FAULT,
             "Look for a process in state D, and for a hung mount or driver in dmesg; a reboot "
             "frees it.",
             "A process of job %s (%s) cannot be killed, so %s are withheld.", label, job->user,
             held);
}

static bool check_server(DoctorContext *ctx, GError **error)
{
    Engine *engine = ctx->daemon->engine;
    ctx->can = local_kernel_features(engine_local(engine));
    check_processes(ctx);
    check_memory_and_cores(ctx);
    check_gpus(ctx);
    check_tmp_dir(ctx);
    doctor_check_system(ctx->can, ctx->checks);
    check_machine(ctx);
    tracker_check_gpus(ctx->daemon->tracker, ctx->checks);
    return engine_list(engine, &(JobFilter){.states = STATE_BIT(JOB_COMPLETING)}, check_job, ctx,
                       error);
}

bool handle_doctor(Context *context, GError **error)
{
    Daemon *daemon = context->daemon;
    const Caller *caller = context->client;
    static const char *const states[] = {"ok", "partly", "off", "fault"};
    g_autoptr(GPtrArray) checks = health_checks_create();
    DoctorContext ctx = {daemon, .node = daemon->policy->nodes.all->pdata[0], checks};
    mirror_check_health(engine_mirror(daemon->engine), checks);
    if (engine_local(daemon->engine) && !check_server(&ctx, error))
        return false;
    if (caller_is_admin(daemon, caller) && !policy_harm_check(daemon, checks, error))
        return false;
    directory_check_health(daemon->directory, checks);
    check_dashboard(&ctx);
    doctor_check_disk(daemon, checks);
    doctor_check_delivery(daemon, checks);
    doctor_check_test_hooks(checks);

    json_t *report = context->report;
    json_t *list = json_array();
    FOR_EACH(const HealthCheck, check, checks)
        json_array_append_new(
            list, json_pack("{ss ss so so}", "name", check->name, "state", states[check->health],
                            "finding", json_of_text(check->text), "fix", json_of_text(check->fix)));
    json_object_set_new(report, "checks", list);
    return true;
}

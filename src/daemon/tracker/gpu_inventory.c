/* gpu_inventory.c - which GPUs the machine has, as they go missing and come back.
 *
 * A GPU that was once seen stays in the daemon's machine, so that jobs can wait for it. It leaves
 * when a new card takes its place, or when an admin has it forgotten. Whenever the machine changes,
 * the policy in force is resolved again from its text. */
#include "base/error.h"
#include "base/log.h"
#include "daemon/forecast/service.h"
#include "daemon/tracker/internal.h"
#include "hardware/hardware.h"
#include "os/clock.h"
#include "os/task.h"

#define SCAN_INTERVAL (30 * SECOND)
#define EXIT_TIMEOUT (2 * SECOND)

/* One search for GPUs. Its task may outlive the tracker. */
struct GpuScan {
    Tracker *tracker;
    Task *task; /* NULL once it has ended */
    Machine found;
    GError *error;
};

static bool has_same_gpus(const Machine *a, const Machine *b)
{
    for (int i = 0; i < MIN(a->size.gpus, b->size.gpus); i++)
        if (g_strcmp0(a->gpus[i].uuid, b->gpus[i].uuid) != 0 ||
            a->gpus[i].index != b->gpus[i].index || a->gpus[i].minor != b->gpus[i].minor)
            return false;
    return a->size.gpus == b->size.gpus;
}

/* Cards are kept by their place in the machine, which `next` may change. */
static void move_tracked_gpus(Tracker *tracker, const Machine *next)
{
    g_autofree TrackedGpu *before = g_memdup2(tracker->known, sizeof tracker->known);
    for (int i = 0; i < MAX_GPUS; i++) {
        int place = i < next->size.gpus
                        ? machine_find_gpu(&tracker->daemon->machine, next->gpus[i].uuid)
                        : -1;
        tracked_gpu_init(&tracker->known[i]);
        if (place >= 0) {
            tracker->known[i] = before[place];
            tracked_gpu_init(&before[place]);
        }
    }
    for (int i = 0; i < MAX_GPUS; i++)
        tracked_gpu_clear(&before[i]);
    FOR_EACH_VALUE(TrackedRun, run, tracker->runs)
        run->owed = 0;
    gpu_poller_destroy(tracker->poller);
    tracker->poller = gpu_poller_create(&tracker->daemon->machine);
}

/* Leaves the old machine in `next`, if it takes the new one. It rebuilds the engine. */
static bool change_machine(Tracker *tracker, Machine *next)
{
    Daemon *daemon = tracker->daemon;
    if (has_same_gpus(next, &daemon->machine))
        return false;
    g_autoptr(GPtrArray) problems = NULL;
    Policy *policy =
        policy_read(&(PolicySource){daemon->policy_path, daemon->policy_text, next,
                                    !daemon->pretend_hardware, .gpus_may_be_missing = true},
                    &problems);
    if (!policy) {
        g_autofree char *text = policy_describe_problems(daemon->policy_path, problems);
        g_clear_error(&daemon->hardware_fault);
        fail(&daemon->hardware_fault, ERROR_FAILED,
             "The GPUs have changed, and the policy does not fit them: %s", text);
        return false;
    }
    move_tracked_gpus(tracker, next);
    Machine old = daemon->machine;
    daemon->machine = *next;
    *next = old;
    engine_set_policy(daemon->engine, policy);
    policy_destroy(daemon->policy);
    daemon->policy = policy;
    forecast_service_invalidate(daemon->forecast_service, false);
    store_set_known_gpus(daemon->store, &daemon->machine);
    return true;
}

void inventory_restore(Tracker *tracker)
{
    Daemon *daemon = tracker->daemon;
    if (daemon->hardware_fault || daemon->machine.size.gpus == 0)
        tracker->scan_due = clock_uptime() + SCAN_INTERVAL; /* the daemon has just looked */
    g_auto(Machine) known = {0};
    store_read_known_gpus(daemon->store, &known);
    for (int i = 0; i < known.size.gpus; i++)
        known.gpus[i].minor = MISSING_MINOR;
    g_auto(Machine) next = machine_merge_gpus(&daemon->machine, &known);
    if (!change_machine(tracker, &next))
        store_set_known_gpus(daemon->store, &daemon->machine);
}

static void scan_destroy(void *data)
{
    GpuScan *scan = data;
    machine_clear(&scan->found);
    g_clear_error(&scan->error);
    g_free(scan);
}

static void run_scan(void *data, const atomic_bool *is_cancelled)
{
    GpuScan *scan = data;
    hardware_detect_gpus(&scan->found, &scan->error);
}

static void on_scan_done(void *data)
{
    GpuScan *scan = data;
    scan->task = NULL;
    scan->tracker->has_news = true;
}

static void start_scan(Tracker *tracker)
{
    GpuScan *scan = tracker->scan = g_new(GpuScan, 1);
    *scan = (GpuScan){.tracker = tracker,
                      .found = machine_copy_without_gpus(&tracker->daemon->machine)};
    scan->task = task_start(run_scan, on_scan_done, scan);
    tracker->needs_scan = false;
}

static void take_scan(Tracker *tracker, GpuScan *scan)
{
    Daemon *daemon = tracker->daemon;
    if (g_error_matches(scan->error, FATIA_ERROR, ERROR_DENIED))
        return;
    g_clear_error(&daemon->hardware_fault);
    daemon->hardware_fault = g_steal_pointer(&scan->error);
    for (int i = 0; i < MAX_GPUS; i++)
        tracker->known[i].due = 0; /* a new session hears of a GPU's Xids from its first reading */
    g_auto(Machine) next = machine_merge_gpus(&scan->found, &daemon->machine);
    if (!change_machine(tracker, &next))
        return;
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    const Machine *node = tracker_node(tracker);
    for (const Gpu *gpu = node->gpus; gpu < node->gpus + node->size.gpus; gpu++)
        if (tracker_find_gpu(tracker, gpu->uuid) && machine_find_gpu(&next, gpu->uuid) < 0) {
            log_line("found GPU %u (%s)", gpu->index, gpu->uuid);
            /* No job gets it before its first reading, which may show a fault. */
            store_set_withholding(
                daemon->store, &(Withholding){.name = gpu->uuid,
                                              .reason = (char *)alert_printf(
                                                  &alerts, "GPU %u is being checked", gpu->index),
                                              .user = DAEMON_NAME,
                                              .since = alerts.now,
                                              .cause = CAUSE_MISSING});
            tracker->has_changed_gpus = true;
        }
}

static void forget_gpus(Tracker *tracker)
{
    const Machine *machine = &tracker->daemon->machine;
    g_auto(GStrv) uuids = g_steal_pointer(&tracker->to_forget);
    g_auto(Machine) next = machine_copy_without_gpus(machine);
    for (const Gpu *gpu = machine->gpus; gpu < machine->gpus + machine->size.gpus; gpu++)
        if (!gpu_is_missing(gpu) || !strv_contains(uuids, gpu->uuid))
            machine_add_gpu(&next, gpu);
    change_machine(tracker, &next);
}

static bool lacks_gpus(const Tracker *tracker)
{
    const Machine *node = tracker_node(tracker);
    for (int i = 0; i < node->size.gpus; i++)
        if (gpu_is_missing(&node->gpus[i]))
            return true;
    return tracker->daemon->machine.size.gpus == 0 || tracker->daemon->hardware_fault;
}

Duration inventory_review(Tracker *tracker, Duration now)
{
    if (tracker->to_forget)
        forget_gpus(tracker);
    if (tracker->scan && !tracker->scan->task) {
        take_scan(tracker, tracker->scan);
        g_clear_pointer(&tracker->scan, scan_destroy);
    }
    bool is_wanted = tracker->needs_scan || lacks_gpus(tracker);
    if (is_wanted && !tracker->scan && tracker->scan_due <= now) {
        start_scan(tracker);
        tracker->scan_due = now + SCAN_INTERVAL;
    }
    return is_wanted && !tracker->scan ? tracker->scan_due : NEVER;
}

void inventory_clear(Tracker *tracker)
{
    /* NVML's own clean-up at exit should not meet a call that is merely under way. */
    GpuScan *scan = tracker->scan;
    if (scan && scan->task && !task_wait(scan->task, EXIT_TIMEOUT))
        task_abandon(scan->task, scan_destroy);
    else if (scan)
        scan_destroy(scan);
    g_strfreev(tracker->to_forget);
}

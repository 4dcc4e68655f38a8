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
#include "model/gpu_types.h"
#include "os/clock.h"

#define SCAN_INTERVAL (30 * SECOND)
#define SCAN_POLL (SECOND / 10)
#define EXIT_TIMEOUT (2 * G_TIME_SPAN_SECOND)

/* One look for GPUs, which its thread shares with the loop and may outlive it with. */
struct GpuScan {
    Machine found;
    GError *error;
    GAsyncQueue *done;
};

static Machine copy_without_gpus(const Machine *machine)
{
    return (Machine){.name = g_strdup(machine->name),
                     .size = {machine->size.cpus, machine->size.memory},
                     .cpu_order =
                         g_memdup2(machine->cpu_order, machine->size.cpus * sizeof(unsigned))};
}

static void add_gpu(Machine *machine, const Gpu *gpu)
{
    if (machine->size.gpus < MAX_GPUS)
        machine->gpus[machine->size.gpus++] = gpu_copy(gpu, NULL);
}

/* The first GPU that was found, and is neither known nor in `merged`; or NULL. */
static const Gpu *find_new(const Machine *found, const Machine *known, const Machine *merged)
{
    for (const Gpu *gpu = found->gpus; gpu < found->gpus + found->size.gpus; gpu++)
        if (machine_find_gpu(known, gpu->uuid) < 0 && machine_find_gpu(merged, gpu->uuid) < 0)
            return gpu;
    return NULL;
}

/* NVML closes the gap that a GPU leaves, so its old index may be another's now. */
static void add_unlisted(Machine *merged, const Machine *found, const Gpu *gpu)
{
    unsigned index = machine_unused_index(found, gpu->index);
    while (machine_unused_index(merged, index) != index)
        index = machine_unused_index(found, index + 1);
    Gpu moved = *gpu;
    moved.index = index;
    add_gpu(merged, &moved);
}

/* The known order is kept while any GPU is unlisted. A policy that takes the first few GPUs then
 * keeps the same ones, and does not reach for a display card. */
static Machine merge(const Machine *found, const Machine *known)
{
    Machine merged = copy_without_gpus(found);
    for (const Gpu *gpu = known->gpus; gpu < known->gpus + known->size.gpus; gpu++) {
        int place = machine_find_gpu(found, gpu->uuid);
        const Gpu *replacement = gpu_is_missing(gpu) ? find_new(found, known, &merged) : NULL;
        if (place >= 0 || replacement)
            add_gpu(&merged, place >= 0 ? &found->gpus[place] : replacement);
        else
            add_unlisted(&merged, found, gpu);
    }
    for (const Gpu *gpu; merged.size.gpus < MAX_GPUS && (gpu = find_new(found, known, &merged));)
        add_gpu(&merged, gpu);
    if (merged.size.gpus > found->size.gpus) {
        gpu_types_assign(&merged); /* a type depends on the other models, the missing ones too */
        return merged;
    }
    machine_clear(&merged);
    Machine whole = copy_without_gpus(found);
    for (int i = 0; i < found->size.gpus; i++)
        add_gpu(&whole, &found->gpus[i]);
    return whole;
}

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
    tracker->poller = gpu_poller_create(tracker->timer.loop, next);
}

/* Leaves the old machine in `next`, if it takes the new one. The engine must be settled. */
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
    g_auto(Machine) next = merge(&daemon->machine, &known);
    if (!change_machine(tracker, &next))
        store_set_known_gpus(daemon->store, &daemon->machine);
}

static void scan_clear(void *item)
{
    GpuScan *scan = item;
    machine_clear(&scan->found);
    g_clear_error(&scan->error);
    g_async_queue_unref(scan->done);
}

static void scan_release(GpuScan *scan)
{
    g_atomic_rc_box_release_full(scan, scan_clear);
}

static void *scan_thread(void *context)
{
    GpuScan *scan = context;
    hardware_detect_gpus(&scan->found, &scan->error);
    g_async_queue_push(scan->done, scan);
    scan_release(scan);
    return NULL;
}

static void start_scan(Tracker *tracker)
{
    GpuScan *scan = tracker->scan = g_atomic_rc_box_new0(GpuScan);
    scan->found = copy_without_gpus(&tracker->daemon->machine);
    scan->done = g_async_queue_new();
    tracker->needs_scan = false;
    g_thread_unref(g_thread_new("survey", scan_thread, g_atomic_rc_box_acquire(scan)));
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
    g_auto(Machine) next = merge(&scan->found, &daemon->machine);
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
    g_auto(Machine) next = copy_without_gpus(machine);
    for (const Gpu *gpu = machine->gpus; gpu < machine->gpus + machine->size.gpus; gpu++)
        if (!gpu_is_missing(gpu) || !strv_contains(uuids, gpu->uuid))
            add_gpu(&next, gpu);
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
    if (tracker->scan && g_async_queue_try_pop(tracker->scan->done)) {
        take_scan(tracker, tracker->scan);
        g_clear_pointer(&tracker->scan, scan_release);
    }
    bool is_wanted = tracker->needs_scan || lacks_gpus(tracker);
    if (is_wanted && !tracker->scan && tracker->scan_due <= now) {
        start_scan(tracker);
        tracker->scan_due = now + SCAN_INTERVAL;
    }
    if (tracker->scan)
        return now + SCAN_POLL;
    return is_wanted ? tracker->scan_due : NEVER;
}

void inventory_clear(Tracker *tracker)
{
    /* NVML's own clean-up at exit should not meet a call that is merely under way. */
    if (tracker->scan)
        g_async_queue_timeout_pop(tracker->scan->done, EXIT_TIMEOUT);
    g_clear_pointer(&tracker->scan, scan_release);
    g_strfreev(tracker->to_forget);
}

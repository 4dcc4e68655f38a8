#include "daemon/tracker/gpu_inventory.h"

#include "base/error.h"
#include "base/log.h"
#include "daemon/forecast/service.h"
#include "daemon/tracker/gpu_health.h"
#include "hardware/hardware.h"
#include "model/gpu_types.h"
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

/* Returns the first GPU that was found, and is neither known nor in `merged`; or NULL. */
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

/* Returns the machine that was `found`, with the `known` GPUs that were not found. While any is
 * missing, the known order is kept. A policy that takes the first few GPUs then keeps the same
 * ones, and does not take a display card. */
static Machine merge_gpus(const Machine *found, const Machine *known)
{
    Machine merged = copy_without_gpus(found);
    for (const Gpu *gpu = known->gpus; gpu < known->gpus + known->size.gpus; gpu++) {
        int index = machine_find_gpu(found, gpu->uuid);
        const Gpu *replacement = gpu_is_missing(gpu) ? find_new(found, known, &merged) : NULL;
        if (index >= 0 || replacement)
            add_gpu(&merged, index >= 0 ? &found->gpus[index] : replacement);
        else
            add_unlisted(&merged, found, gpu);
    }
    for (const Gpu *gpu; merged.size.gpus < MAX_GPUS && (gpu = find_new(found, known, &merged));)
        add_gpu(&merged, gpu);
    if (merged.size.gpus > found->size.gpus) {
        gpu_types_assign(&merged); /* A type depends on the other models, the missing ones too. */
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

/* Moves each TrackedGpu to the index that its GPU has in `next`. */
static void move_tracked_gpus(Tracker *tracker, const Machine *next)
{
    g_autofree TrackedGpu *before = g_memdup2(tracker->gpus, sizeof tracker->gpus);
    for (int i = 0; i < MAX_GPUS; i++) {
        int index = i < next->size.gpus
                        ? machine_find_gpu(&tracker->daemon->machine, next->gpus[i].uuid)
                        : -1;
        tracker->gpus[i] = index < 0 ? TRACKED_GPU_INIT : before[index];
        if (index >= 0)
            before[index] = TRACKED_GPU_INIT;
    }
    for (int i = 0; i < MAX_GPUS; i++)
        tracked_gpu_clear(&before[i]);
    FOR_EACH_VALUE(TrackedRun, run, tracker->runs)
        run->owed = 0;
    gpu_poller_destroy(tracker->poller);
    tracker->poller = gpu_poller_create(&tracker->daemon->machine);
}

/* Swaps the daemon's machine with `next`, and rebuilds the engine. Returns false, and does neither,
 * if the GPUs are the same or the policy does not fit them. */
static bool change_machine(Tracker *tracker, Machine *next)
{
    Daemon *daemon = tracker->daemon;
    if (has_same_gpus(next, &daemon->machine))
        return false;
    g_autoptr(GPtrArray) problems = NULL;
    PolicySource source = daemon_policy_source(daemon, daemon->policy_text, next);
    Policy *policy = policy_read(&source, &problems);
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
        tracker->scan_due = clock_uptime() + SCAN_INTERVAL; /* The daemon has just scanned. */
    g_auto(Machine) known = {0};
    store_read_known_gpus(daemon->store, &known);
    for (int i = 0; i < known.size.gpus; i++)
        known.gpus[i].minor = MISSING_MINOR;
    g_auto(Machine) next = merge_gpus(&daemon->machine, &known);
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
    scan->tracker->needs_review = true;
}

static void take_scan(Tracker *tracker, GpuScan *scan)
{
    Daemon *daemon = tracker->daemon;
    if (g_error_matches(scan->error, FATIA_ERROR, ERROR_DENIED))
        return;
    g_clear_error(&daemon->hardware_fault);
    daemon->hardware_fault = g_steal_pointer(&scan->error);
    for (int i = 0; i < MAX_GPUS; i++)
        tracker->gpus[i].due = 0; /* A new NVML session hears a GPU's Xids only after reading it. */
    g_auto(Machine) next = merge_gpus(&scan->found, &daemon->machine);
    if (!change_machine(tracker, &next))
        return;
    const Machine *node = tracker_node(tracker);
    for (const Gpu *gpu = node->gpus; gpu < node->gpus + node->size.gpus; gpu++)
        if (tracker_find_gpu(tracker, gpu->uuid) && machine_find_gpu(&next, gpu->uuid) < 0) {
            log_line("found GPU %u (%s)", gpu->index, gpu->uuid);
            /* No job gets it before its first reading, which may show a fault. */
            g_autofree char *reason = g_strdup_printf("GPU %u is being checked", gpu->index);
            health_set_cause(tracker, gpu, (GpuFault){CAUSE_MISSING, reason}, clock_now());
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
    if (tracker->scan && !tracker->scan->task) {
        take_scan(tracker, tracker->scan);
        g_clear_pointer(&tracker->scan, scan_destroy);
    }
    bool is_wanted = tracker->needs_scan || lacks_gpus(tracker);
    if (is_wanted && !tracker->scan && tracker->scan_due <= now) {
        GpuScan *scan = tracker->scan = g_new(GpuScan, 1);
        *scan = (GpuScan){tracker, .found = copy_without_gpus(&tracker->daemon->machine)};
        scan->task = task_start(run_scan, on_scan_done, scan);
        tracker->needs_scan = false;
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

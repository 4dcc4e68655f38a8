#include "daemon/tracker/gpus.h"

#include "daemon/tracker/foreign_processes.h"
#include "daemon/tracker/gpu_health.h"
#include "daemon/tracker/job_failures.h"
#include "os/clock.h"

/* NVML's utilisation is of the last second at most, so a short job needs every one. */
#define YOUNG (30 * SECOND)
#define YOUNG_INTERVAL SECOND
#define DEFAULT_INTERVAL (4 * SECOND)

/* A hung GPU delays the daemon's start by this long. */
#define FIRST_RESULT_TIMEOUT (2 * SECOND)

GpuState tracker_gpu(const Tracker *tracker, const char *uuid)
{
    int index = machine_find_gpu(&tracker->daemon->machine, uuid);
    return index < 0 ? TRACKED_GPU_INIT.state : tracker->gpus[index].state;
}

/* Credits the runs that have the GPU, or have just left it. */
static void credit(Tracker *tracker, const GpuResult *result)
{
    FOR_EACH_VALUE(TrackedRun, run, tracker->runs) {
        int index = run_stats_find_gpu(run->stats, result->gpu->uuid);
        bool is_owed = run->owed & gpu_set_of(result->index);
        if (index < 0 || result->asked < run->owed_since || (run->stats->ended_at && !is_owed))
            continue;
        run_stats_add_gpu_sample(run->stats, index, &result->info.sample,
                                 result->asked - run->began,
                                 tracker->daemon->policy->alerts.idle_gpu.below);
        run->owed &= ~gpu_set_of(result->index);
        if (is_owed) /* Save soon, or a crash would lose the first energy counter. */
            run->use_saved = 0;
    }
}

static void take_result(Tracker *tracker, const AlertContext *alerts, const GpuResult *result)
{
    const GpuSample *sample = &result->info.sample;
    TrackedGpu *tracked = &tracker->gpus[result->index];
    double joules = sample->joules - tracked->state.sample.joules;
    Duration span = result->asked - tracked->read_at;
    if (span >= SECOND / 2)
        tracked->state.watts = joules >= 0 ? joules / seconds_of(span) : NAN;
    tracked->state.sample = *sample;
    tracked->state.is_silent = false;
    foreign_processes_update(tracker, alerts, result);
    health_take_result(tracker, result);
    tracker->needs_scan |= tracked->errors > 0;
    const TrackedRun *holder = tracker_find_holder(tracker, result->gpu->uuid);
    bool is_urgent =
        health_is_in_doubt(tracked) || (holder && result->asked - holder->began < YOUNG);
    tracked->read_at = result->asked;
    tracked->due = result->asked + (is_urgent ? YOUNG_INTERVAL : DEFAULT_INTERVAL);
}

/* Polls a GPU if that is due, and notices if it hangs. Returns when to come back to it. */
static Duration poll_if_due(Tracker *tracker, int index, bool is_owed, Duration now)
{
    TrackedGpu *tracked = &tracker->gpus[index];
    Duration silence = gpu_poller_silence(tracker->poller, index);
    if (silence) {
        tracked->state.sample = GPU_SAMPLE_UNKNOWN;
        tracked->state.watts = NAN;
        tracked->state.is_silent = true;
        health_take_silence(tracked, &tracker->daemon->machine.gpus[index], silence);
    }
    if (is_owed || tracked->due <= now)
        gpu_poller_ask(tracker->poller, index);
    return gpu_poller_is_asked(tracker->poller, index) ? now + SECOND : tracked->due;
}

/* Returns the GPUs that the policy gives out, and that NVML has listed. */
static GpuSet gpus_in_use(const Tracker *tracker)
{
    const Machine *machine = &tracker->daemon->machine;
    GpuSet set = 0;
    for (int i = 0; i < machine->size.gpus; i++)
        if (!gpu_is_missing(&machine->gpus[i]) &&
            machine_find_gpu(tracker_node(tracker), machine->gpus[i].uuid) >= 0)
            set |= gpu_set_of(i);
    return set;
}

void gpus_set_penalties(Tracker *tracker)
{
    Duration now = clock_uptime();
    const Machine *node = tracker_node(tracker);
    for (int i = 0; i < node->size.gpus; i++) {
        const TrackedGpu *tracked = tracker_find_gpu(tracker, node->gpus[i].uuid);
        double penalty = tracked ? tracked->outside_use + job_failures_penalty(tracked, now) : 0;
        engine_set_gpu_penalty(tracker->daemon->engine, i, penalty);
    }
}

void gpus_read_all(Tracker *tracker, const AlertContext *alerts)
{
    GpuSet asked = gpus_in_use(tracker);
    for (int i = 0; i < MAX_GPUS; i++)
        if (asked & gpu_set_of(i))
            gpu_poller_ask(tracker->poller, i);
    for (GpuResult result;
         asked && gpu_poller_take_result(tracker->poller, FIRST_RESULT_TIMEOUT, &result);
         gpu_info_clear(&result.info)) {
        asked &= ~gpu_set_of(result.index);
        /* No run is credited, since one may have ended while the daemon was down. */
        if (result.info.status != GPU_INFO_UNKNOWN)
            take_result(tracker, alerts, &result);
        tracker->gpus[result.index].due = 0;
    }
    gpus_set_penalties(tracker);
}

Duration gpus_review(Tracker *tracker, const AlertContext *alerts, Duration now)
{
    for (GpuResult result; gpu_poller_take_result(tracker->poller, 0, &result);
         gpu_info_clear(&result.info)) {
        if (result.info.status == GPU_INFO_UNKNOWN)
            continue; /* It is still due, and so is polled again. */
        health_take_xids(tracker, alerts, &result);
        credit(tracker, &result);
        take_result(tracker, alerts, &result);
    }
    gpus_set_penalties(tracker);

    GpuSet owed = 0;
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        owed |= run->owed;
    GpuSet watched = gpus_in_use(tracker) | owed;
    Duration due = NEVER;
    for (int i = 0; i < tracker->daemon->machine.size.gpus; i++)
        if (watched & gpu_set_of(i)) {
            Duration next = poll_if_due(tracker, i, owed & gpu_set_of(i), now);
            due = MIN(due, next);
        }
    return due;
}

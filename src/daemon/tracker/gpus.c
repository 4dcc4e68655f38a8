/* gpus.c - asking each GPU in time, crediting its job's use, and passing its answers on.
 *
 * A GPU goes to one job at a time, so all that it does is that job's. It is known by its UUID
 * throughout, since NVML's order and the device files' differ. */
#include "daemon/tracker/internal.h"
#include "os/clock.h"

/* NVML's utilisation is of the last second at most, so a short job needs every one. */
#define YOUNG (30 * SECOND)
#define YOUNG_INTERVAL SECOND
#define DEFAULT_INTERVAL (4 * SECOND)

/* A hung GPU delays the daemon's start by this long. */
#define FIRST_ANSWER_TIMEOUT (2 * SECOND)

void tracked_gpu_init(TrackedGpu *card)
{
    *card = (TrackedGpu){.state = {GPU_SAMPLE_UNKNOWN, NAN}};
}

void tracked_gpu_clear(TrackedGpu *card)
{
    g_clear_pointer(&card->state.foreign_processes, g_ptr_array_unref);
    g_free(card->condition.reason);
    g_free(card->incident.reason);
    g_free(card->failed_user);
}

TrackedGpu *tracker_find_gpu(Tracker *tracker, const char *uuid)
{
    int place = machine_find_gpu(&tracker->daemon->machine, uuid);
    return place < 0 ? NULL : &tracker->known[place];
}

const TrackedRun *gpus_find_holder(const Tracker *tracker, const char *uuid)
{
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        if (!run->stats->ended_at && run_stats_find_gpu(run->stats, uuid) >= 0)
            return run;
    return NULL;
}

GpuSet gpus_of(const Tracker *tracker, const RunStats *stats)
{
    GpuSet set = 0;
    FOR_EACH(const GpuUse, gpu, stats->gpus) {
        int card = machine_find_gpu(&tracker->daemon->machine, gpu->uuid);
        if (card >= 0 && !gpu_is_missing(&tracker->daemon->machine.gpus[card]))
            set |= gpu_set_of(card);
    }
    return set;
}

GpuState tracker_gpu(const Tracker *tracker, const char *uuid)
{
    int card = machine_find_gpu(&tracker->daemon->machine, uuid);
    return card < 0 ? (GpuState){GPU_SAMPLE_UNKNOWN, NAN} : tracker->known[card].state;
}

/* Credits the runs that have the GPU, or have just left it. */
static void credit(Tracker *tracker, const Gpu *gpu, const GpuResult *answer)
{
    FOR_EACH_VALUE(TrackedRun, run, tracker->runs) {
        int place = run_stats_find_gpu(run->stats, gpu->uuid);
        bool is_owed = run->owed & gpu_set_of(answer->card);
        if (place < 0 || answer->asked < run->owed_since || (run->stats->ended_at && !is_owed))
            continue;
        run_stats_add_gpu_sample(run->stats, place, &answer->info.sample,
                                 answer->asked - run->began,
                                 tracker->daemon->policy->alerts.idle_gpu.below);
        run->owed &= ~gpu_set_of(answer->card);
        if (is_owed) /* or a crash would take the counter that its energy is reckoned from */
            run->use_saved = 0;
    }
}

static void take_answer(Tracker *tracker, const AlertContext *alerts, const GpuResult *answer)
{
    const Gpu *gpu = &tracker->daemon->machine.gpus[answer->card];
    const GpuSample *sample = &answer->info.sample;
    TrackedGpu *card = &tracker->known[answer->card];
    double joules = sample->joules - card->state.sample.joules;
    Duration span = answer->asked - card->read_at;
    g_clear_pointer(&card->state.foreign_processes, g_ptr_array_unref);
    card->state = (GpuState){*sample, span < SECOND / 2 ? card->state.watts
                                      : joules >= 0     ? joules / seconds_of(span)
                                                        : NAN};
    foreign_processes_update(tracker, alerts, answer);
    health_take_answer(tracker, card, gpu, &answer->info);
    tracker->needs_scan |= card->errors > 0;
    const TrackedRun *holder = gpus_find_holder(tracker, gpu->uuid);
    bool is_urgent = health_is_in_doubt(card) || (holder && answer->asked - holder->began < YOUNG);
    card->read_at = answer->asked;
    card->due = answer->asked + (is_urgent ? YOUNG_INTERVAL : DEFAULT_INTERVAL);
}

/* Returns when it next needs a look. */
static Duration attend(Tracker *tracker, int place, bool is_owed, Duration now)
{
    TrackedGpu *card = &tracker->known[place];
    Duration silence = gpu_poller_silence(tracker->poller, place);
    if (silence) {
        card->state.sample = GPU_SAMPLE_UNKNOWN;
        card->state.watts = NAN;
        card->state.is_silent = true;
        health_take_silence(card, &tracker->daemon->machine.gpus[place], silence);
    }
    if (is_owed || card->due <= now)
        gpu_poller_ask(tracker->poller, place);
    return gpu_poller_is_asked(tracker->poller, place) ? now + SECOND : card->due;
}

/* The machine's GPUs that the policy gives out, and that NVML has listed. */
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
        const TrackedGpu *card = tracker_find_gpu(tracker, node->gpus[i].uuid);
        engine_set_gpu_penalty(tracker->daemon->engine, i,
                               card ? card->outside_use + job_failures_penalty(card, now) : 0);
    }
}

void gpus_read_all(Tracker *tracker, const AlertContext *alerts)
{
    GpuSet asked = gpus_in_use(tracker);
    for (int i = 0; i < MAX_GPUS; i++)
        if (asked & gpu_set_of(i))
            gpu_poller_ask(tracker->poller, i);
    for (GpuResult *answer;
         asked && (answer = gpu_poller_take_result(tracker->poller, FIRST_ANSWER_TIMEOUT));
         gpu_result_destroy(answer)) {
        asked &= ~gpu_set_of(answer->card);
        /* No run is credited, since one may have ended while the daemon was down. */
        if (answer->info.status != GPU_INFO_UNKNOWN)
            take_answer(tracker, alerts, answer);
        tracker->known[answer->card].due = 0;
    }
    gpus_set_penalties(tracker);
}

Duration gpus_review(Tracker *tracker, const AlertContext *alerts, Duration now)
{
    for (GpuResult *answer; (answer = gpu_poller_take_result(tracker->poller, 0));
         gpu_result_destroy(answer)) {
        if (answer->info.status == GPU_INFO_UNKNOWN)
            continue; /* it is still due, and so is asked again */
        xids_take_answer(tracker, alerts, answer);
        credit(tracker, &tracker->daemon->machine.gpus[answer->card], answer);
        take_answer(tracker, alerts, answer);
    }
    gpus_set_penalties(tracker);

    GpuSet owed = 0;
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        owed |= run->owed;
    GpuSet watched = gpus_in_use(tracker) | owed;
    Duration due = NEVER;
    for (int i = 0; i < tracker->daemon->machine.size.gpus; i++) {
        Duration next =
            watched & gpu_set_of(i) ? attend(tracker, i, owed & gpu_set_of(i), now) : NEVER;
        due = MIN(due, next);
    }
    return due;
}

#include "daemon/tracker/runs.h"

#include "daemon/tracker/gpus.h"
#include "daemon/tracker/job_failures.h"
#include "os/clock.h"
#include "store/metrics.h"

#define SAVE_INTERVAL MINUTE

/* A GPU's sample that comes this long after the end of a run says nothing about that run. */
#define FINAL_SAMPLE_TIMEOUT (8 * SECOND)

void tracked_run_destroy(void *run)
{
    run_stats_destroy(((TrackedRun *)run)->stats);
    g_free(run);
}

static void save(const Tracker *tracker, const TrackedRun *run)
{
    if (run->stats->time_series->len == 0 && !run->stats->ended_at)
        return;
    store_set_use(tracker->daemon->store, run->stats);
    /* A run that ended before its first sample has no time series to show. */
    if (run->stats->use.seconds >= 1)
        store_set_time_series(tracker->daemon->store, run->stats, clock_now());
}

void runs_save_all(const Tracker *tracker)
{
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        save(tracker, run);
}

/* Returns the GPUs of a run that are not missing. */
static GpuSet gpus_of(const Tracker *tracker, const RunStats *stats)
{
    GpuSet set = 0;
    FOR_EACH(const GpuUse, gpu, stats->gpus) {
        int index = machine_find_gpu(&tracker->daemon->machine, gpu->uuid);
        if (index >= 0 && !gpu_is_missing(&tracker->daemon->machine.gpus[index]))
            set |= gpu_set_of(index);
    }
    return set;
}

static RunStats *create_stats(const Tracker *tracker, const Job *job)
{
    const Node *node = engine_policy(tracker->daemon->engine)->nodes.all->pdata[0];
    return run_stats_create(job, &node->machine);
}

static void add_run(Tracker *tracker, const Job *job, bool is_new)
{
    Duration elapsed = is_new ? 0 : MAX(clock_now() - job->start_time, 0);
    Duration now = clock_uptime();
    TrackedRun *run =
        NEW(TrackedRun, create_stats(tracker, job), now - elapsed, .is_adopted = !is_new);
    run->use_saved = run->series_saved = run->owed_since = now;
    run->owed = gpus_of(tracker, run->stats);
    if (!is_new && store_read_run_stats(tracker->daemon->store, run->stats, NULL))
        run_stats_resume(run->stats, elapsed);
    g_hash_table_replace(tracker->runs, &run->stats->key, run);
}

void runs_adopt(Tracker *tracker)
{
    g_autoptr(GPtrArray) running = engine_active_jobs(tracker->daemon->engine, RUNNING_STATES);
    FOR_EACH(const Job, job, running)
        add_run(tracker, job, false);
}

static void end_run(Tracker *tracker, const AlertContext *alerts, const Job *job,
                    const Sample *totals)
{
    TrackedRun *run = tracker_find_run(tracker, job);
    if (run && !run->stats->ended_at) { /* After a failed commit, the same end comes again. */
        job_failures_note(tracker, job);
        gpus_set_penalties(tracker);
        run_stats_end(run->stats, totals, job_elapsed(job, alerts->now));
        run->owed = gpus_of(tracker, run->stats);
        run->owed_since = clock_uptime();
        if (run->owed_since - run->began - run->stats->ended_at > FINAL_SAMPLE_TIMEOUT)
            run->owed = 0;
    }
    if (run)
        save(tracker, run);
    alert_job_ended(alerts, job, run ? &run->stats->use : &USE_UNKNOWN);
    alert_on_shm_files(alerts, job, totals);
    if (job->array.id && !engine_is_active(tracker->daemon->engine, job->array.id))
        alert_array_ended(alerts, job);
    if (job->quota_rate > 0)
        tracker->periodic_due = MIN(tracker->periodic_due, clock_uptime() + SECOND);
}

void tracker_observe(void *context, JobNotification notification, const Job *job,
                     const Sample *sample)
{
    Tracker *tracker = ((Daemon *)context)->tracker;
    tracker->needs_review = true;
    TrackedRun *run = tracker_find_run(tracker, job);
    if (notification == NOTIFY_SAMPLE) {
        if (run)
            run_stats_add_sample(run->stats, sample);
        return;
    }
    g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
    if (notification == NOTIFY_ADOPTED && !run) {
        add_run(tracker, job, false);
    } else if (notification == NOTIFY_STARTED) {
        add_run(tracker, job, true);
        alert_job_began(&alerts, job);
    } else if (notification == NOTIFY_DEPENDENCY_FAILED) {
        alert_dependency_failed(&alerts, job);
    } else if (notification == NOTIFY_INVALID_OWNER) {
        alert_invalid_owner(&alerts, job);
    } else if (notification == NOTIFY_ENDED) {
        end_run(tracker, &alerts, job, sample);
    }
}

/* Saves the time series about when it has a new step, so that a long job seldom writes it. */
static void save_if_due(const Tracker *tracker, TrackedRun *run, Duration now)
{
    if (now - run->series_saved >= MAX(SAVE_INTERVAL, (now - run->began) / MAX_SERIES_STEPS)) {
        save(tracker, run);
        run->series_saved = run->use_saved = now;
    } else if (!run->use_saved || now - run->use_saved >= SAVE_INTERVAL) {
        store_set_use(tracker->daemon->store, run->stats);
        run->use_saved = now;
    }
}

void runs_review(Tracker *tracker, const AlertContext *alerts, Duration now)
{
    GHashTableIter runs;
    g_hash_table_iter_init(&runs, tracker->runs);
    for (TrackedRun *run; g_hash_table_iter_next(&runs, NULL, (void **)&run);) {
        const Job *job = tracked_run_job(tracker, run);
        bool has_ended = run->stats->ended_at;
        if (now - run->owed_since > FINAL_SAMPLE_TIMEOUT && has_ended)
            run->owed = 0;
        if (job && !has_ended) {
            alert_on_running_job(alerts, job, run->stats);
            save_if_due(tracker, run, now);
        } else if (!job && !(has_ended && run->owed)) { /* It has ended, or its start was undone. */
            if (has_ended && run->stats->gpus->len > 0)
                save(tracker, run);
            g_hash_table_iter_remove(&runs);
        }
    }
}

const RunStats *tracker_run_stats(const Tracker *tracker, const Job *job, RunStats **stored,
                                  GError **error)
{
    const TrackedRun *run = tracker_find_run(tracker, job);
    if (run)
        return run->stats;
    *stored = create_stats(tracker, job);
    return store_read_run_stats(tracker->daemon->store, *stored, error) ? *stored : NULL;
}

bool tracker_use(const Tracker *tracker, const Job *job, ResourceUse *use, GError **error)
{
    const TrackedRun *run = tracker_find_run(tracker, job);
    *use = run ? run->stats->use : USE_UNKNOWN;
    return run || !job->start_time || store_read_use(tracker->daemon->store, job->key, use, error);
}

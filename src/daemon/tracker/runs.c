/* runs.c - following each run from its start to its end, and saving what is measured of it. */
#include "daemon/tracker/internal.h"
#include "os/clock.h"

#define SAVE_INTERVAL MINUTE

/* Later than this, a GPU's reading no longer tells of a run that has ended. */
#define FINAL_SAMPLE_TIMEOUT (8 * SECOND)

static void tracked_run_destroy(void *run)
{
    run_stats_destroy(((TrackedRun *)run)->stats);
    g_free(run);
}

AlertContext daemon_alert_context(const Daemon *daemon)
{
    return (AlertContext){daemon->store, daemon->policy,
                          daemon->is_personal ? g_get_user_name() : ROOT, clock_now(),
                          string_pool_create()};
}

GHashTable *runs_create(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, tracked_run_destroy);
}

static void save(const Tracker *tracker, const TrackedRun *run)
{
    if (run->stats->time_series->len == 0 && !run->stats->ended_at)
        return;
    store_set_use(tracker->daemon->store, run->stats);
    /* A run that ended before its first reading has no course to show. */
    if (run->stats->use.seconds >= 1)
        store_set_time_series(tracker->daemon->store, run->stats, clock_now());
}

void runs_save_all(const Tracker *tracker)
{
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        save(tracker, run);
}

static RunStats *create_stats(const Tracker *tracker, const Job *job)
{
    const Node *node = engine_policy(tracker->daemon->engine)->nodes.all->pdata[0];
    return run_stats_create(job, &node->machine);
}

static TrackedRun *find_run(const Tracker *tracker, const Job *job)
{
    TrackedRun *run = g_hash_table_lookup(tracker->runs, &job->key);
    return run && run->stats->start_time == job->start_time ? run : NULL;
}

static TrackedRun *admit(Tracker *tracker, const Job *job, bool is_new)
{
    Duration elapsed = is_new ? 0 : MAX(clock_now() - job->start_time, 0);
    Duration now = clock_uptime();
    TrackedRun *run = g_new(TrackedRun, 1);
    *run = (TrackedRun){create_stats(tracker, job), now - elapsed, now, now, .owed_since = now};
    run->owed = gpus_of(tracker, run->stats);
    run->is_adopted = !is_new;
    if (!is_new && store_read_run_stats(tracker->daemon->store, run->stats, NULL))
        run_stats_resume(run->stats, elapsed);
    g_hash_table_replace(tracker->runs, &run->stats->key, run);
    return run;
}

static void adopt(void *tracker, const Job *job, const QueueStatus *status)
{
    admit(tracker, job, false);
}

void runs_adopt(Tracker *tracker)
{
    JobFilter running = {.states = ACTIVE_STATES & ~STATE_BIT(JOB_PENDING)};
    engine_list(tracker->daemon->engine, &running, adopt, tracker, NULL);
}

static void see_off(Tracker *tracker, const Job *job, const Sample *totals)
{
    g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
    TrackedRun *run = find_run(tracker, job);
    if (run && !run->stats->ended_at) { /* after a failed commit, the same end comes again */
        job_failures_note(tracker, job);
        gpus_set_penalties(tracker);
        run_stats_end(run->stats, totals, job_elapsed(job, alerts.now));
        run->owed = gpus_of(tracker, run->stats);
        run->owed_since = clock_uptime();
        if (run->owed_since - run->began - run->stats->ended_at > FINAL_SAMPLE_TIMEOUT)
            run->owed = 0;
    }
    if (run)
        save(tracker, run);
    alert_job_ended(&alerts, job, run ? &run->stats->use : &USE_UNKNOWN);
    alert_on_shm_files(&alerts, job, totals);
    if (job->array.id && !engine_is_active(tracker->daemon->engine, job->array.id))
        alert_array_ended(&alerts, job);
    if (job->quota_rate > 0)
        tracker->periodic_due = MIN(tracker->periodic_due, clock_uptime() + SECOND);
}

void tracker_observe(void *context, JobNotification news, const Job *job, const Sample *sample)
{
    Tracker *tracker = ((Daemon *)context)->tracker;
    tracker->has_news = true;
    TrackedRun *run = find_run(tracker, job);
    if (news == NOTIFY_SAMPLE && run) {
        run_stats_add_sample(run->stats, sample);
    } else if (news == NOTIFY_ADOPTED && !run) {
        admit(tracker, job, false);
    } else if (news == NOTIFY_STARTED) {
        g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
        admit(tracker, job, true);
        alert_job_began(&alerts, job);
    } else if (news == NOTIFY_DEPENDENCY_FAILED) {
        g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
        alert_dependency_failed(&alerts, job);
    } else if (news == NOTIFY_INVALID_OWNER) {
        g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
        alert_invalid_owner(&alerts, job);
    } else if (news == NOTIFY_ENDED) {
        see_off(tracker, job, sample);
    }
}

const Job *tracked_run_job(const Tracker *tracker, const TrackedRun *run)
{
    const Job *job = engine_find(tracker->daemon->engine, run->stats->id);
    return job && job_is_running(job) && find_run(tracker, job) == run ? job : NULL;
}

/* A trace is saved about when it has a new step, so a long job's are seldom written. */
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
        } else if (!job && !(has_ended && run->owed)) { /* it has ended, or its start was undone */
            if (has_ended && run->stats->gpus->len > 0)
                save(tracker, run);
            g_hash_table_iter_remove(&runs);
        }
    }
}

const RunStats *tracker_run_stats(const Tracker *tracker, const Job *job, RunStats **stored,
                                  GError **error)
{
    const TrackedRun *run = find_run(tracker, job);
    if (run)
        return run->stats;
    *stored = create_stats(tracker, job);
    return store_read_run_stats(tracker->daemon->store, *stored, error) ? *stored : NULL;
}

bool tracker_use(const Tracker *tracker, const Job *job, ResourceUse *use, GError **error)
{
    const TrackedRun *run = find_run(tracker, job);
    *use = run ? run->stats->use : USE_UNKNOWN;
    return run || !job->start_time || store_read_use(tracker->daemon->store, job, use, error);
}

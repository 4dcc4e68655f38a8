#include "daemon/tracker/internal.h"
#include "os/clock.h"

#define SAVE_INTERVAL MINUTE

/* Later than this, a GPU's reading no longer tells of a run that has ended. */
#define FINAL_SAMPLE_TIMEOUT (8 * SECOND)

/* For a monitor that sends no readings: its job may still be near its time limit. */
#define MAX_TURN (10 * SECOND)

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

Tracker *tracker_create(Daemon *daemon, uv_loop_t *loop)
{
    Tracker *tracker = g_new(Tracker, 1);
    *tracker = (Tracker){
        daemon, outbox_create(loop, daemon->store), gpu_poller_create(loop, &daemon->machine),
        .runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, tracked_run_destroy)};
    for (int i = 0; i < MAX_GPUS; i++)
        tracked_gpu_init(&tracker->known[i]);
    uv_timer_init(loop, &tracker->timer);
    tracker->disk = disk_watch_create(daemon, loop);
    return tracker;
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

void tracker_destroy(Tracker *tracker)
{
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        save(tracker, run);
    store_commit(tracker->daemon->store, NULL);
    uv_loop_t *loop = tracker->timer.loop;
    uv_close((uv_handle_t *)&tracker->timer, NULL);
    gpu_poller_destroy(tracker->poller);
    outbox_destroy(tracker->outbox);
    disk_watch_destroy(tracker->disk);
    uv_run(loop, UV_RUN_NOWAIT);
    for (int i = 0; i < MAX_GPUS; i++)
        tracked_gpu_clear(&tracker->known[i]);
    job_failures_clear(tracker);
    inventory_clear(tracker);
    g_hash_table_unref(tracker->runs);
    g_free(tracker);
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

static void commit(Tracker *tracker)
{
    if (store_commit(tracker->daemon->store, NULL) && tracker->has_changed_gpus)
        engine_reload_decisions(tracker->daemon->engine);
    tracker->has_changed_gpus = false;
}

void tracker_begin(Tracker *tracker)
{
    Engine *engine = tracker->daemon->engine;
    if (!engine_capabilities(engine).runs_jobs)
        return;
    inventory_restore(tracker);
    if (tracker->daemon->machine.size.gpus)
        engine_list(engine, &(JobFilter){.states = ACTIVE_STATES & ~STATE_BIT(JOB_PENDING)}, adopt,
                    tracker, NULL);
    g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
    gpus_read_all(tracker, &alerts);
    health_review(tracker, &alerts);
    commit(tracker);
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

static void update_runs(Tracker *tracker, const AlertContext *alerts, Duration now)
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

/* It only wakes the loop. */
static void on_timer(uv_timer_t *timer)
{
}

static void review(Tracker *tracker, Duration now)
{
    bool runs_jobs = engine_capabilities(tracker->daemon->engine).runs_jobs;
    Duration inventory_due = runs_jobs ? inventory_review(tracker, now) : NEVER;
    g_auto(AlertContext) alerts = daemon_alert_context(tracker->daemon);
    tracker->has_news = false;
    Duration gpus_due = gpus_review(tracker, &alerts, now);
    if (runs_jobs)
        health_review(tracker, &alerts);
    update_runs(tracker, &alerts, now);
    if (tracker->periodic_due <= now) {
        periodic_run(tracker, &alerts, now);
        tracker->periodic_due = now + periodic_interval(alerts.policy);
    }
    tracker->due = MIN(MIN(gpus_due, inventory_due), MIN(tracker->periodic_due, now + MAX_TURN));
    commit(tracker);
}

void tracker_turn(Tracker *tracker)
{
    Duration now = clock_uptime();
    if (tracker->has_news || tracker->due <= now || gpu_poller_has_results(tracker->poller))
        review(tracker, now);
    disk_watch_turn(tracker->disk);
    Instant time = clock_now();
    Duration wait =
        MIN(tracker->due - now, outbox_turn(tracker->outbox, tracker->daemon->policy, time) - time);
    uv_timer_start(&tracker->timer, on_timer, MAX(wait, 0) / 1000 + 1, 0);
}

void tracker_invalidate(Tracker *tracker)
{
    tracker->due = tracker->periodic_due = tracker->underuse_due = 0;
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

const Outbox *tracker_outbox(const Tracker *tracker)
{
    return tracker->outbox;
}

#include "engine/local/engine.h"

#include "base/foreach.h"
#include "base/log.h"
#include "engine/local/dependencies.h"
#include "engine/local/drains.h"
#include "engine/local/eligibility.h"
#include "engine/local/jobs.h"
#include "engine/local/launch.h"
#include "engine/local/outcome.h"
#include "engine/local/placement.h"
#include "engine/local/reservation_end.h"
#include "engine/local/restore.h"
#include "engine/local/submit.h"
#include "engine/local/waiters.h"
#include "os/clock.h"
#include "os/fd.h"

#define PURGE_INTERVAL (10 * SECOND) /* so that each ended job does not cost a flush of its own */
#define BALANCE_INTERVAL HOUR /* a balance is built over weeks, so a restart may lose this much */
#define RETRY_AFTER SECOND    /* a commit that failed */

static void on_clock_moved(uv_poll_t *poll, int status, int events)
{
    LocalEngine *local = poll->data;
    clock_acknowledge(local->clock_fd);
    local->needs_pass = true;
}

static void stop_listening(Engine *engine)
{
    LocalEngine *local = (LocalEngine *)engine;
    g_clear_pointer(&local->monitors, monitors_destroy);
}

static void destroy(Engine *engine)
{
    LocalEngine *local = (LocalEngine *)engine;
    uv_close((uv_handle_t *)&local->timer, NULL);
    clock_step_watch_destroy(local->date);
    if (local->clock_fd >= 0)
        uv_close((uv_handle_t *)&local->clock, NULL);
    uv_run(engine->setup.loop, UV_RUN_DEFAULT);

    fd_close(&local->clock_fd);
    g_hash_table_unref(local->counts);
    g_tree_unref(local->by_name);
    waiters_destroy(local->waiters);
    g_free(local->cpu_holders);
    g_array_unref(local->controls);
    g_array_unref(local->spool_to_remove);
    engine_clear(engine);
    g_free(local);
}

static void set_policy(Engine *engine, const Policy *policy)
{
    LocalEngine *local = (LocalEngine *)engine;
    engine->setup.policy = policy;
    monitors_set_fence(local->monitors);
    local_restore(local);
}

static void refresh(Engine *engine)
{
    LocalEngine *local = (LocalEngine *)engine;
    local->needs_pass |=
        !local->failing && (local->owes_pass || ABS(clock_now() - engine->last_pass) > STALE_AFTER);
}

static void purge(LocalEngine *local, Instant now)
{
    Instant next = store_purge_payloads(local->engine.setup.store, now);
    local->next_purge = MAX(next, now + PURGE_INTERVAL);
}

static void save_balances(LocalEngine *local, const Association *at)
{
    if (at->balance.as_of > local->balances_saved)
        store_set_balance(local->engine.setup.store,
                          &(Balance){at->account, at->user ? at->user : "", at->balance});
    FOR_EACH(const Association, child, at->children)
        save_balances(local, child);
}

static void save_balances_if_due(LocalEngine *local, Instant now)
{
    if (ABS(now - local->balances_saved) < BALANCE_INTERVAL)
        return;
    save_balances(local, sched_shares(local->engine.sched, now));
    local->balances_saved = now;
}

/* Returns the jobs that it started. */
static GPtrArray *schedule(LocalEngine *local)
{
    Engine *engine = &local->engine;
    Store *store = engine->setup.store;
    if (local->needs_adoption)
        local_adopt(local);
    Instant now = engine->last_pass = clock_now();
    drains_review_back_off(local, now);
    if (local->next_purge <= now)
        purge(local, now);
    reservation_end_update(local, now);
    eligibility_update(local, now);
    local->needs_pass = local->owes_pass = false;

    PassResult pass = sched_pass(engine->sched, now);
    Instant due = pass.next_due;
    save_balances_if_due(local, now);
    GPtrArray *started = g_ptr_array_new();
    FOR_EACH_ACTION(action, pass)
        if (action->kind == ACTION_START) {
            placement_choose(local, action->job);
            g_ptr_array_add(started, action->job);
        }
    g_autoptr(GHashTable) saved = g_hash_table_new(NULL, NULL);
    FOR_EACH_ACTION(action, pass) {
        Job *stored = action->array ? action->array : action->job;
        if (g_hash_table_add(saved, stored))
            store_update_job(store, stored);
        if (action->array) {
            store_add_job(store, action->job, NULL);
            local_index(local, action->job);
        }
    }
    FOR_EACH(const Job, job, started) {
        waiters_wake_dependents(local, job);
        engine_notify(engine, NOTIFY_STARTED, job, NULL);
    }
    Instant alarm = waiters_next_alarm(local->waiters);
    if (local->resume_at)
        due = MIN(due, local->resume_at);
    local_wake_at(local, MIN(due, MIN(alarm, local->next_purge)));
    return started;
}

/* Has the folders removed of the runs whose start was undone and has been made again in this turn,
 * and takes them out of `runs`. */
static void forget_restarted(LocalEngine *local, GArray *runs)
{
    for (guint i = runs->len; i-- > 0;) {
        RunName run = g_array_index(runs, RunName, i);
        const Job *job = engine_find(&local->engine, run.id);
        if (!job || !job_is_running(job) || job->attempt != run.attempt)
            continue;
        monitors_remove_spool(local->monitors, run);
        g_array_remove_index_fast(runs, i);
    }
}

static void act(LocalEngine *local, const GPtrArray *started)
{
    for (guint i = 0; i < local->controls->len; i++) {
        const PendingControl *control = &g_array_index(local->controls, PendingControl, i);
        const Job *job = engine_find(&local->engine, control->id);
        g_autofree char *note = control->is_notice && job ? job_note(job) : NULL;
        if (!control->is_notice)
            monitors_send(
                local->monitors, control->id,
                message_of(MESSAGE_MONITOR_COMMAND, monitor_command_fields, &control->order));
        else if (note)
            monitors_send(local->monitors, control->id,
                          message_of(MESSAGE_NOTICE, notice_fields, &(Notice){note}));
    }
    g_array_set_size(local->controls, 0);

    /* Starts go before the tidying, which nobody waits for, unless a start needs the same folder.
     * One that fails adds to the next. */
    g_autoptr(GArray) ended = g_array_copy(local->spool_to_remove);
    g_array_set_size(local->spool_to_remove, 0);
    forget_restarted(local, ended);
    FOR_EACH(const Job, job, started)
        launch_job(local, job);
    for (guint i = 0; i < ended->len; i++)
        monitors_remove_spool(local->monitors, g_array_index(ended, RunName, i));
}

/* The job may be what keeps the store from being written, so its cancellation cannot wait for a
 * commit. Its monitor records that it was cancelled. Returns whether there was any such job. */
static bool stop_cancelled_jobs(LocalEngine *local)
{
    bool has_stopped = false;
    for (guint i = 0; i < local->controls->len; i++) {
        const PendingControl *control = &g_array_index(local->controls, PendingControl, i);
        if (control->order.stop != STOP_CANCEL)
            continue;
        monitors_send(local->monitors, control->id,
                      message_of(MESSAGE_MONITOR_COMMAND, monitor_command_fields,
                                 &(MonitorCommand){.stop = STOP_CANCEL}));
        has_stopped = true;
    }
    return has_stopped;
}

static void recover(LocalEngine *local, GError **failure)
{
    if (!local->failing)
        log_line("%s", (*failure)->message);
    local->failing = true;
    if (stop_cancelled_jobs(local))
        g_prefix_error(failure, "the cancelled jobs that run are being stopped, but ");
    local_restore(local);
    local->needs_pass = false;
    local_wake_at(local, clock_now() + RETRY_AFTER);
}

static bool commit(Engine *engine, GError **error)
{
    LocalEngine *local = (LocalEngine *)engine;
    while ((local->needs_pass || local->needs_commit) && !*engine->setup.fatal) {
        bool has_stepped = clock_step_follow(local->date, engine->setup.store);
        g_autoptr(GPtrArray) started =
            local->needs_pass && !has_stepped ? schedule(local) : g_ptr_array_new();
        local->needs_commit = false;
        GError *failure = NULL;
        if (!store_commit(engine->setup.store, &failure)) {
            recover(local, &failure);
            g_propagate_error(error, failure);
            return false;
        }
        local->failing = false;
        act(local, started);
        if (has_stepped)
            local_restore(local);
    }
    if (*engine->setup.fatal)
        g_propagate_error(error, g_error_copy(*engine->setup.fatal));
    return !*engine->setup.fatal;
}

static void reload_decisions(Engine *engine)
{
    local_restore((LocalEngine *)engine);
}

static bool import(Engine *engine, Job *job, const char *source)
{
    return jobs_import((LocalEngine *)engine, job, source);
}

static Job *find_parent(Engine *engine, const Job *job, const Condition *condition)
{
    return dependencies_find_parent((LocalEngine *)engine, job, condition);
}

static bool dry_run(Engine *engine, Job *job, GError **error)
{
    return local_dry_run((LocalEngine *)engine, job, error);
}

static GPtrArray *running_steps(Engine *engine, const Job *job)
{
    return monitors_steps(((LocalEngine *)engine)->monitors, job);
}

static const Driver driver = {
    .kind = ENGINE_LOCAL,
    .stop_listening = stop_listening,
    .destroy = destroy,
    .set_policy = set_policy,
    .reload_decisions = reload_decisions,
    .commit = commit,
    .import = import,
    .find_parent = find_parent,
    .dry_run = dry_run,
    .refresh = refresh,
    .running_steps = running_steps,
};

Engine *local_create(const EngineSetup *setup)
{
    LocalEngine *local = g_new(LocalEngine, 1);
    *local = (LocalEngine){
        .counts = g_hash_table_new(NULL, NULL),
        .controls = g_array_new(FALSE, FALSE, sizeof(PendingControl)),
        .spool_to_remove = g_array_new(FALSE, FALSE, sizeof(RunName)),
        .timer.data = local,
        .clock.data = local,
        .clock_fd = clock_watch(),
    };
    engine_init(&local->engine, setup, &driver);
    RunHandlers handlers = {outcome_on_end, outcome_on_stuck, outcome_on_sample, local};
    local->monitors = monitors_create(&local->engine.setup, handlers);
    local->date = clock_step_watch_create(setup->loop, &local->needs_pass);
    uv_timer_init(setup->loop, &local->timer);
    if (local->clock_fd >= 0) {
        uv_poll_init(setup->loop, &local->clock, local->clock_fd);
        uv_poll_start(&local->clock, UV_READABLE, on_clock_moved);
    }
    local_restore(local);
    return &local->engine;
}

const KernelFeatures *local_kernel_features(const LocalEngine *local)
{
    return monitors_kernel_features(local->monitors);
}

bool local_is_launched(const LocalEngine *local, int64_t id)
{
    return monitors_is_connected(local->monitors, id);
}

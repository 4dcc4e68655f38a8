/* engine.c - the engine that runs jobs on this server. Its turn is: schedule, commit, then act. */
#include "base/foreach.h"
#include "base/log.h"
#include "engine/local/dependencies.h"
#include "engine/local/drains.h"
#include "engine/local/eligibility.h"
#include "engine/local/jobs.h"
#include "engine/local/placement.h"
#include "engine/local/reservation_end.h"
#include "engine/local/restore.h"
#include "engine/local/runs.h"
#include "engine/local/submit.h"
#include "engine/local/waiters.h"
#include "os/fd.h"
#include "store/clock_step.h"

#define PURGE_INTERVAL (10 * SECOND) /* so that each ended job does not cost a flush of its own */
#define BALANCE_INTERVAL HOUR /* a balance is built over weeks, so a restart may lose this much */
#define RETRY_AFTER SECOND    /* a commit that failed */

static void on_clock_moved(uv_poll_t *poll, int status, int events)
{
    clock_acknowledge(((ClockWatch *)poll)->fd);
    ((LocalEngine *)poll->data)->needs_pass = true;
}

/* Takes ownership of `fd`, which may be -1. */
static void watch_clock(LocalEngine *local, ClockWatch *watch, int fd)
{
    *watch = (ClockWatch){.poll.data = local, .fd = fd};
    if (fd < 0)
        return;
    uv_poll_init(local->engine.setup.loop, &watch->poll, fd);
    uv_poll_start(&watch->poll, UV_READABLE, on_clock_moved);
}

static void close_watch(ClockWatch *watch)
{
    if (watch->fd >= 0)
        uv_close((uv_handle_t *)&watch->poll, NULL);
    fd_close(&watch->fd);
}

/* Moves the store's times after a step of the clock. If it returns true, memory is out of date:
 * commit, and read it again before any job is started or ended. */
static bool follow_clock(LocalEngine *local)
{
    Boot boot = clock_boot();
    if (ABS(boot.time - local->boot_time) < MIN_CLOCK_STEP)
        return false;
    local->boot_time = boot.time;
    Duration step = 0;
    bool has_changed = store_follow_clock(local->store, &boot, clock_now(), &step);
    if (step && store_check(local->store, NULL)) {
        g_autofree char *length = duration_format(ABS(step));
        log_line("the clock was set %s by %s; jobs and usage keep their true ages",
                 step > 0 ? "forward" : "back", length);
    }
    return has_changed;
}

static void stop_listening(Engine *engine)
{
    g_clear_pointer(&((LocalEngine *)engine)->monitors, monitors_destroy);
}

static void destroy(Engine *engine)
{
    LocalEngine *local = (LocalEngine *)engine;
    uv_close((uv_handle_t *)&local->timer, NULL);
    close_watch(&local->date_watch);
    close_watch(&local->test_clock_watch);
    uv_run(engine->setup.loop, UV_RUN_DEFAULT);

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

static void save_balances(LocalEngine *local, const Association *at)
{
    if (at->balance.as_of > local->balances_saved)
        store_set_balance(local->store,
                          &(Balance){at->account, at->user ? at->user : "", at->balance});
    FOR_EACH(const Association, child, at->children)
        save_balances(local, child);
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
    if (local->next_purge <= now) {
        Instant next_expiry = store_purge_payloads(store, now);
        local->next_purge = MAX(next_expiry, now + PURGE_INTERVAL);
    }
    reservation_end_update(local, now);
    eligibility_update(local, now);
    local->needs_pass = local->owes_pass = false;

    PassResult pass = sched_pass(engine->sched, now);
    Instant due = pass.next_due;
    if (ABS(now - local->balances_saved) >= BALANCE_INTERVAL) {
        save_balances(local, sched_shares(engine->sched, now));
        local->balances_saved = now;
    }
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

/* A run whose start was undone may have started again in this turn. This removes the old folders of
 * such runs now, and takes them out of `runs`. */
static void forget_restarted(LocalEngine *local, GArray *runs)
{
    for (guint i = runs->len; i-- > 0;) {
        RunName run = g_array_index(runs, RunName, i);
        if (!local_is_running(local, run))
            continue;
        monitors_remove_spool(local->monitors, run);
        g_array_remove_index_fast(runs, i);
    }
}

static void act_after_commit(LocalEngine *local, const GPtrArray *started)
{
    FOR_EACH_ELEMENT(const PendingControl, control, local->controls) {
        const Job *job = engine_find(&local->engine, control->id);
        g_autofree char *note = control->is_notice && job ? job_note(job) : NULL;
        if (!control->is_notice)
            monitors_send(local->monitors, control->id, MESSAGE_MONITOR_COMMAND,
                          monitor_command_fields, &control->command);
        else if (note)
            monitors_send(local->monitors, control->id, MESSAGE_NOTICE, notice_fields,
                          &(Notice){note});
    }
    g_array_set_size(local->controls, 0);

    /* Jobs start before folders are removed, unless a start needs the same folder. A start that
     * fails adds its folder to the list for the next commit. */
    g_autoptr(GArray) ended = g_array_copy(local->spool_to_remove);
    g_array_set_size(local->spool_to_remove, 0);
    forget_restarted(local, ended);
    FOR_EACH(const Job, job, started)
        run_launch(local, job);
    FOR_EACH_ELEMENT(const RunName, run, ended)
        monitors_remove_spool(local->monitors, *run);
}

/* The job may be what keeps the store from being written, so its cancellation cannot wait for a
 * commit. Its monitor records that it was cancelled. Returns whether there was any such job. */
static bool stop_cancelled_jobs(LocalEngine *local)
{
    bool has_stopped = false;
    FOR_EACH_ELEMENT(const PendingControl, control, local->controls) {
        if (control->command.stop != STOP_CANCEL)
            continue;
        monitors_send(local->monitors, control->id, MESSAGE_MONITOR_COMMAND, monitor_command_fields,
                      &(MonitorCommand){.stop = STOP_CANCEL});
        has_stopped = true;
    }
    return has_stopped;
}

static void recover(Engine *engine, GError **failure)
{
    LocalEngine *local = (LocalEngine *)engine;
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
        bool has_stepped = follow_clock(local);
        g_autoptr(GPtrArray) started =
            local->needs_pass && !has_stepped ? schedule(local) : g_ptr_array_new();
        local->needs_commit = false;
        if (!engine_commit_store(engine, error))
            return false;
        local->failing = false;
        act_after_commit(local, started);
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

static const Driver driver = {
    .kind = ENGINE_LOCAL,
    .stop_listening = stop_listening,
    .destroy = destroy,
    .set_policy = set_policy,
    .reload_decisions = reload_decisions,
    .commit = commit,
    .recover = recover,
    .import = jobs_import,
    .find_parent = dependencies_find_parent,
    .dry_run = local_dry_run,
    .refresh = refresh,
    .running_steps = monitors_steps,
};

Engine *local_create(const EngineSetup *setup)
{
    LocalEngine *local = g_new(LocalEngine, 1);
    *local = (LocalEngine){
        .store = setup->store,
        .counts = g_hash_table_new(NULL, NULL),
        .controls = g_array_new(FALSE, FALSE, sizeof(PendingControl)),
        .spool_to_remove = g_array_new(FALSE, FALSE, sizeof(RunName)),
        .timer.data = local,
    };
    engine_init(&local->engine, setup, &driver);
    local->monitors = monitors_create(local, run_on_end, run_on_stuck);
    uv_timer_init(setup->loop, &local->timer);
    watch_clock(local, &local->date_watch, clock_watch_steps());
    watch_clock(local, &local->test_clock_watch, clock_watch());
    local_restore(local);
    return &local->engine;
}

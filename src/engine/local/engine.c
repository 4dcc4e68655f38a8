/* engine.c - the local engine's turn: schedule, save, and only then act. */
#include "base/foreach.h"
#include "base/log.h"
#include "engine/local/internal.h"
#include "os/clock.h"
#include "os/fd.h"
#include "store/space.h"

#define STALE_AFTER (SECOND / 10)    /* so that a storm of squeue does not become one of passes */
#define PURGE_INTERVAL (10 * SECOND) /* so that each ended job does not cost a flush of its own */
#define BALANCE_INTERVAL HOUR /* a balance is built over weeks, so a restart may lose this much */
#define RETRY_AFTER SECOND    /* a commit that failed */
#define FULL_DISK_RETRY (10 * SECOND)

static void on_timer(uv_timer_t *timer)
{
    ((Local *)timer->data)->needs_pass = true;
}

static void on_clock_moved(uv_poll_t *poll, int status, int events)
{
    Local *local = poll->data;
    clock_acknowledge(local->clock_fd);
    local->needs_pass = true;
}

static void wake_at(Engine *engine, Instant due)
{
    if (due == NEVER)
        uv_timer_stop(&engine->local->timer);
    else /* within the hour, since the timer does not follow a change of date */
        uv_timer_start(&engine->local->timer, on_timer,
                       CLAMP(due - clock_now(), 0, HOUR) / 1000 + 1, 0);
}

static void start(Engine *engine)
{
    Local *local = engine->local = g_new(Local, 1);
    *local = (Local){
        .counts = g_hash_table_new(NULL, NULL),
        .controls = g_array_new(FALSE, FALSE, sizeof(PendingControl)),
        .spool_to_remove = g_array_new(FALSE, FALSE, sizeof(RunName)),
        .timer.data = local,
        .clock.data = local,
        .clock_fd = clock_watch(),
    };
    engine->can = (Capabilities){.runs_jobs = true, .quota_spans_qos = true};
    local->monitors = monitors_create(
        &engine->setup, (RunHandlers){local_on_end, local_on_stuck, local_on_sample, engine});
    local->date = clock_step_watch_create(engine->setup.loop, &local->needs_pass);
    uv_timer_init(engine->setup.loop, &local->timer);
    if (local->clock_fd >= 0) {
        uv_poll_init(engine->setup.loop, &local->clock, local->clock_fd);
        uv_poll_start(&local->clock, UV_READABLE, on_clock_moved);
    }
    local_restore(engine);
}

static void stop_listening(Engine *engine)
{
    g_clear_pointer(&engine->local->monitors, monitors_destroy);
}

static void destroy(Engine *engine)
{
    Local *local = engine->local;
    uv_close((uv_handle_t *)&local->timer, NULL);
    clock_step_watch_destroy(local->date);
    if (local->clock_fd >= 0)
        uv_close((uv_handle_t *)&local->clock, NULL);
    uv_run(engine->setup.loop, UV_RUN_DEFAULT);

    fd_close(&local->clock_fd);
    g_hash_table_unref(local->counts);
    g_tree_unref(local->by_name);
    eligibility_destroy(local->eligibility_index);
    g_free(local->cpu_holders);
    g_array_unref(local->controls);
    g_array_unref(local->spool_to_remove);
    g_free(local);
}

static void set_policy(Engine *engine, const Policy *policy)
{
    engine->setup.policy = policy;
    monitors_set_fence(engine->local->monitors);
    local_restore(engine);
}

void local_put_off_pass(Engine *engine)
{
    Local *local = engine->local;
    uint64_t due_in = uv_timer_get_due_in(&local->timer);
    if (!uv_is_active((uv_handle_t *)&local->timer) || due_in > STALE_AFTER / 1000)
        wake_at(engine, clock_now() + STALE_AFTER);
    local->needs_pass = false;
    local->needs_commit = local->owes_pass = true;
}

static void refresh(Engine *engine)
{
    Local *local = engine->local;
    local->needs_pass |=
        !local->failing && (local->owes_pass || ABS(clock_now() - engine->last_pass) > STALE_AFTER);
}

static void purge(Engine *engine, Instant now)
{
    Instant next = store_purge_payloads(engine->setup.store, now);
    engine->local->next_purge = MAX(next, now + PURGE_INTERVAL);
}

static void save_balances(Engine *engine, const Association *at)
{
    if (at->balance.as_of > engine->local->balances_saved)
        store_set_balance(engine->setup.store,
                          &(Balance){at->account, at->user ? at->user : "", at->balance});
    FOR_EACH(const Association, child, at->children)
        save_balances(engine, child);
}

static void save_balances_if_due(Engine *engine, Instant now)
{
    if (ABS(now - engine->local->balances_saved) < BALANCE_INTERVAL)
        return;
    save_balances(engine, sched_shares(engine->sched, now));
    engine->local->balances_saved = now;
}

/* No job starts on a full disk, so that the store's reserve lasts for ends and cancellations. */
static void review_back_off(Engine *engine, Instant now)
{
    Local *local = engine->local;
    bool is_full = !store_has_room(engine->setup.store, 0);
    if (local->is_disk_full && local->resume_at)
        local->resume_at = is_full ? now + FULL_DISK_RETRY : now;
    local->is_disk_full = is_full;
    local_resume_if_due(engine, now);
    if (is_full)
        local_back_off(engine, "the state disk is full", now);
}

/* Returns the jobs that it started. */
static GPtrArray *schedule(Engine *engine)
{
    Store *store = engine->setup.store;
    if (engine->local->needs_adoption)
        local_adopt(engine);
    Instant now = engine->last_pass = clock_now();
    review_back_off(engine, now);
    if (engine->local->next_purge <= now)
        purge(engine, now);
    reservation_end_update(engine, now);
    eligibility_update(engine, now);
    engine->local->needs_pass = engine->local->owes_pass = false;

    PassResult pass = sched_pass(engine->sched, now);
    Instant due = pass.next_due;
    save_balances_if_due(engine, now);
    GPtrArray *started = g_ptr_array_new();
    FOR_EACH_ACTION(action, pass)
        if (action->kind == ACTION_START) {
            placement_choose(engine, action->job);
            g_ptr_array_add(started, action->job);
        }
    g_autoptr(GHashTable) saved = g_hash_table_new(NULL, NULL);
    FOR_EACH_ACTION(action, pass) {
        Job *stored = action->array ? action->array : action->job;
        if (g_hash_table_add(saved, stored))
            store_update_job(store, stored);
        if (action->array) {
            store_add_job(store, action->job, NULL);
            local_index(engine, action->job);
        }
    }
    FOR_EACH(const Job, job, started) {
        eligibility_wake_dependents(engine, job);
        engine_notify(engine, NOTIFY_STARTED, job, NULL);
    }
    Instant alarm = eligibility_next_alarm(engine->local->eligibility_index);
    due = engine->local->resume_at ? MIN(due, engine->local->resume_at) : due;
    wake_at(engine, MIN(due, MIN(alarm, engine->local->next_purge)));
    return started;
}

/* Has the folders removed of the runs whose start was undone and has been made again in this turn,
 * and takes them out of `runs`. */
static void forget_restarted(Engine *engine, GArray *runs)
{
    for (guint i = runs->len; i-- > 0;) {
        RunName run = g_array_index(runs, RunName, i);
        const Job *job = engine_find(engine, run.id);
        if (!job || !job_is_running(job) || job->attempt != run.attempt)
            continue;
        monitors_remove_spool(engine->local->monitors, run);
        g_array_remove_index_fast(runs, i);
    }
}

static void act(Engine *engine, const GPtrArray *started)
{
    for (guint i = 0; i < engine->local->controls->len; i++) {
        const PendingControl *control = &g_array_index(engine->local->controls, PendingControl, i);
        const Job *job = engine_find(engine, control->id);
        g_autofree char *note = control->is_notice && job ? job_note(job) : NULL;
        if (!control->is_notice)
            monitors_send(
                engine->local->monitors, control->id,
                message_of(MESSAGE_MONITOR_COMMAND, monitor_command_fields, &control->order));
        else if (note)
            monitors_send(engine->local->monitors, control->id,
                          message_of(MESSAGE_NOTICE, notice_fields, &(Notice){note}));
    }
    g_array_set_size(engine->local->controls, 0);

    /* Starts go before the tidying, which nobody waits for, unless a start needs the same folder.
     * One that fails adds to the next. */
    g_autoptr(GArray) ended = g_array_copy(engine->local->spool_to_remove);
    g_array_set_size(engine->local->spool_to_remove, 0);
    forget_restarted(engine, ended);
    FOR_EACH(const Job, job, started)
        local_launch(engine, job);
    for (guint i = 0; i < ended->len; i++)
        monitors_remove_spool(engine->local->monitors, g_array_index(ended, RunName, i));
}

/* The job may be what keeps the store from being written, so its cancellation cannot wait for a
 * commit. Its monitor records that it was cancelled. Returns whether there was any such job. */
static bool stop_cancelled_jobs(Engine *engine)
{
    bool has_stopped = false;
    for (guint i = 0; i < engine->local->controls->len; i++) {
        const PendingControl *control = &g_array_index(engine->local->controls, PendingControl, i);
        if (control->order.stop != STOP_CANCEL)
            continue;
        monitors_send(engine->local->monitors, control->id,
                      message_of(MESSAGE_MONITOR_COMMAND, monitor_command_fields,
                                 &(MonitorCommand){.stop = STOP_CANCEL}));
        has_stopped = true;
    }
    return has_stopped;
}

static void recover(Engine *engine, GError **failure)
{
    if (!engine->local->failing)
        log_line("%s", (*failure)->message);
    engine->local->failing = true;
    if (stop_cancelled_jobs(engine))
        g_prefix_error(failure, "the cancelled jobs that run are being stopped, but ");
    local_restore(engine);
    engine->local->needs_pass = false;
    wake_at(engine, clock_now() + RETRY_AFTER);
}

static bool commit(Engine *engine, GError **error)
{
    Local *local = engine->local;
    while ((local->needs_pass || local->needs_commit) && !*engine->setup.fatal) {
        bool has_stepped = clock_step_follow(local->date, engine->setup.store);
        g_autoptr(GPtrArray) started =
            local->needs_pass && !has_stepped ? schedule(engine) : g_ptr_array_new();
        local->needs_commit = false;
        GError *failure = NULL;
        if (!store_commit(engine->setup.store, &failure)) {
            recover(engine, &failure);
            g_propagate_error(error, failure);
            return false;
        }
        local->failing = false;
        act(engine, started);
        if (has_stepped)
            local_restore(engine);
    }
    if (*engine->setup.fatal)
        g_propagate_error(error, g_error_copy(*engine->setup.fatal));
    return !*engine->setup.fatal;
}

const KernelFeatures *engine_kernel_features(Engine *engine)
{
    return monitors_kernel_features(engine->local->monitors);
}

bool engine_is_launched(Engine *engine, int64_t id)
{
    return monitors_is_connected(engine->local->monitors, id);
}

static GPtrArray *running_steps(Engine *engine, const Job *job)
{
    return monitors_steps(engine->local->monitors, job);
}

const Driver local_driver = {start,         stop_listening, destroy,
                             set_policy,    local_restore,  commit,
                             local_import,  local_change,   dependencies_find_parent,
                             local_dry_run, refresh,        running_steps};

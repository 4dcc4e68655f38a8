/* engine.c - the local engine's turn: schedule, save, and only then act. */
#include "base/clock.h"
#include "base/each.h"
#include "base/fd.h"
#include "base/log.h"
#include "engine/local/state.h"

#define STALE_AFTER (SECOND / 10)    /* so that a storm of squeue does not become one of passes */
#define PURGE_INTERVAL (10 * SECOND) /* so that each ended job does not cost a flush of its own */
#define RETRY_AFTER SECOND           /* a commit that failed */

static void on_timer(uv_timer_t *timer)
{
    ((Engine *)timer->data)->needs_pass = true;
}

static void on_clock_moved(uv_poll_t *poll, int status, int events)
{
    Engine *engine = poll->data;
    clock_acknowledge(engine->clock_fd);
    engine->needs_pass = true;
}

static void wake_at(Engine *engine, Instant due)
{
    if (due == NEVER)
        uv_timer_stop(&engine->timer);
    else /* within the hour, since the timer does not follow a change of date */
        uv_timer_start(&engine->timer, on_timer, CLAMP(due - clock_now(), 0, HOUR) / 1000 + 1, 0);
}

Engine *engine_create(const EngineSetup *setup)
{
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){
        .setup = *setup,
        .jobs =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)job_destroy),
        .arrays = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .running = g_hash_table_new(NULL, NULL),
        .counts = g_hash_table_new(NULL, NULL),
        .to_tell = g_array_new(FALSE, FALSE, sizeof(Errand)),
        .to_forget = g_array_new(FALSE, FALSE, sizeof(RunName)),
        .timer.data = engine,
        .clock.data = engine,
        .clock_fd = clock_watch(),
    };
    engine->runner = runner_create(
        &engine->setup, (RunHandlers){local_on_end, local_on_stuck, local_on_reading, engine});
    uv_timer_init(setup->loop, &engine->timer);
    if (engine->clock_fd >= 0) {
        uv_poll_init(setup->loop, &engine->clock, engine->clock_fd);
        uv_poll_start(&engine->clock, UV_READABLE, on_clock_moved);
    }
    local_restore(engine);
    return engine;
}

void engine_stop_listening(Engine *engine)
{
    g_clear_pointer(&engine->runner, runner_destroy);
}

void engine_destroy(Engine *engine)
{
    engine_stop_listening(engine);
    uv_close((uv_handle_t *)&engine->timer, NULL);
    if (engine->clock_fd >= 0)
        uv_close((uv_handle_t *)&engine->clock, NULL);
    uv_run(engine->setup.loop, UV_RUN_DEFAULT);

    fd_close(&engine->clock_fd);
    sched_destroy(engine->sched);
    decisions_destroy(engine->decisions);
    g_hash_table_unref(engine->jobs);
    g_hash_table_unref(engine->counts);
    g_hash_table_unref(engine->arrays);
    g_hash_table_unref(engine->running);
    g_tree_unref(engine->by_name);
    gates_destroy(engine->gates);
    g_free(engine->cpu_holders);
    g_clear_pointer(&engine->pauses, g_ptr_array_unref);
    g_array_unref(engine->to_tell);
    g_array_unref(engine->to_forget);
    g_free(engine);
}

void engine_give_up(const EngineSetup *setup, GError *error)
{
    g_propagate_error(*setup->fatal ? NULL : setup->fatal, error);
    uv_stop(setup->loop);
}

bool engine_set_policy(Engine *engine, const Policy *policy, GError **error)
{
    engine->needs_pass = true;
    if (!engine_settle(engine, error))
        return false;
    engine->setup.policy = policy;
    runner_set_fence(engine->runner);
    local_restore(engine);
    return true;
}

void engine_reconsider(Engine *engine)
{
    local_restore(engine);
}

void engine_refresh(Engine *engine)
{
    engine->needs_pass |= !engine->failing && ABS(clock_now() - engine->last_pass) > STALE_AFTER;
}

static void purge(Engine *engine, Instant now)
{
    Instant next = store_purge_payloads(engine->setup.store, now);
    engine->next_purge = MAX(next, now + PURGE_INTERVAL);
}

/* Returns the jobs that it started. */
static GPtrArray *schedule(Engine *engine)
{
    Store *store = engine->setup.store;
    if (engine->needs_adoption)
        local_adopt(engine);
    Instant now = engine->last_pass = clock_now();
    local_resume_if_due(engine, now);
    if (engine->next_purge <= now)
        purge(engine, now);
    notices_review(engine, now);
    gates_review(engine, now);
    engine->needs_pass = false;

    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(GHashTable) saved = g_hash_table_new(NULL, NULL);
    Instant due = sched_pass(engine->sched, now, changed);
    GPtrArray *started = g_ptr_array_new();
    FOR_EACH(Job, job, changed) {
        if (job_is_running(job) && !job->node_list) {
            seat_choose(engine, job);
            g_ptr_array_add(started, job);
        }
        if (!job->id) {
            store_add_job(store, job, NULL);
            local_index(engine, job);
            g_hash_table_add(saved, job);
        } else if (g_hash_table_add(saved, job)) {
            store_update_job(store, job);
        }
    }
    FOR_EACH(const Job, job, started) {
        gates_notice(engine, job);
        local_announce(engine, NEWS_STARTED, job, NULL);
    }
    Instant alarm = gates_next_alarm(engine->gates);
    due = engine->resume_at ? MIN(due, engine->resume_at) : due;
    wake_at(engine, MIN(due, MIN(alarm, engine->next_purge)));
    return started;
}

static void act(Engine *engine, const GPtrArray *started)
{
    for (guint i = 0; i < engine->to_tell->len; i++) {
        const Errand *errand = &g_array_index(engine->to_tell, Errand, i);
        const Job *job = engine_find(engine, errand->id);
        if (!errand->is_notice)
            runner_tell(engine->runner, errand->id,
                        message_of(MESSAGE_ORDER, order_fields, &errand->order));
        else if (job)
            runner_tell(engine->runner, errand->id,
                        message_of(MESSAGE_NOTICE, notice_fields, &(Notice){job->notice}));
    }
    g_array_set_size(engine->to_tell, 0);

    /* Starts go before the tidying, which nobody waits for. One that fails adds to the next. */
    g_autoptr(GArray) ended = g_array_copy(engine->to_forget);
    g_array_set_size(engine->to_forget, 0);
    FOR_EACH(const Job, job, started)
        local_launch(engine, job);
    for (guint i = 0; i < ended->len; i++)
        runner_forget(engine->runner, g_array_index(ended, RunName, i));
}

static void recover(Engine *engine, const GError *error)
{
    if (!engine->failing)
        log_line("%s", error->message);
    engine->failing = true;
    local_restore(engine);
    engine->needs_pass = false;
    wake_at(engine, clock_now() + RETRY_AFTER);
}

bool engine_settle(Engine *engine, GError **error)
{
    while (engine->needs_pass && !*engine->setup.fatal) {
        g_autoptr(GPtrArray) started = schedule(engine);
        GError *failure = NULL;
        if (!store_commit(engine->setup.store, &failure)) {
            recover(engine, failure);
            g_propagate_error(error, failure);
            return false;
        }
        engine->failing = false;
        act(engine, started);
    }
    if (*engine->setup.fatal)
        g_propagate_error(error, g_error_copy(*engine->setup.fatal));
    return !*engine->setup.fatal;
}

const Abilities *engine_abilities(Engine *engine)
{
    return runner_abilities(engine->runner);
}

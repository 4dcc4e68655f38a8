/* engine.c - the local engine's turn: schedule, save, and only then act. */
#include "base/clock.h"
#include "base/each.h"
#include "base/fd.h"
#include "base/log.h"
#include "engine/local/environment.h"
#include "engine/local/state.h"
#include "model/job_files.h"

#include <inttypes.h>

#define STALE_AFTER (SECOND / 10) /* so that a storm of squeue does not become one of passes */
#define RETRY_AFTER SECOND        /* a commit that failed */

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
        .counts = g_hash_table_new(NULL, NULL),
        .to_stop = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .to_forget = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .timer.data = engine,
        .clock.data = engine,
        .clock_fd = clock_watch(),
    };
    engine->runner = runner_create(&engine->setup, local_on_end, engine);
    uv_timer_init(setup->loop, &engine->timer);
    if (engine->clock_fd >= 0) {
        uv_poll_init(setup->loop, &engine->clock, engine->clock_fd);
        uv_poll_start(&engine->clock, UV_READABLE, on_clock_moved);
    }
    local_restore(engine);
    return engine;
}

void engine_destroy(Engine *engine)
{
    runner_destroy(engine->runner);
    uv_close((uv_handle_t *)&engine->timer, NULL);
    if (engine->clock_fd >= 0)
        uv_close((uv_handle_t *)&engine->clock, NULL);
    uv_run(engine->setup.loop, UV_RUN_DEFAULT);

    fd_close(&engine->clock_fd);
    sched_destroy(engine->sched);
    g_hash_table_unref(engine->jobs);
    g_hash_table_unref(engine->counts);
    g_array_unref(engine->to_stop);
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
    local_restore(engine);
    return true;
}

void engine_refresh(Engine *engine)
{
    engine->needs_pass |= !engine->failing && ABS(clock_now() - engine->last_pass) > STALE_AFTER;
}

/* Writes down where a job that has just started sits, in terms that outlast this policy. */
static void name_seat(const Policy *policy, Job *job)
{
    const Node *node = policy->nodes.all->pdata[job->seats->node];
    job->node_list = g_strdup(node->name);
    job->gpu_uuids = g_new0(char *, gpu_set_count(job->seats->gpus) + 1);
    for (int i = 0, count = 0; i < node->machine.size.gpus; i++)
        if (job->seats->gpus & gpu_set_of(i))
            job->gpu_uuids[count++] = g_strdup(node->machine.gpus[i].uuid);
}

static void launch(Engine *engine, const Job *job)
{
    const EngineSetup *setup = &engine->setup;
    g_auto(Payload) payload = {0};
    g_autoptr(GError) error = NULL;
    if (!store_read_payload(setup->store, job, &payload, &error)) {
        local_on_end(engine, job->id,
                     &(Outcome){.exit_signal = LAUNCH_FAILED_SIGNAL, .failure = error->message});
        return;
    }
    char **environment = environment_for_job(setup->policy, job, &payload, setup->socket_path);
    g_strfreev(payload.environment);
    payload.environment = environment;
    g_auto(Launch) launch = {
        .id = job->id,
        .uid = job->uid,
        .gid = job->gid,
        .time_limit = job->shape.time_limit,
        .kill_wait = setup->policy->kill_wait,
        .node = g_strdup(job->node_list),
        .timezone = g_strdup(setup->policy->timezone),
        .script_path = g_strdup_printf("%s/%" PRId64 "/" SPOOL_SCRIPT, setup->spool_path, job->id),
        .work_dir = g_strdup(job->work_dir),
        .input = job_stream_path(job, STDIN_FILENO),
        .output = job_stream_path(job, STDOUT_FILENO),
        .errors = job_stream_path(job, STDERR_FILENO),
    };
    runner_start(engine->runner, &launch, &payload);
}

static void drain(Engine *engine, GArray *ids, void (*act)(Runner *runner, int64_t id))
{
    for (guint i = 0; i < ids->len; i++)
        act(engine->runner, g_array_index(ids, int64_t, i));
    g_array_set_size(ids, 0);
}

/* Returns the jobs that it started. */
static GPtrArray *schedule(Engine *engine)
{
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    engine->needs_pass = false;
    engine->last_pass = clock_now();
    wake_at(engine, sched_pass(engine->sched, engine->last_pass, changed));
    GPtrArray *started = g_ptr_array_new();
    FOR_EACH(Job, job, changed) {
        if (job_is_running(job) && !job->node_list) {
            name_seat(engine->setup.policy, job);
            g_ptr_array_add(started, job);
        }
        store_update_job(engine->setup.store, job);
    }
    return started;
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
        drain(engine, engine->to_stop, runner_stop);
        /* Starts go before the tidying, which nobody waits for. */
        g_autoptr(GArray) ended = g_array_copy(engine->to_forget);
        g_array_set_size(engine->to_forget, 0);
        FOR_EACH(const Job, job, started)
            launch(engine, job);
        drain(engine, ended, runner_forget);
    }
    if (*engine->setup.fatal)
        g_propagate_error(error, g_error_copy(*engine->setup.fatal));
    return !*engine->setup.fatal;
}

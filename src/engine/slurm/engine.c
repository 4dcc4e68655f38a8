/* engine.c - the mirror of a Slurm: when to look at it. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/log.h"
#include "engine/slurm/internal.h"
#include "os/clock.h"
#include "os/fd.h"
#include "os/task.h"

enum {
    DELAY_PER_POLL_TIME = 10, /* so a slow controller is asked less often */
    POLLS_PER_CONFIG_READ = 6,
};

#include <unistd.h>

#define MAX_DELAY (5 * MINUTE)
#define MIN_DELAY SECOND
#define FIRST_WINDOW HOUR

static json_t *read_json(Store *store, const char *note)
{
    g_autofree char *text = store_note(store, note);
    return text ? json_loads(text, 0, NULL) : NULL;
}

/* History that the store has, of this server or from a log, is not read a second time. */
static void mark_beginning(Store *store, const Policy *policy)
{
    Instant now = g_get_real_time() / SECOND * SECOND;
    Instant last_end = MIN(store_last_end(store), now);
    Instant floor = last_end ? last_end : MAX(now - policy->slurm.history, DAY);
    mirror_set_instant(store, NOTE_BEGAN, now);
    mirror_set_instant(store, NOTE_FLOOR, floor);
    mirror_set_instant(store, NOTE_CURSOR, floor);
}

static void start(Engine *engine)
{
    Store *store = engine->setup.store;
    Mirror *mirror = engine->mirror = g_new(Mirror, 1);
    *mirror = (Mirror){policy_share((Policy *)engine->setup.policy),
                       .user = user_name(geteuid()),
                       .setup = read_json(store, NOTE_CONFIG),
                       .privacy = read_json(store, NOTE_PRIVACY),
                       .window = FIRST_WINDOW,
                       .held_gpus = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                       .checks = health_checks_create(),
                       .queue = slurm_jobs_create(),
                       .by_id = g_hash_table_new(NULL, NULL),
                       .needs_adoption = true};
    uv_timer_init(engine->setup.loop, &mirror->timer);
    if (!mirror_instant(store, NOTE_BEGAN))
        mark_beginning(store, mirror->file_policy);
    engine->staleness =
        (Staleness){mirror_instant(store, NOTE_READ_AT), g_strdup("fatiad has just started")};
    mirror_renew_policy(engine);
    mirror_restore(engine, NULL);
}

static void stop_listening(Engine *engine)
{
    engine->mirror->is_stopped = true;
    fd_close(&engine->setup.launcher);
}

static void destroy(Engine *engine)
{
    Mirror *mirror = engine->mirror;
    uv_close((uv_handle_t *)&mirror->timer, NULL);
    uv_run(engine->setup.loop, UV_RUN_DEFAULT);
    task_wait_all();
    store_commit(engine->setup.store, NULL); /* for the audit of the cancels that were under way */
    g_clear_pointer(&mirror->poll, poll_destroy);
    policy_destroy(mirror->file_policy);
    policy_destroy(mirror->live);
    json_decref(mirror->setup);
    json_decref(mirror->privacy);
    g_ptr_array_unref(mirror->checks);
    g_ptr_array_unref(mirror->queue);
    g_hash_table_unref(mirror->by_id);
    g_hash_table_unref(mirror->held_gpus);
    g_free(mirror->user);
    g_free(mirror->config_fault);
    g_free(mirror->accounts_fault);
    g_free(engine->staleness.cause);
    g_free(mirror);
}

static void run_poll(void *mirror, const atomic_bool *is_cancelled)
{
    poll_run(((Mirror *)mirror)->poll);
}

static void on_polled(void *mirror)
{
    ((Mirror *)mirror)->is_polling = false;
}

/* It only wakes the loop. */
static void on_timer(uv_timer_t *timer)
{
}

static void begin_poll(Engine *engine, Duration now)
{
    Mirror *mirror = engine->mirror;
    Store *store = engine->setup.store;
    Poll *poll = mirror->poll = g_new(Poll, 1);
    *poll = (Poll){policy_share(mirror->file_policy),
                   .privacy = mirror->privacy ? json_copy(mirror->privacy) : json_object(),
                   .user = mirror->user,
                   .window = mirror->window,
                   .held_gpus = mirror_has_gpus(mirror) ? mirror->held_gpus : NULL,
                   .tracks_gpus = mirror->tracks_gpus,
                   .had_controller_access = !engine->staleness.cause,
                   .had_accounts_access = !engine->staleness.cause && !mirror->accounts_fault,
                   .now = clock_now(),
                   .cursor = mirror_instant(store, NOTE_CURSOR),
                   .version = config_version(mirror->setup),
                   .is_multifactor = mirror->live->priority.order == ORDER_MULTIFACTOR,
                   .queue = slurm_jobs_create(),
                   .ended = slurm_jobs_create()};
    if (mirror->config_due <= now || mirror->config_fault || !mirror->setup) {
        poll->decisions = store_decisions_for_slurm(store, &poll->config_fault);
        poll->baseline = read_json(store, NOTE_BASELINE);
        poll->baseline = poll->baseline ? poll->baseline : config_create();
        mirror->config_due = now + POLLS_PER_CONFIG_READ * mirror->file_policy->slurm.interval;
    }
    mirror->due = NEVER;
    mirror->is_polling = true;
    task_start(run_poll, on_polled, mirror);
}

static void end_poll(Engine *engine, Duration now)
{
    Mirror *mirror = engine->mirror;
    Poll *poll = g_steal_pointer(&mirror->poll);
    int64_t next_id = store_next_id(engine->setup.store);
    mirror_ingest(engine, poll);
    mirror->was_hurried_in_vain =
        mirror->is_hurried && store_next_id(engine->setup.store) == next_id;
    mirror->is_hurried = false;
    /* A look that fails has mostly waited, and Slurm's return should be seen soon. One slow look
     * alone may be the start of an outage, which should be too. */
    Duration cost = MIN(poll->cost, mirror->last_cost);
    mirror->last_cost = poll->is_behind ? 0 : poll->cost; /* old history is read only once */
    mirror->window = poll->window;
    bool is_light = poll->is_behind || poll->queue_fault || poll->accounts_fault;
    Duration rest = CLAMP((is_light ? 1 : DELAY_PER_POLL_TIME) * cost, MIN_DELAY, MAX_DELAY);
    mirror->rested = now + rest;
    mirror->due =
        MIN(mirror->due,
            now + (poll->is_behind ? rest : MAX(mirror->file_policy->slurm.interval, rest)));
    mirror->lag = poll->is_behind || !mirror->last_ended ? 0 : g_get_real_time() - poll->cursor;
    mirror->last_began = poll->began;
    mirror->last_ended = now;
    poll_destroy(poll);
}

static void hurry(Mirror *mirror, Duration due)
{
    mirror->due = MIN(mirror->due, due);
}

static bool commit(Engine *engine, GError **error)
{
    Mirror *mirror = engine->mirror;
    Duration now = clock_uptime();
    /* The writes may be those of a new policy, which a poll must not see before it is in force. */
    bool may_poll = !mirror->is_stopped && !store_has_writes(engine->setup.store);
    if (mirror->needs_adoption)
        FOR_EACH_VALUE(const Job, job, engine->running)
            engine_notify(engine, NOTIFY_ADOPTED, job, NULL);
    mirror->needs_adoption = false;
    if (mirror->poll && !mirror->is_polling)
        end_poll(engine, now);

    GError *failure = NULL;
    if (!store_commit(engine->setup.store, &failure)) {
        log_line("%s", failure->message);
        record_set_text(&engine->staleness.cause, failure->message);
        mirror_restore(engine, NULL);
        g_propagate_error(error, failure);
    }
    if (!mirror->poll && mirror->due <= now && may_poll)
        begin_poll(engine, now);
    if (!mirror->poll)
        uv_timer_start(&mirror->timer, on_timer, MAX(mirror->due - now, 0) / 1000 + 1, 0);
    return !failure;
}

static void reload_decisions(Engine *engine)
{
    mirror_restore(engine, NULL);
    engine->mirror->config_due = 0;
    hurry(engine->mirror, 0);
}

static bool is_syncing(Engine *engine)
{
    const Mirror *mirror = engine->mirror;
    return !engine->staleness.cause && !mirror->config_fault && !mirror->accounts_fault &&
           (mirror->config_due == 0 || (mirror->poll && mirror->poll->decisions));
}

static void set_policy(Engine *engine, const Policy *policy)
{
    Mirror *mirror = engine->mirror;
    policy_destroy(mirror->file_policy);
    mirror->file_policy = policy_share((Policy *)policy);
    Policy *old = mirror_renew_policy(engine);
    reload_decisions(engine);
    policy_destroy(old);
}

/* Ids rise, so a lower one that is not here is not worth a look. Nor is one that is asked for again
 * and again. */
static bool is_fetching(Engine *engine, int64_t id, Duration since)
{
    Mirror *mirror = engine->mirror;
    bool may_be_new = id >= store_next_id(engine->setup.store) && mirror->last_began < since;
    if (mirror->last_ended &&
        (engine->staleness.cause || mirror->was_hurried_in_vain || !may_be_new))
        return false;
    mirror->is_hurried = may_be_new;
    hurry(mirror, mirror->rested);
    return true;
}

/* Slurm's usage cannot be added to, so it counts in the history alone. */
static bool import(Engine *engine, Job *job, const char *source)
{
    return store_import_job(engine->setup.store, job, source);
}

static bool change(Engine *engine, const Job *job, const Change *asked, uid_t by, GError **error)
{
    return fail(error, ERROR_FAILED, NOT_OUR_JOBS);
}

const Driver mirror_driver = {start,
                              stop_listening,
                              destroy,
                              set_policy,
                              reload_decisions,
                              commit,
                              import,
                              change,
                              mirror_find_parent,
                              mirror_dry_run,
                              .is_fetching = is_fetching,
                              .is_syncing = is_syncing,
                              .check_health = mirror_check_health,
                              .viewer = mirror_viewer,
                              .cancel = mirror_cancel,
                              .override_status = mirror_override_status};

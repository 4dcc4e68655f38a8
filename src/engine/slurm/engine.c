/* engine.c - the engine that follows a Slurm. It decides when to poll, and answers for its jobs. */
#include "base/foreach.h"
#include "base/log.h"
#include "engine/slurm/notes.h"
#include "engine/slurm/state.h"
#include "os/clock.h"
#include "os/fd.h"
#include "os/task.h"
#include "slurmctl/reasons.h"

#include <unistd.h>

enum {
    DELAY_PER_POLL_TIME = 10, /* so a slow controller is asked less often */
    POLLS_PER_CONFIG_READ = 6,
};

#define MAX_DELAY (5 * MINUTE)
#define MIN_DELAY SECOND
#define FIRST_WINDOW HOUR

/* History that the store has, of this server or from a log, is not read a second time. */
static void mark_beginning(Store *store, const Policy *policy)
{
    Instant now = g_get_real_time() / SECOND * SECOND;
    Instant last_end = MIN(store_last_end(store), now);
    Instant start = last_end ? last_end : MAX(now - policy->slurm.history, DAY);
    store_set_note_number(store, NOTE_BEGAN, now);
    store_set_note_number(store, NOTE_HISTORY_START, start);
    store_set_note_number(store, NOTE_CURSOR, start);
}

static void stop_listening(Engine *engine)
{
    Mirror *mirror = (Mirror *)engine;
    mirror->is_stopped = true;
    fd_close(&engine->setup.launcher);
}

static void destroy(Engine *engine)
{
    Mirror *mirror = (Mirror *)engine;
    uv_close((uv_handle_t *)&mirror->timer, NULL);
    uv_run(engine->setup.loop, UV_RUN_DEFAULT);
    task_wait_all();
    store_commit(engine->setup.store, NULL); /* for the audit of the cancels that were under way */
    engine_clear(engine);
    g_clear_pointer(&mirror->poll, poll_destroy);
    policy_destroy(mirror->file_policy);
    policy_destroy(mirror->live);
    json_decref(mirror->config);
    json_decref(mirror->privacy);
    g_ptr_array_unref(mirror->checks);
    g_ptr_array_unref(mirror->queue);
    g_hash_table_unref(mirror->by_id);
    g_hash_table_unref(mirror->held_gpus);
    g_free(mirror->user);
    g_free(mirror->config_fault);
    g_free(mirror->accounts_fault);
    g_free(mirror->staleness.cause);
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

static void begin_poll(Mirror *mirror, Duration now)
{
    Store *store = mirror->engine.setup.store;
    Poll *poll = mirror->poll = g_new(Poll, 1);
    *poll = (Poll){.file_policy = policy_share(mirror->file_policy),
                   .privacy = mirror->privacy ? json_copy(mirror->privacy) : json_object(),
                   .user = mirror->user,
                   .window = mirror->window,
                   .held_gpus = cluster_has_gpus(mirror->live) ? mirror->held_gpus : NULL,
                   .tracks_gpus = mirror->tracks_gpus,
                   .had_controller_access = !mirror->staleness.cause,
                   .had_accounts_access = !mirror->staleness.cause && !mirror->accounts_fault,
                   .now = clock_now(),
                   .cursor = store_note_number(store, NOTE_CURSOR),
                   .version = config_version(mirror->config),
                   .is_multifactor = mirror->live->priority.order == ORDER_MULTIFACTOR,
                   .queue = slurm_jobs_create(),
                   .ended = slurm_jobs_create()};
    if (mirror->config_due <= now || mirror->config_fault || !mirror->config) {
        poll->decisions = store_decisions_for_slurm(store, &poll->config_fault);
        poll->baseline = store_note_json(store, NOTE_BASELINE);
        if (!poll->baseline)
            poll->baseline = config_create();
        mirror->config_due = now + POLLS_PER_CONFIG_READ * mirror->file_policy->slurm.interval;
    }
    mirror->due = NEVER;
    mirror->is_polling = true;
    task_start(run_poll, on_polled, mirror);
}

static void end_poll(Mirror *mirror, Duration now)
{
    Poll *poll = g_steal_pointer(&mirror->poll);
    int64_t next_id = store_next_id(mirror->engine.setup.store);
    mirror_ingest(mirror, poll);
    mirror->was_hurried_in_vain =
        mirror->is_hurried && store_next_id(mirror->engine.setup.store) == next_id;
    mirror->is_hurried = false;
    /* A poll that fails has mostly waited, so it adds little delay, and Slurm's return is seen
     * soon. One slow poll alone adds none, since it may be the start of an outage. */
    Duration cost = MIN(poll->cost, mirror->last_cost);
    mirror->last_cost = poll->is_behind ? 0 : poll->cost; /* old history is read only once */
    mirror->window = poll->window;
    bool is_light = poll->is_behind || poll->queue_fault || poll->accounts_fault;
    Duration delay = CLAMP((is_light ? 1 : DELAY_PER_POLL_TIME) * cost, MIN_DELAY, MAX_DELAY);
    mirror->earliest = now + delay;
    Duration interval = poll->is_behind ? 0 : mirror->file_policy->slurm.interval;
    mirror->due = MIN(mirror->due, now + MAX(interval, delay));
    mirror->lag = poll->is_behind || !mirror->last_ended ? 0 : g_get_real_time() - poll->cursor;
    mirror->last_began = poll->began;
    mirror->last_ended = now;
    poll_destroy(poll);
}

static bool commit(Engine *engine, GError **error)
{
    Mirror *mirror = (Mirror *)engine;
    Duration now = clock_uptime();
    /* The writes may be those of a new policy, which a poll must not see before it is in force. */
    bool may_poll = !mirror->is_stopped && !store_has_writes(engine->setup.store);
    if (mirror->needs_adoption)
        FOR_EACH_VALUE(const Job, job, engine->running)
            engine_notify(engine, NOTIFY_ADOPTED, job, NULL);
    mirror->needs_adoption = false;
    if (mirror->poll && !mirror->is_polling)
        end_poll(mirror, now);

    bool is_committed = engine_commit_store(engine, error);
    if (!mirror->poll && mirror->due <= now && may_poll)
        begin_poll(mirror, now);
    if (!mirror->poll)
        uv_timer_start(&mirror->timer, on_timer, MAX(mirror->due - now, 0) / 1000 + 1, 0);
    return is_committed;
}

static void recover(Engine *engine, GError **failure)
{
    Mirror *mirror = (Mirror *)engine;
    log_line("%s", (*failure)->message);
    record_set_text(&mirror->staleness.cause, (*failure)->message);
    mirror_restore(mirror, NULL);
}

static void reload_decisions(Engine *engine)
{
    Mirror *mirror = (Mirror *)engine;
    mirror_restore(mirror, NULL);
    mirror->config_due = 0;
    mirror->due = 0;
}

static void set_policy(Engine *engine, const Policy *policy)
{
    Mirror *mirror = (Mirror *)engine;
    policy_destroy(mirror->file_policy);
    mirror->file_policy = policy_share((Policy *)policy);
    Policy *old = mirror_renew_policy(mirror);
    reload_decisions(engine);
    policy_destroy(old);
}

/* An imported job counts only in the history, since nothing can be added to Slurm's usage. */
static bool import(Engine *engine, Job *job, const char *source)
{
    return store_import_job(engine->setup.store, job, source);
}

static Job *find_parent(Engine *engine, const Job *job, const Condition *condition)
{
    Store *store = engine->setup.store;
    const Job *earlier = NULL;
    if (condition->kind == SINGLETON) {
        FOR_EACH_VALUE(const Job, other, engine->jobs)
            if (other->id < (earlier ? earlier : job)->id &&
                job_belongs_to(other, job->user, job->uid) &&
                g_str_equal(other->spec.name, job->spec.name))
                earlier = other;
        return earlier ? job_copy(earlier) : NULL;
    }
    GHashTable *array = condition->task < 0 ? engine_array(engine, condition->id) : NULL;
    if (array)
        FOR_EACH_VALUE(const Job, task, array)
            return job_copy(task);
    return condition->task >= 0 ? store_find_task(store, condition->id, condition->task)
                                : store_find_job(store, condition->id);
}

/* It keeps the billing, which the caller has from Slurm. */
static bool dry_run(Engine *engine, Job *job, GError **error)
{
    Instant now = engine->last_pass;
    job->id = store_next_id(engine->setup.store);
    job->array.id = job->array.tasks ? job->id : 0;
    Eligibility eligibility = job->spec.begin_time > now ? ELIGIBLE_AT_BEGIN : ELIGIBLE_NOW;
    if (job->spec.dependency)
        eligibility = ELIGIBLE_AFTER_DEPENDENCY;
    return sched_admit(engine->sched, job, NULL, now, error) &&
           job_apply(job, &(JobEvent){EVENT_SUBMIT, now}, error) &&
           job_apply(job, &(JobEvent){EVENT_ELIGIBILITY, now, .eligibility = eligibility}, error);
}

static void override_status(Engine *engine, const Job *job, QueueStatus *status)
{
    Mirror *mirror = (Mirror *)engine;
    const SlurmJob *seen = g_hash_table_lookup(mirror->by_id, GSIZE_TO_POINTER(job->id));
    if (!seen || job_has_ended(job))
        return;
    status->priority = seen->priority;
    if (seen->has_factors)
        status->factors = seen->factors;
    if (job->state != JOB_PENDING || !seen->reason)
        return;
    status->slurm_reason = seen->reason;
    slurm_correct_wait(status, seen, engine->decisions, engine->last_pass);
    if (wait_is_open_ended(status->wait))
        status->planned_start = 0;
}

static const Driver driver = {
    .kind = ENGINE_SLURM,
    .stop_listening = stop_listening,
    .destroy = destroy,
    .set_policy = set_policy,
    .reload_decisions = reload_decisions,
    .commit = commit,
    .recover = recover,
    .import = import,
    .find_parent = find_parent,
    .dry_run = dry_run,
    .override_status = override_status,
};

Engine *mirror_create(const EngineSetup *setup)
{
    Store *store = setup->store;
    Mirror *mirror = NEW(
        Mirror, .file_policy = policy_share((Policy *)setup->policy),
        .staleness = {store_note_number(store, NOTE_READ_AT), g_strdup("fatiad has just started")},
        .user = user_name(geteuid()), .config = store_note_json(store, NOTE_CONFIG),
        .privacy = store_note_json(store, NOTE_PRIVACY), .window = FIRST_WINDOW,
        .held_gpus = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .checks = health_checks_create(), .queue = slurm_jobs_create(),
        .by_id = g_hash_table_new(NULL, NULL), .needs_adoption = true);
    engine_init(&mirror->engine, setup, &driver);
    uv_timer_init(setup->loop, &mirror->timer);
    if (!store_note_number(store, NOTE_BEGAN))
        mark_beginning(store, mirror->file_policy);
    mirror_renew_policy(mirror);
    mirror_restore(mirror, NULL);
    return &mirror->engine;
}

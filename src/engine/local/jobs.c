/* jobs.c - the local engine's jobs, and what follows from each event in their lives. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/idset.h"
#include "base/log.h"
#include "base/size.h"
#include "engine/local/internal.h"
#include "model/array.h"
#include "os/clock.h"
#include "store/space.h"

#include <inttypes.h>

/* A runaway loop of sbatch must not exhaust the daemon's memory. */
enum { MAX_JOBS_PER_USER = 250000 };

/* Nor must it fill the state disk. A user gets this much, or one of so many parts of a small disk.
 */
#define MAX_BYTES_PER_USER (2 * GIB)
enum { PARTS_OF_DISK = 10 };

/* With more kinds of job waiting, a pass costs more than a submission should wait for. */
enum { MANY_KINDS = 100 };

static int count_jobs(Engine *engine, uid_t uid, int more)
{
    int count =
        GPOINTER_TO_INT(g_hash_table_lookup(engine->local->counts, GUINT_TO_POINTER(uid))) + more;
    g_hash_table_insert(engine->local->counts, GUINT_TO_POINTER(uid), GINT_TO_POINTER(count));
    return count;
}

void local_index(Engine *engine, Job *job)
{
    engine_index(engine, job);
    g_tree_insert(engine->local->by_name, job, NULL);
    count_jobs(engine, job->uid, 1);
}

static void unindex(Engine *engine, Job *job)
{
    engine_unindex(engine, job);
    g_tree_remove(engine->local->by_name, job);
    count_jobs(engine, job->uid, -1);
}

void local_add(Engine *engine, Job *job, Instant now)
{
    local_index(engine, job);
    sched_add(engine->sched, job, now);
    eligibility_mark_dirty(engine->local->eligibility_index, job);
    reservation_end_mark_dirty(engine, job, now);
    engine->local->needs_pass = true;
}

Job *local_split_array(Engine *engine, Job *job, const char *tasks)
{
    if (!tasks || idset_count(tasks) == array_size(job))
        return job;
    Job *part = array_split(job, tasks);
    store_update_job(engine->setup.store, job);
    store_add_job(engine->setup.store, part, NULL);
    local_add(engine, part, clock_now());
    return part;
}

void local_requeue(Engine *engine, Job *job, Hold hold, Instant now)
{
    Job *next = job_next_attempt(job, hold, now);
    /* A change of account applies to each new run, or one job could keep the old for ever. */
    g_autoptr(GPtrArray) accounts = policy_accounts_of(engine->setup.policy, job->user);
    if (accounts->len > 0 && !names_contain(accounts, job->spec.account))
        record_set_text(&next->spec.account, accounts->pdata[0]);
    job->superseded = true;
    store_update_job(engine->setup.store, job);
    store_add_job(engine->setup.store, next, NULL);
    store_expire_payload(engine->setup.store, next, 0);
    local_add(engine, next, now);
}

void local_queue_control(Engine *engine, const Job *job)
{
    g_array_append_vals(engine->local->controls,
                        &(PendingControl){job->id, {job->stop, job->shape.time_limit}}, 1);
}

static void record_charge(Engine *engine, const Job *job)
{
    Usage usage = sched_ended_usage(engine->sched, job->spec.account, job->user);
    PromiseCost promise = sched_promise_cost(engine->sched, job->spec.account, job->user);
    store_set_usage(engine->setup.store,
                    &(StoredUsage){job->spec.account, job->user, usage, promise});
}

bool local_import(Engine *engine, Job *job, const char *source)
{
    engine->local->needs_pass = true;
    if (!store_import_job(engine->setup.store, job, source))
        return false;
    if (job->start_time) {
        sched_charge(engine->sched, job);
        record_charge(engine, job);
    }
    return true;
}

static void record_run(Engine *engine, const Job *job)
{
    Store *store = engine->setup.store;
    record_charge(engine, job);
    g_autoptr(GPtrArray) steps = monitors_steps(engine->local->monitors, job);
    FOR_EACH(Step, step, steps) {
        if (!step->end_time) { /* its monitor was lost */
            step->state = JOB_CANCELLED;
            step->end_time = MAX(job->end_time, step->start_time);
            step->pid = 0;
        }
        store_add_step(store, job, step);
    }
    g_array_append_vals(engine->local->spool_to_remove, &(RunName){job->id, job->attempt}, 1);
}

static void retire(Engine *engine, Job *job, const Outcome *outcome, Instant now)
{
    g_autoptr(Job) owned = job;
    unindex(engine, job);
    if (job->start_time)
        record_run(engine, job);
    if (job->state == JOB_REQUEUED ||
        (job->state == JOB_NODE_FAIL && job->spec.requeue == REQUEUE_IF_LOST)) {
        local_requeue(engine, job, job->hold, now);
    } else if (!engine_array(engine, job->array.id)) {
        store_expire_payload(engine->setup.store, job, now + RECENTLY_ENDED);
        engine->local->next_purge = MIN(engine->local->next_purge, now + RECENTLY_ENDED);
    }
    eligibility_wake_dependents(engine, owned);
    engine_notify(engine, NOTIFY_ENDED, job,
                  outcome && outcome->totals.elapsed ? &outcome->totals : NULL);
}

bool local_apply(Engine *engine, Job *job, const JobEvent *event, GError **error)
{
    bool gives_cpus_back = event->kind == EVENT_END || event->kind == EVENT_UNDO_START;
    if (!job_accepts(job, event->kind, error))
        return false;
    if (gives_cpus_back)
        placement_hold(engine, job, -1);
    g_tree_remove(engine->local->by_name, job); /* an edit may rename it */
    sched_apply(engine->sched, job, event, NULL);
    g_tree_insert(engine->local->by_name, job, NULL);
    engine->local->needs_pass = true;
    store_update_job(engine->setup.store, job);
    if (job_is_running(job))
        local_queue_control(engine, job);
    reservation_end_mark_dirty(engine, job, event->time);
    if (job_has_ended(job))
        retire(engine, job, event->outcome, event->time);
    else if (event->kind == EVENT_UNDO_START)
        eligibility_mark_dirty(engine->local->eligibility_index, job);
    else if (event->kind == EVENT_ELIGIBILITY && job->eligibility == ELIGIBLE_NEVER)
        engine_notify(engine, NOTIFY_DEPENDENCY_FAILED, job, NULL);
    return true;
}

/* The latest that a job whose end nobody saw can have ended. */
static Duration longest_possible_run(const Job *job, Instant now)
{
    Instant boot = now - clock_uptime();
    return MIN((boot > job->start_time ? boot : now) - job->start_time, job->shape.time_limit);
}

/* As when the launcher dies between making the folder and forking. The spool is not flushed, so
 * after a restart of the machine it proves nothing. */
static bool never_began(const Engine *engine, const Job *job, Instant now)
{
    return job->spec.kind == KIND_BATCH && job->start_time >= now - clock_uptime() &&
           spool_shows_no_start(engine->setup.spool, (RunName){job->id, job->attempt});
}

static UserState judge_like(void *refused, const Job *job)
{
    const Job *other = refused;
    return job_belongs_to(job, other->user, other->uid) ? other->owner_state : job->owner_state;
}

/* Puts back a job of which nothing ran. If its owner is the cause, all their jobs wait. */
static void undo_start(Engine *engine, Job *job, UserState owner_state, Instant now)
{
    g_autoptr(Job) refused = job_copy(job);
    refused->owner_state = owner_state;
    g_array_append_vals(engine->local->spool_to_remove, &(RunName){job->id, job->attempt}, 1);
    local_apply(engine, job, &(JobEvent){EVENT_UNDO_START, now}, NULL);
    if (owner_state != USER_VALID)
        engine_review_owners(engine, judge_like, refused);
}

void local_on_end(void *context, int64_t id, const Outcome *outcome)
{
    Engine *engine = context;
    Job *job = g_hash_table_lookup(engine->jobs, &id);
    Instant now = clock_now();
    const Outcome cut_off = {.is_machines_fault = true, .failure = "a job's start was cut off"};
    if (outcome->lost && !outcome->elapsed && never_began(engine, job, now))
        outcome = &cut_off;
    if (outcome->is_machines_fault)
        local_back_off(engine, outcome->failure, now);
    bool can_try_again = outcome->is_machines_fault || outcome->owner_state != USER_VALID;
    /* srun tells its user instead, unless the cause may be an outage of the directory. */
    if (can_try_again && (job->spec.kind == KIND_BATCH || outcome->owner_state == USER_UNKNOWN)) {
        undo_start(engine, job, outcome->owner_state, now);
        return;
    }
    Outcome known = *outcome;
    if (known.lost && !known.elapsed)
        known.elapsed = longest_possible_run(job, now);
    if (job->stuck_since)
        log_line("job %" PRId64 " has let go at last", id);
    local_apply(engine, job, &(JobEvent){EVENT_END, now, .outcome = &known}, NULL);
}

void local_on_stuck(void *context, int64_t id)
{
    Engine *engine = context;
    Job *job = g_hash_table_lookup(engine->jobs, &id);
    g_autofree char *held = resources_format(&job->shape.each);
    log_line("warning: a process of job %" PRId64 " (%s) cannot be killed, so %s are withheld "
             "until it goes; see 'fatia doctor'",
             id, job->user, held);
    local_apply(engine, job, &(JobEvent){EVENT_UNKILLABLE, clock_now()}, NULL);
}

void local_on_sample(void *context, int64_t id, const Sample *sample)
{
    engine_notify(context, NOTIFY_SAMPLE, engine_find(context, id), sample);
}

static bool accept_job(Engine *engine, Job *job, Instant now, GError **error)
{
    job->id = store_next_id(engine->setup.store);
    job->array.id = job->array.tasks ? job->id : 0;
    if (!sched_admit(engine->sched, job, NULL, now, error) ||
        !dependencies_check(engine, job, error))
        return false;
    g_autofree char *limit = duration_format(job->shape.time_limit);
    if (job->spec.deadline &&
        MAX(now, job->spec.begin_time) + job->shape.time_limit > job->spec.deadline)
        return fail(error, ERROR_FAILED,
                    "with a limit of %s the job cannot end by its --deadline; ask for less --time",
                    limit);
    return job_apply(job, &(JobEvent){EVENT_SUBMIT, now}, error);
}

static bool check_bytes(Store *store, const Job *job, const Payload *payload, GError **error)
{
    int64_t bytes = store_job_bytes(job, payload);
    int64_t disk = store_disk_space(store).size;
    int64_t limit = MAX_BYTES_PER_USER;
    if (disk > 0)
        limit = CLAMP(disk / PARTS_OF_DISK / MIB * MIB, MIB, limit);
    if (store_user_exceeds(store, job->uid, limit - bytes))
        return fail(error, ERROR_FAILED,
                    "your jobs' scripts and environments would take over %" PRId64 " MiB, which is "
                    "the most; use an array or smaller scripts, or wait until 5 minutes after some "
                    "have ended",
                    limit / MIB);
    return store_check_room(store, 2 * bytes, error); /* once in the log, and once in the store */
}

int64_t engine_submit(Engine *engine, Job *job, const Payload *payload, GError **error)
{
    g_autoptr(Job) owned = job;
    Instant now = clock_now();
    if (count_jobs(engine, job->uid, 0) >= MAX_JOBS_PER_USER)
        return fail(error, ERROR_FAILED,
                    "you have %d jobs in the queue, which is the most; wait for some to end",
                    MAX_JOBS_PER_USER);
    if (!check_bytes(engine->setup.store, job, payload, error) ||
        !accept_job(engine, job, now, error))
        return 0;
    bool is_settled = !engine->local->needs_pass && !engine->local->failing;
    engine->local->needs_pass = true;
    store_add_job(engine->setup.store, job, payload);
    if (!store_check(engine->setup.store, error))
        return 0;

    int64_t id = job->id;
    local_add(engine, g_steal_pointer(&owned), now);
    if (is_settled && sched_bucket_count(engine->sched) > MANY_KINDS &&
        !sched_might_start(engine->sched, job))
        local_put_off_pass(engine);
    dependencies_pair_tasks(engine, job, NULL);
    eligibility_update(engine, now);
    return id;
}

bool local_dry_run(Engine *engine, Job *job, GError **error)
{
    if (!accept_job(engine, job, engine->last_pass, error))
        return false;
    eligibility_predict(engine, job, engine->last_pass);
    return true;
}

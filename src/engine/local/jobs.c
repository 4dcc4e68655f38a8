#include "engine/local/jobs.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "engine/local/placement.h"
#include "engine/local/waiters.h"
#include "model/array.h"
#include "os/clock.h"

/* Makes reservation_end_update review the jobs again, if this one's reservation is ending. */
static void note_ending_reservation(LocalEngine *local, const Job *job, Instant now)
{
    if (local_ending_reservation(local, job, now))
        local->next_reservation_end = 0;
}

void jobs_add(LocalEngine *local, Job *job, Instant now)
{
    local_index(local, job);
    sched_add(local->engine.sched, job, now);
    waiters_mark_dirty(local->waiters, job);
    note_ending_reservation(local, job, now);
    local->needs_pass = true;
}

Job *jobs_split(LocalEngine *local, Job *job, const char *tasks)
{
    if (!tasks || idset_count(tasks) == array_size(job))
        return job;
    Job *part = array_split(job, tasks);
    store_update_job(local->store, job);
    store_add_job(local->store, part, NULL);
    jobs_add(local, part, clock_now());
    return part;
}

void jobs_requeue(LocalEngine *local, Job *job, Hold hold, Instant now)
{
    Job *next = job_next_attempt(job, hold, now);
    /* A change of account applies to each new run, or one job could keep the old for ever. */
    g_autoptr(GPtrArray) accounts = policy_accounts_of(local->engine.setup.policy, job->user);
    if (accounts->len > 0 && !names_contain(accounts, job->spec.account))
        record_set_text(&next->spec.account, accounts->pdata[0]);
    job->superseded = true;
    store_update_job(local->store, job);
    store_add_job(local->store, next, NULL);
    store_expire_payload(local->store, next, 0);
    jobs_add(local, next, now);
}

static void save_usage(Engine *engine, const Job *job)
{
    Usage usage = sched_ended_usage(engine->sched, job->spec.account, job->user);
    PromiseCost promise = sched_promise_cost(engine->sched, job->spec.account, job->user);
    store_set_usage(engine->setup.store,
                    &(StoredUsage){job->spec.account, job->user, usage, promise});
}

bool jobs_import(Engine *engine, Job *job, const char *source)
{
    ((LocalEngine *)engine)->needs_pass = true;
    if (!store_import_job(engine->setup.store, job, source))
        return false;
    if (job->start_time) {
        sched_charge(engine->sched, job);
        save_usage(engine, job);
    }
    return true;
}

static void save_run(LocalEngine *local, const Job *job)
{
    save_usage(&local->engine, job);
    g_autoptr(GPtrArray) steps = monitors_steps(&local->engine, job);
    FOR_EACH(Step, step, steps) {
        if (!step->end_time) { /* its monitor was lost */
            step->state = JOB_CANCELLED;
            step->end_time = MAX(job->end_time, step->start_time);
            step->pid = 0;
        }
        store_add_step(local->store, job, step);
    }
    g_array_append_vals(local->spool_to_remove, &(RunName){job->id, job->attempt}, 1);
}

static void retire(LocalEngine *local, Job *job, const Outcome *outcome, Instant now)
{
    g_autoptr(Job) owned = job;
    local_unindex(local, job);
    if (job->start_time)
        save_run(local, job);
    if (job->state == JOB_REQUEUED ||
        (job->state == JOB_NODE_FAIL && job->spec.requeue == REQUEUE_IF_LOST)) {
        jobs_requeue(local, job, job->hold, now);
    } else if (!engine_array(&local->engine, job->array.id)) {
        store_expire_payload(local->store, job, now + RECENTLY_ENDED);
        local->next_purge = MIN(local->next_purge, now + RECENTLY_ENDED);
    }
    waiters_wake_dependents(local, owned);
    engine_notify(&local->engine, NOTIFY_ENDED, job,
                  outcome && outcome->totals.elapsed ? &outcome->totals : NULL);
}

bool local_apply_event(LocalEngine *local, Job *job, const JobEvent *event, GError **error)
{
    bool gives_cpus_back = event->kind == EVENT_END || event->kind == EVENT_UNDO_START;
    if (!job_accepts(job, event->kind, error))
        return false;
    if (gives_cpus_back)
        placement_occupy(local, job, -1);
    g_tree_remove(local->by_name, job); /* an edit may rename it */
    sched_apply(local->engine.sched, job, event, NULL);
    g_tree_insert(local->by_name, job, NULL);
    local->needs_pass = true;
    store_update_job(local->store, job);
    if (job_is_running(job))
        local_queue_control(local, job);
    note_ending_reservation(local, job, event->time);
    if (job_has_ended(job))
        retire(local, job, event->outcome, event->time);
    else if (event->kind == EVENT_UNDO_START)
        waiters_mark_dirty(local->waiters, job);
    else if (event->kind == EVENT_ELIGIBILITY && job->eligibility == ELIGIBLE_NEVER)
        engine_notify(&local->engine, NOTIFY_DEPENDENCY_FAILED, job, NULL);
    return true;
}

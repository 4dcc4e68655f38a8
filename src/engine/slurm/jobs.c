/* jobs.c - the mirror's answers about one job, for its Driver. */
#include "base/foreach.h"
#include "engine/slurm/state.h"
#include "slurmctl/reasons.h"

Job *mirror_find_parent(Engine *engine, const Job *job, const Condition *condition)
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

bool mirror_dry_run(Engine *engine, Job *job, GError **error)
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

void mirror_override_status(Engine *engine, const Job *job, QueueStatus *status)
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

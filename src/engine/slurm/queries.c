/* queries.c - what the mirror says of jobs and of the cluster, between looks. */
#include "base/foreach.h"
#include "engine/slurm/internal.h"
#include "slurmctl/access.h"
#include "slurmctl/reasons.h"
#include "slurmctl/unsupported.h"

#define MAX_LAG HOUR /* of the accounts, before that is a fault */

Job *mirror_find_parent(Engine *engine, const Job *job, const Condition *condition)
{
    Store *store = engine->setup.store;
    const Job *namesake = NULL;
    if (condition->kind == SINGLETON) {
        FOR_EACH_VALUE(const Job, other, engine->jobs)
            if (other->id < (namesake ? namesake : job)->id &&
                job_belongs_to(other, job->user, job->uid) &&
                g_str_equal(other->spec.name, job->spec.name))
                namesake = other;
        return namesake ? job_copy(namesake) : NULL;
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
    Eligibility eligibility = job->spec.dependency         ? ELIGIBLE_AFTER_DEPENDENCY
                              : job->spec.begin_time > now ? ELIGIBLE_AT_BEGIN
                                                           : ELIGIBLE_NOW;
    return sched_admit(engine->sched, job, NULL, now, error) &&
           job_apply(job, &(JobEvent){EVENT_SUBMIT, now}, error) &&
           job_apply(job, &(JobEvent){EVENT_ELIGIBILITY, now, .eligibility = eligibility}, error);
}

void mirror_override_status(Engine *engine, const Job *job, QueueStatus *status)
{
    const SlurmJob *seen = g_hash_table_lookup(engine->mirror->by_id, GSIZE_TO_POINTER(job->id));
    if (!seen || job_has_ended(job))
        return;
    status->priority = seen->priority;
    status->factors = seen->has_factors ? seen->factors : status->factors;
    if (job->state != JOB_PENDING || !seen->reason)
        return;
    status->slurm_reason = seen->reason;
    slurm_correct_wait(status, seen, engine->decisions, engine->last_pass);
    status->planned_start = wait_is_open_ended(status->wait) ? 0 : status->planned_start;
}

Viewer *mirror_viewer(Engine *engine, const char *user, uid_t uid)
{
    const Mirror *mirror = engine->mirror;
    return viewer_create(mirror->privacy, mirror->live, mirror->file_policy, user, uid);
}

static void report_denial(const Mirror *mirror, GPtrArray *checks)
{
    g_autofree char *fix = g_strdup_printf(
        "Run 'sacctmgr modify user %s set adminlevel=admin'. If Slurm has no such user, run "
        "'sacctmgr add user %s account=root fairshare=0 adminlevel=admin'.",
        mirror->user, mirror->user);
    health_check_add(checks, "admin", HEALTH_FAULT, fix,
                     "fatiad's user, %s, is not a Slurm administrator, so Slurm may hide jobs and "
                     "accounts from it. Until that is mended, Fatia keeps what it last knew, and "
                     "decisions wait.",
                     mirror->user);
}

void mirror_check_health(Engine *engine, GPtrArray *checks)
{
    const Mirror *mirror = engine->mirror;
    const char *cause = engine->staleness.cause;
    const char *accounts = mirror->accounts_fault ? mirror->accounts_fault : mirror->config_fault;
    g_autofree char *since =
        calendar_format(engine->staleness.as_of, mirror->file_policy->zone, "since %F %H:%M");
    g_autofree char *fix = g_strdup_printf("Look at %s; %s.", cause ? "slurmctld" : "slurmdbd",
                                           cause      ? cause
                                           : accounts ? accounts
                                                      : "");
    if (!mirror->last_ended)
        return;
    if (mirror->is_denied) {
        report_denial(mirror, checks);
        return;
    }
    if (cause)
        health_check_add(checks, "slurm", HEALTH_FAULT, fix, "Slurm has not answered %s.",
                         engine->staleness.as_of ? since : "yet");
    else if (accounts)
        health_check_add(
            checks, "slurm", HEALTH_FAULT, fix,
            "Slurm's accounts do not answer, so decisions wait, and so may some jobs' ends.");
    else
        health_check_add(checks, "slurm", HEALTH_OK, NULL, "Slurm %s runs the jobs of cluster %s.",
                         config_fact(mirror->setup, "SLURM_VERSION"),
                         config_fact(mirror->setup, "ClusterName"));
    if (!mirror->setup)
        return;
    if (!cause && !accounts && mirror->lag > MAX_LAG)
        health_check_add(
            checks, "accounts", HEALTH_FAULT,
            "See whether the DBD agent's queue in 'sdiag' ever empties.",
            "slurmdbd has not been level with slurmctld for over an hour, so reports may "
            "lack jobs.");
    if (mirror->live == mirror->file_policy)
        health_check_add(checks, "setup", HEALTH_FAULT, "See what 'fatia policy export' says.",
                         "Slurm's setup makes no valid policy, so forecasts go by the file.");
    FOR_EACH(const HealthCheck, kept, mirror->checks)
        health_check_add(checks, kept->name, kept->health, kept->fix, "%s", kept->text);
    if (!cause && !mirror->tracks_gpus && mirror_has_gpus(mirror))
        health_check_add(checks, "gpu accounting", HEALTH_PARTLY,
                         "Add gres/gpu to AccountingStorageTRES in slurm.conf.",
                         "Slurm does not record GPUs, so fatiad asks about each job that starts. "
                         "Reports lack the GPUs of jobs that fatiad never saw in squeue.");
    slurm_check_privacy(mirror->privacy, checks);
    slurm_check_health(mirror->setup, mirror->user, checks);
    slurm_find_unsupported(mirror->file_policy, mirror->setup, checks);
}

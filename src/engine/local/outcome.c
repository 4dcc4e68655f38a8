#include "engine/local/outcome.h"

#include "base/log.h"
#include "engine/local/drains.h"
#include "engine/local/eligibility.h"
#include "engine/local/jobs.h"
#include "engine/local/state.h"
#include "os/clock.h"

#include <inttypes.h>

/* Returns the longest that a job can have run, if nobody saw its end. */
static Duration longest_possible_run(const Job *job, Instant now)
{
    Instant boot = now - clock_uptime();
    return MIN((boot > job->start_time ? boot : now) - job->start_time, job->shape.time_limit);
}

/* Whether nothing of the job ran, as when the launcher dies between making the folder and forking.
 * The spool is not flushed, so after a restart of the machine it proves nothing. */
static bool never_began(const LocalEngine *local, const Job *job, Instant now)
{
    return job->spec.kind == KIND_BATCH && job->start_time >= now - clock_uptime() &&
           spool_shows_no_start(local->engine.setup.spool, (RunName){job->id, job->attempt});
}

static UserState copy_owner_state(void *refused, const Job *job)
{
    const Job *other = refused;
    return job_belongs_to(job, other->user, other->uid) ? other->owner_state : job->owner_state;
}

/* Puts back a job of which nothing ran. If its owner is the cause, all their jobs wait. */
static void undo_start(LocalEngine *local, Job *job, UserState owner_state, Instant now)
{
    g_autoptr(Job) refused = job_copy(job);
    refused->owner_state = owner_state;
    g_array_append_vals(local->spool_to_remove, &(RunName){job->id, job->attempt}, 1);
    jobs_apply(local, job, &(JobEvent){EVENT_UNDO_START, now}, NULL);
    if (owner_state != USER_VALID)
        local_review_owners(local, copy_owner_state, refused);
}

void outcome_on_end(LocalEngine *local, int64_t id, const Outcome *outcome)
{
    Job *job = g_hash_table_lookup(local->engine.jobs, &id);
    Instant now = clock_now();
    const Outcome cut_off = {.is_machines_fault = true, .failure = "a job's start was cut off"};
    if (outcome->lost && !outcome->elapsed && never_began(local, job, now))
        outcome = &cut_off;
    if (outcome->is_machines_fault)
        drains_back_off(local, outcome->failure, now);
    bool can_try_again = outcome->is_machines_fault || outcome->owner_state != USER_VALID;
    /* srun tells its user instead, unless the cause may be an outage of the directory. */
    if (can_try_again && (job->spec.kind == KIND_BATCH || outcome->owner_state == USER_UNKNOWN)) {
        undo_start(local, job, outcome->owner_state, now);
        return;
    }
    Outcome known = *outcome;
    if (known.lost && !known.elapsed)
        known.elapsed = longest_possible_run(job, now);
    if (job->stuck_since)
        log_line("the last process of job %" PRId64 " has now ended", id);
    jobs_apply(local, job, &(JobEvent){EVENT_END, now, .outcome = &known}, NULL);
}

void outcome_on_stuck(LocalEngine *local, int64_t id)
{
    Job *job = g_hash_table_lookup(local->engine.jobs, &id);
    g_autofree char *held = resources_format(&job->shape.each);
    log_line("warning: a process of job %" PRId64 " (%s) cannot be killed, so %s are withheld "
             "until it goes; see 'fatia doctor'",
             id, job->user, held);
    jobs_apply(local, job, &(JobEvent){EVENT_UNKILLABLE, clock_now()}, NULL);
}

#include "engine/local/outcome.h"

#include "base/log.h"
#include "engine/local/drains.h"
#include "engine/local/eligibility.h"
#include "engine/local/jobs.h"
#include "engine/local/state.h"
#include "os/clock.h"

#include <inttypes.h>

/* The latest that a job whose end nobody saw can have ended. */
static Duration longest_possible_run(const Job *job, Instant now)
{
    Instant boot = now - clock_uptime();
    return MIN((boot > job->start_time ? boot : now) - job->start_time, job->shape.time_limit);
}

/* As when the launcher dies between making the folder and forking. The spool is not flushed, so
 * after a restart of the machine it proves nothing. */
static bool never_began(const LocalEngine *local, const Job *job, Instant now)
{
    return job->spec.kind == KIND_BATCH && job->start_time >= now - clock_uptime() &&
           spool_shows_no_start(local->engine.setup.spool, (RunName){job->id, job->attempt});
}

static UserState judge_like(void *refused, const Job *job)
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
        local_review_owners(local, judge_like, refused);
}

void outcome_on_end(void *context, int64_t id, const Outcome *outcome)
{
    LocalEngine *local = context;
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
        log_line("job %" PRId64 " has let go at last", id);
    jobs_apply(local, job, &(JobEvent){EVENT_END, now, .outcome = &known}, NULL);
}

void outcome_on_stuck(void *context, int64_t id)
{
    LocalEngine *local = context;
    Job *job = g_hash_table_lookup(local->engine.jobs, &id);
    g_autofree char *held = resources_format(&job->shape.each);
    log_line("warning: a process of job %" PRId64 " (%s) cannot be killed, so %s are withheld "
             "until it goes; see 'fatia doctor'",
             id, job->user, held);
    jobs_apply(local, job, &(JobEvent){EVENT_UNKILLABLE, clock_now()}, NULL);
}

void outcome_on_sample(void *context, int64_t id, const Sample *sample)
{
    LocalEngine *local = context;
    engine_notify(&local->engine, NOTIFY_SAMPLE, engine_find(&local->engine, id), sample);
}

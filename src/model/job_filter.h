/* job_filter.h - choosing jobs, for every command that lists or changes them. */
#pragma once

#include "model/job.h"
#include "model/reservation.h"

#define STATE_BIT(state) (1U << (state))
#define ACTIVE_STATES (STATE_BIT(JOB_PENDING) | STATE_BIT(JOB_RUNNING) | STATE_BIT(JOB_COMPLETING))
#define ALL_STATES (STATE_BIT(JOB_STATE_COUNT) - 1)

/* A job must pass every condition. A list that is NULL lets every job pass. */
typedef struct {
    char **ids; /* as in syntax/job_ref.h; the caller of job_filter_passes looks them up */
    char **users, **names, **accounts, **partitions, **qos, **nodes, **reservations;
    unsigned states;       /* STATE_BITs */
    Instant since, until;  /* it was in the queue or running between these; 0 leaves an end open */
    bool states_in_period; /* as in sacct: it was in one of `states` at some time in that period */
    bool earlier_attempts; /* of requeued jobs, too */
    bool with_steps;       /* a listing also gives each job's steps */
    bool with_forecasts;   /* it may wait a moment for fresh ones */
    /* Selects among the ended jobs by their end time; 0 leaves an end open. A page with a `from` is
     * not the first, and has only ended jobs. */
    Period page;
    char *self; /* of the jobs under this name, only those of `self_uid`; may be NULL */
    uid_t self_uid;
} JobFilter;

extern const Field job_filter_fields[];

bool job_filter_passes(const JobFilter *filter, const Job *job);

RECORD_DEFINE_CLEAR(JobFilter, job_filter_clear, job_filter_fields)

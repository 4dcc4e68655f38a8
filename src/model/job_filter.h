/* job_filter.h - choosing jobs, for every command that lists or changes them. */
#pragma once

#include "model/job.h"

#define STATE_BIT(state) (1U << (state))
#define ACTIVE_STATES (STATE_BIT(JOB_PENDING) | STATE_BIT(JOB_RUNNING) | STATE_BIT(JOB_COMPLETING))
#define ALL_STATES (STATE_BIT(JOB_STATE_COUNT) - 1)

/* A job must pass every part. A list that is NULL passes all. */
typedef struct {
    char **ids; /* looked up by whoever holds the jobs; job_filter_passes ignores them */
    char **users, **names, **accounts, **partitions, **qos;
    unsigned states;      /* STATE_BITs */
    Instant since, until; /* it was in the queue or running between these; 0 leaves an end open */
} JobFilter;

extern const Field job_filter_fields[];

bool job_filter_passes(const JobFilter *filter, const Job *job);

/* The filter's ids as int64_t: rising, each once, and without what is not an id. */
GArray *job_filter_ids(const JobFilter *filter);

/* A job id, or 0 if `text` is not one. */
int64_t job_id_parse(const char *text);

void job_filter_clear(JobFilter *filter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobFilter, job_filter_clear)

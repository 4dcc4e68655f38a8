/* requests.h - the records of replies that are not jobs. */
#pragma once

#include "model/standing.h"

/* What a client needs to show a list of jobs. */
typedef struct {
    Instant now;
    char *cluster;
    char *timezone;  /* NULL: the machine's */
    Factors weights; /* all 0 under FIFO */
    Billing billing;
} Site;

/* What became of a request about one job. */
typedef struct {
    int64_t id;
    unsigned code; /* an ErrorCode */
    char *error;   /* NULL on success */
} JobResult;

/* How many Steps follow a job in a listing. */
typedef struct {
    int64_t count;
} StepCount;

extern const Field site_fields[], job_result_fields[], step_count_fields[];

void job_result_clear(JobResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobResult, job_result_clear)

/* worker.h - one round of forecasting, for a thread of its own.
 *
 * It shares nothing with the event loop but the policy, which never changes. The present comes from
 * the store, through a connection of its own, so the loop does not even stop to copy the queue. */
#pragma once

#include "model/forecast.h"
#include "policy/policy.h"
#include "slurmctl/job_limits.h"

#include <stdatomic.h>

/* A question that waits for a round. Both its asker and the round hold a reference. */
typedef struct {
    GPtrArray *candidates; /* jobs that might be submitted, each instead of the others; or none */
    StartRange *start_ranges; /* one for each, once it is answered */
    bool is_answered, has_failed;
    atomic_bool is_abandoned;

    TestedJob *tested; /* NULL unless Slurm's limits are to be checked for it, as `user` */
    char *user;
    uid_t uid;
    JobLimit limit;
} ForecastRequest;

/* Takes over `candidates`, which may be NULL. */
ForecastRequest *forecast_request_create(GPtrArray *candidates);
void forecast_request_release(ForecastRequest *forecast_request);

/* The asker's way to release it. What has not been worked out yet never is. */
void forecast_request_abandon(ForecastRequest *forecast_request);

/* What a round foresaw for a waiting job. */
typedef struct {
    StartRange next, last;
    char tasks[]; /* of an array */
} JobForecast;

/* What lasts from round to round. */
typedef struct WorkerState WorkerState;

WorkerState *worker_state_create(const char *store_path);
void worker_state_destroy(WorkerState *state);

typedef struct {
    WorkerState *state;
    Policy *policy;
    GPtrArray *requests;
    bool is_for_queue;               /* and not only for drafts */
    bool starts_afresh;              /* the history has changed */
    const atomic_bool *is_cancelled; /* the flag of the task that runs it */

    Instant now;
    Instant expiry;              /* when a running job will have outlived the outlook, or NEVER */
    GHashTable *forecasts;       /* a JobForecast for each waiting job, by id */
    GPtrArray *kept;             /* Forecasts, to be stored */
    GHashTable *limit_fractions; /* runtime_model_limit_fraction of the waiting jobs, by
                                    runtime_model_kind_of */
    GError *failure;
} ForecastBatch;

void forecast_batch_run(ForecastBatch *batch, const atomic_bool *is_cancelled);

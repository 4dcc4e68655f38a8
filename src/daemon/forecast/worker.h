/* worker.h - one batch of forecasts, made on a thread of its own.
 *
 * It shares nothing with the event loop but the policy, which never changes. It reads the jobs from
 * the store, through a connection of its own, so the loop does not even stop to copy the queue. */
#pragma once

#include "forecast/forecaster.h"
#include "slurmctl/job_limits.h"
#include "store/store.h"

#include <stdatomic.h>

/* What a client waits for in a batch. The client and the batch each hold a reference. */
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

/* The forecast of a waiting job, or of the next and the last task of an array. */
typedef struct {
    StartRange next, last;
    char tasks[]; /* of an array */
} JobForecast;

/* The forecasts of all waiting jobs at one moment. */
typedef struct {
    Instant made;
    Instant expiry;   /* when the first expected start or end will have passed; or NEVER */
    GHashTable *jobs; /* JobForecasts, by id */
    GHashTable *limit_fractions; /* forecaster_limit_fraction, by runtime_model_kind_of */
} QueueForecast;

/* What the worker keeps from one batch to the next. It begins zeroed, except for `store_path`. */
typedef struct {
    const char *store_path;
    Store *store;
    Forecaster *forecaster;
    Instant last_end; /* of the jobs that the forecaster knows */
} WorkerState;

typedef struct {
    WorkerState *state;
    Policy *policy;
    GPtrArray *requests;
    bool is_for_queue;    /* The queue is forecast, and not only the candidates. */
    bool has_new_history; /* The forecaster must learn again from the store. */
    const atomic_bool *is_cancelled;

    QueueForecast queue; /* It stays zeroed unless the queue was forecast. */
    GPtrArray *to_store; /* Forecasts */
    GError *failure;
} ForecastBatch;

void forecast_batch_run(ForecastBatch *batch, const atomic_bool *is_cancelled);

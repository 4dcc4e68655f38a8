/* forecast.h - when a job is expected to start, and the stored record of each forecast. */
#pragma once

#include "model/job.h"

/* The 10th, 50th and 90th percentile of a start time. All are 0 if there is no forecast. */
typedef struct {
    Instant early, likely, late;
} StartRange;

/* Identifies a job. For an array, the forecast is for its next task. */
typedef struct {
    int64_t id;   /* the job's, or its array's */
    int64_t task; /* NO_TASK outside an array */
} ForecastKey;

typedef struct {
    ForecastKey key;
    int64_t revision; /* 0 at submission; more for a later one that is kept to learn from */
    Instant made;
    StartRange start_range;

    /* The input of the learned model, kept to train it again after a restart. */
    char *features; /* in Base64; NULL if the model was not used */
    double guess, weight;

    /* These are read from the job's run. */
    char *user;
    Instant eligible_time, start_time, end_time;
} Forecast;

/* scored_forecast_fields adds the members that are read from the run. */
extern const Field forecast_fields[], scored_forecast_fields[];

ForecastKey forecast_key_of(const Job *job);

/* Packs the key into a pointer, for a hash table. */
static inline void *forecast_key_pointer(ForecastKey key)
{
    return GSIZE_TO_POINTER(((size_t)key.id << 21) + (size_t)(key.task + 1));
}

/* Interpolates the start of the task that has `rank` others before it, between the starts of the
 * first and the last of `count` tasks. Returns 0 if it is unknown. */
Instant start_of_task(Instant first, Instant last, int64_t rank, int64_t count);

/* Clamps each time between `min` and `max`. A range without a forecast stays as it is. */
StartRange start_range_within(StartRange range, Instant min, Instant max);

RECORD_DEFINE_DESTROY(Forecast, forecast_destroy, scored_forecast_fields)

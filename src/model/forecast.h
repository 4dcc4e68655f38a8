/* forecast.h - when a job is expected to start, and the record of having said so. */
#pragma once

#include "model/job.h"

/* The 10th, 50th and 90th percentile of a start. All 0 if none can be foreseen. */
typedef struct {
    Instant early, likely, late;
} StartRange;

/* Of an array, it is the start of its next task that is forecast. */
typedef struct {
    int64_t id;   /* the job's, or its array's */
    int64_t task; /* NO_TASK outside an array */
} ForecastKey;

typedef struct {
    ForecastKey key;
    int64_t revision; /* 0 at submission; more for a later one that is kept to learn from */
    Instant made;
    StartRange start_range;

    /* What the learner was asked, to teach it again after a restart. */
    char *features; /* in Base64; NULL if it was not asked */
    double guess, weight;

    /* Read from the job's run. */
    char *user;
    Instant eligible_time, start_time, end_time;
} Forecast;

/* The second has what is read from the run too. */
extern const Field forecast_fields[], judged_forecast_fields[];

ForecastKey forecast_key_of(const Job *job);

/* One number for each, to look it up by. */
static inline void *forecast_key_pointer(ForecastKey subject)
{
    return GSIZE_TO_POINTER(((size_t)subject.id << 21) + (size_t)(subject.task + 1));
}

/* The start of the task that has `rank` others before it, from those of the first and the last of
 * `count`. 0 is unknown. */
Instant start_of_task(Instant first, Instant last, int64_t rank, int64_t count);

/* With no time before `least` or after `most`, unless there is none at all. */
StartRange start_range_within(StartRange start_range, Instant least, Instant most);

void forecast_destroy(Forecast *forecast);

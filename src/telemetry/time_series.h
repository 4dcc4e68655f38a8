/* time_series.h - one measure of a run over time, in a bounded number of equal steps.
 *
 * When a run outgrows its steps, neighbours are merged, so a series of a week is no larger than one
 * of five minutes. The values of Measure are stored: add to its end only. */
#pragma once

#include "base/duration.h"

enum { MAX_SERIES_STEPS = 256 };

typedef enum {
    MEASURE_CPUS,    /* busy ones */
    MEASURE_MEMORY,  /* bytes */
    MEASURE_READ,    /* bytes a second */
    MEASURE_WRITTEN, /* bytes a second */
    MEASURE_GPU_UTILISATION,
    MEASURE_GPU_MEMORY,
    MEASURE_GPU_WATTS,
    MEASURE_COUNT,
} Measure;

enum { FIRST_GPU_MEASURE = MEASURE_GPU_UTILISATION };

typedef struct {
    Measure measure;
    unsigned gpu; /* index among the run's GPUs */
    Duration step;
    GArray *steps;
} TimeSeries;

/* `values` is a text from time_series_format, or NULL for an empty series. */
TimeSeries *time_series_create(Measure measure, unsigned gpu, Duration step, const char *values);
void time_series_destroy(TimeSeries *series);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimeSeries, time_series_destroy)

/* Records a value for a span of the run. NAN records nothing. */
void time_series_add(TimeSeries *series, Duration from, Duration until, double value);

/* Merges neighbours until at most `max_steps` are left. Memory keeps its peaks, and the other
 * measures keep their means. */
void time_series_downsample(TimeSeries *series, guint max_steps);

/* Returns the value of one step; NAN if nothing was recorded for it. */
double time_series_value(const TimeSeries *series, guint step);

/* Returns the mean of the values in a period; NAN if there are none, or `series` is NULL. */
double time_series_mean(const TimeSeries *series, Duration from, Duration until);

char *time_series_format(const TimeSeries *series);

/* Searches an array of TimeSeries; NULL if none matches. */
TimeSeries *time_series_find(const GPtrArray *list, Measure measure, unsigned gpu);

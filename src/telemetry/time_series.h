/* time_series.h - one measure of a run over time, in a bounded number of equal steps.
 *
 * When a run outgrows its steps, neighbours are merged, so a trace of a week is no larger than one
 * of five minutes. The values of Measure are stored: add to its end only. */
#pragma once

#include "base/duration.h"

enum { MAX_SERIES_STEPS = 256 };

typedef enum {
    MEASURE_CPUS,    /* busy ones */
    MEASURE_MEMORY,  /* bytes */
    MEASURE_READ,    /* bytes a second */
    MEASURE_WRITTEN, /* likewise */
    MEASURE_GPU_UTILISATION,
    MEASURE_GPU_MEMORY,
    MEASURE_GPU_WATTS,
    MEASURE_COUNT,
} Measure;

enum { FIRST_GPU_MEASURE = MEASURE_GPU_UTILISATION };

typedef struct {
    Measure measure;
    unsigned gpu; /* its place among the run's */
    Duration step;
    GArray *steps;
} TimeSeries;

/* With the values of time_series_format, or with none for NULL. */
TimeSeries *time_series_create(Measure measure, unsigned gpu, Duration step, const char *values);
void time_series_destroy(TimeSeries *series);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TimeSeries, time_series_destroy)

/* Records a value for a span of the run. NAN records nothing. */
void time_series_add(TimeSeries *series, Duration from, Duration until, double value);

/* Merges neighbours until at most so many steps are left. Memory keeps its peaks, and the rest
 * their means. */
void time_series_downsample(TimeSeries *series, guint most);

/* NAN where nothing was recorded. */
double time_series_value(const TimeSeries *series, guint step);

/* Over what is known of a span of the run; NAN if nothing is, or for NULL. */
double time_series_mean(const TimeSeries *series, Duration from, Duration until);

char *time_series_format(const TimeSeries *series);

/* Among TimeSeriess; NULL if there is none. */
TimeSeries *time_series_find(const GPtrArray *time_series, Measure measure, unsigned gpu);

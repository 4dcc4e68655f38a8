/* trace.h - one measure of a run over time, in a bounded number of equal steps.
 *
 * When a run outgrows its steps, neighbours are merged, so a trace of a week is no larger than one
 * of five minutes. The values of Measure are stored: add to its end only. */
#pragma once

#include "base/duration.h"

enum { MOST_STEPS_IN_TRACE = 256 };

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
} Trace;

/* With the values of trace_format, or with none for NULL. */
Trace *trace_create(Measure measure, unsigned gpu, Duration step, const char *values);
void trace_destroy(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_destroy)

/* Records a value for a span of the run. NAN records nothing. */
void trace_add(Trace *trace, Duration from, Duration until, double value);

/* Merges neighbours until at most so many steps are left. Memory keeps its peaks, and the rest
 * their means. */
void trace_thin(Trace *trace, guint most);

/* NAN where nothing was recorded. */
double trace_value(const Trace *trace, guint step);

/* Over what is known of a span of the run; NAN if nothing is, or for NULL. */
double trace_mean(const Trace *trace, Duration from, Duration until);

char *trace_format(const Trace *trace);

/* Among Traces; NULL if there is none. */
Trace *traces_find(const GPtrArray *traces, Measure measure, unsigned gpu);

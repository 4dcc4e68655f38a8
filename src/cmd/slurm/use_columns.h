/* use_columns.h - the columns of sacct and sstat that hold what was measured. */
#pragma once

#include "client/client.h"

#define SIZE_UNITS "KMGTP"

/* What is measured of one task, with all its processes: bytes, a count or a Duration. */
typedef enum {
    METRIC_RSS,
    METRIC_SIZE,
    METRIC_READ,
    METRIC_WRITTEN,
    METRIC_PAGES,
    METRIC_CPU,
    METRIC_COUNT
} StepMetric;

typedef enum { OVER_MAX, OVER_MIN, OVER_AVE, OVER_TOT, OVER_COUNT } Over;

/* The maximum, minimum, average and total over a step's tasks. An unknown value is NAN. */
typedef struct {
    double of[METRIC_COUNT][OVER_COUNT];
    int64_t task[METRIC_COUNT][OVER_COUNT]; /* the task with the maximum or the minimum */
} StepUse;

/* A column has a subject, which is a StepMetric or one of these, an Over and a Show. */
enum { TRES_IN = METRIC_COUNT, TRES_OUT, ENERGY, ENERGY_RAW };
typedef enum { SHOW_VALUE, SHOW_NODE, SHOW_TASK, SHOW_COUNT } Show;
#define USE_COLUMN(subject, over, show) (((subject)*OVER_COUNT + (over)) * SHOW_COUNT + (show))

/* Measures a running step, through /proc. */
StepUse step_use_live(const Step *step);

/* Returns the value of a USE_COLUMN. `step` is NULL for the job itself, and `live` is NULL unless
 * the step was just measured. `unit` is one of SIZE_UNITS, or 0. */
char *use_column_read(int column, const JobRow *row, const Step *step, const StepUse *live,
                      char unit);

char *use_format_size(int64_t bytes, char unit);
char *use_format_cpu_time(Duration time);

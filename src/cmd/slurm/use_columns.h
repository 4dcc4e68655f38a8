/* use_columns.h - the columns of sacct and sstat that hold what was measured. */
#pragma once

#include "client/client.h"

#define ACCOUNT_UNITS "KMGTP"

/* Of one task with all its processes: bytes, a count or a Duration. */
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

/* Over a step's tasks; NAN where it is not known. */
typedef struct {
    double of[METRIC_COUNT][OVER_COUNT];
    int64_t task[METRIC_COUNT][OVER_COUNT]; /* that has the most, or the least */
} StepUse;

/* A column is its subject (a StepMetric, or one of these), an Over, and what it says of them. */
enum { TRES_IN = METRIC_COUNT, TRES_OUT, ENERGY, ENERGY_RAW };
typedef enum { SHOW_FIGURE, SHOW_NODE, SHOW_TASK, SHOW_COUNT } Show;
#define USE_COLUMN(subject, over, show) (((subject)*OVER_COUNT + (over)) * SHOW_COUNT + (show))

/* From what was kept of a step that has ended; or from /proc, for one that runs. */
StepUse step_use_kept(const Step *step);
StepUse step_use_live(const Step *step);

/* `step` is NULL for the job itself, and `live` unless it was measured now. `unit` is one of
 * ACCOUNT_UNITS, or 0. */
char *use_column_read(int column, const JobRow *job_row, const Step *step, const StepUse *live,
                      char unit);

char *use_format_size(int64_t bytes, char unit);
char *use_format_cpu_time(Duration time);

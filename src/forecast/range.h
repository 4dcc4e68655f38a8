/* range.h - the 10th, 50th and 90th percentile of a wait, in seconds. */
#pragma once

enum { P10, P50, P90, PERCENTILES };

/* Forecasts of longer waits than this are calibrated and scored separately. */
#define LONG_WAIT 600

typedef struct {
    double at[PERCENTILES];
} Range;

static inline double percentile_level(int percentile)
{
    return 0.1 + 0.4 * percentile;
}

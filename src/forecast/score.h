/* score.h - how well forecasts did. docs/forecasts.md defines each measure. */
#pragma once

#include "base/json.h"
#include "forecast/range.h"

/* A Score holds sums over jobs, and starts zeroed. */
typedef struct {
    double jobs, error, log_error, within_10_minutes, within_an_hour;
    double early, late; /* the starts before and after the range */
    double long_jobs, long_late;
} Score;

void score_add(Score *score, const Range *predicted, double wait);

/* A mean of no jobs is null. */
json_t *score_to_json(const Score *score);

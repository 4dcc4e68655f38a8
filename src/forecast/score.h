/* score.h - how well forecasts did. docs/forecasts.md defines each measure. */
#pragma once

#include "base/json.h"
#include "forecast/range.h"

/* Sums over jobs. A zeroed one is empty. */
typedef struct {
    double jobs, error, log_error, within_10_minutes, within_an_hour;
    double early, late; /* of the range */
    double long_jobs, long_late;
} Score;

void score_add(Score *score, const Range *told, double wait);

/* A mean of no jobs is null. */
json_t *score_to_json(const Score *score);

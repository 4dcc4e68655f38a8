/* backtest.h - each job's wait in a log, as it would have been forecast at its submission.
 *
 * A forecast sees the jobs listed before its own, and the starts and ends before its second. */
#pragma once

#include "base/json.h"
#include "forecast/range.h"
#include "joblog/log.h"
#include "policy/policy.h"

typedef enum {
    METHOD_ZERO,
    METHOD_RECENT,
    METHOD_EASY_REQUESTED,
    METHOD_EASY_PREDICTED,
    METHOD_FOREST,
    METHOD_SIMULATION,
    METHOD_COMBINED,
    METHOD_COUNT,
} Method;

typedef struct {
    Range by[METHOD_COUNT];
} Forecasts;

/* Fills in the methods up to the forest, for each run that has a submit time. `progress` may be
 * NULL. */
void backtest_log(const Log *log, Forecasts *forecasts, Progress *progress);

/* Fills in METHOD_SIMULATION and METHOD_COMBINED, by a replay under a policy from
 * replay_read_policy. The log is left as that replay would have written it. */
void backtest_replay(Log *log, const Policy *policy, Forecasts *forecasts, Progress *progress);

/* Scores the first `count` methods on the later half of the jobs that ran. */
json_t *backtest_report(const Log *log, const Forecasts *forecasts, Method count);

/* analysis.h - what a log says of waits, as JSON. docs/logs.md lists the keys. */
#pragma once

#include "base/json.h"
#include "joblog/log.h"

/* Says which rows of the log were read, and which were skipped. */
json_t *analysis_of_reading(const Log *log);

/* Returns analysis_of_reading with the waits, their causes, the time limits and the demand.
 * `progress` may be NULL. */
json_t *analysis_of_log(const Log *log, Progress *progress);

/* Adds "jobs_studied", "features" and "verdict" to a report. `progress` may be NULL. */
void wait_factors_report(const Log *log, json_t *report, Progress *progress);

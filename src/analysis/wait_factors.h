/* wait_factors.h - what a job found in the queue at its submission, set against its wait. */
#pragma once

#include "base/json.h"
#include "joblog/log.h"

/* Adds "jobs_studied", "features" and "verdict" to a report. `progress` may be NULL. */
void wait_factors_report(const Log *log, json_t *report, Progress *progress);

/* study.h - what a job found in the queue at its submission, set against its wait. */
#pragma once

#include "base/json.h"
#include "logs/log.h"

/* Adds "jobs_studied", "features" and "verdict" to a report. `progress` may be NULL. */
void study_waits(const Log *log, json_t *report, Progress *progress);

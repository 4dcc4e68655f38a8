/* analysis.h - what a log says of waits, as JSON. docs/logs.md lists the keys. */
#pragma once

#include "base/json.h"
#include "joblog/log.h"

/* What was read of it, and what was not. */
json_t *analysis_of_reading(const Log *log);

/* That, and all the rest. `progress` may be NULL. */
json_t *analysis_of_log(const Log *log, Progress *progress);

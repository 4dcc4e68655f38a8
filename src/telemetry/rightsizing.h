/* rightsizing.h - what a job should have asked for, going by what it used. */
#pragma once

#include "base/json.h"
#include "telemetry/run_stats.h"

/* A list, each with a "resource", the "option" to use, the "saving" as a fraction of the charge,
 * and a "text". */
json_t *rightsizing_advice(const Job *job, const RunStats *stats, const Billing *billing,
                           Instant now);

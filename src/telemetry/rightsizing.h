/* rightsizing.h - advice on what a job should request, based on what it used. */
#pragma once

#include "base/json.h"
#include "telemetry/run_stats.h"

/* Returns an array of objects. Each says whether the job "wants" more or less of a "resource", and
 * has the "option" to use, the "saving" as a fraction of the charge, and a "text". */
json_t *rightsizing_advice(const Job *job, const RunStats *stats, const Billing *billing,
                           Instant now);

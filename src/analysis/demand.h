/* demand.h - what the running and the waiting jobs wanted, over time. */
#pragma once

#include "base/json.h"
#include "joblog/log.h"

/* Means over equal slices of a period. */
typedef struct Curve Curve;
Curve *curve_create(Seconds from, Seconds until);
void curve_add(Curve *curve, Seconds from, Seconds until, double amount);

/* Frees the curve, and returns "start_time", "step_seconds" and "values". */
json_t *curve_finish(Curve *curve, const Log *log);

/* In GPUs if any run has some, and else in CPUs. */
Resource demand_resource(const Log *log);

/* The "resource", the "running" and "queued" curves, and the highest "peaks", days apart. */
json_t *demand_report(const Log *log);

/* demand.h - what the running and the waiting jobs wanted, over time. */
#pragma once

#include "base/json.h"
#include "joblog/log.h"

enum { CURVE_SLICES = 240 };

/* The mean of an amount in each of the equal slices of a period. */
typedef struct {
    Seconds from, step;
    double partial[CURVE_SLICES]; /* amount-seconds of the spans that begin or end in the slice */
    double change[CURVE_SLICES + 1]; /* in the amount of the spans that cover the slice */
} Curve;

Curve curve_over(Seconds from, Seconds until);
void curve_add(Curve *curve, Seconds from, Seconds until, double amount);
json_t *curve_to_json(const Curve *curve, const Log *log);

/* Returns GPUs if any run has some, and otherwise CPUs. */
Resource demand_resource(const Log *log);

/* Returns the "resource", the "running" and "queued" curves, and "peaks" that are days apart. */
json_t *demand_report(const Log *log);

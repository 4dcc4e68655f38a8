/* delays.h - waits that need an alert: those with no date, and promises that slip. */
#pragma once

#include "sched/sched.h"

/* The functions of this file return arrays of Delay, which are valid until the next change. */
typedef struct {
    const Job *job;
    Instant start;       /* as now planned; NEVER if it has no date */
    const Job *obstacle; /* the running job that it waits for, where that is known */
} Delay;

/* Returns the oldest few jobs that wait for a job with no time limit, and need more than that job
 * holds. Smaller jobs can pass them for ever. There is one Delay for each pair of jobs. */
GArray *sched_waits_without_date(Sched *sched);

/* Returns the promised jobs that the last pass planned for later than they were promised. */
GArray *sched_late_promises(Sched *sched);

/* Returns the promised jobs that would start later if a running job had this limit. */
GArray *sched_promises_delayed_by(Sched *sched, Job *running, Duration limit);

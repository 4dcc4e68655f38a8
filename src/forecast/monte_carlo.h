/* monte_carlo.h - the range of each job's wait, over as many rollouts as a budget allows.
 *
 * A rollout is one possible future: the scheduler runs forward on a copy of the present, with run
 * times drawn from the runtime model. Nothing more is submitted in it, and nothing is cancelled. */
#pragma once

#include "forecast/range.h"
#include "forecast/runtime_model.h"
#include "sched/simulation.h"

#include <stdatomic.h>

typedef struct {
    int64_t work; /* a count of jobs visited, which unlike a time is the same on each run */
    int max_draws;
    const atomic_bool *is_cancelled; /* may be NULL; once it is set, the results mean nothing */
} Budget;

static inline bool budget_is_cancelled(const Budget *budget)
{
    return budget->is_cancelled && *budget->is_cancelled;
}

/* A job's waits in the rollouts, in seconds from now. INFINITY means that it never started. */
typedef struct {
    Range range;
    double min, max;
    Range last; /* of an array's last task */
} WaitStats;

/* Returns a WaitStats for each of the snapshot's jobs from the index `first` on. */
WaitStats *monte_carlo_run(const SchedSnapshot *snapshot, const RuntimeModel *model, guint first,
                           Budget budget);

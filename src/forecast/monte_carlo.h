/* monte_carlo.h - as many rollouts as an effort allows, and the range of each job's wait in them.
 */
#pragma once

#include "forecast/range.h"
#include "forecast/rollout.h"

typedef struct {
    int64_t work; /* see rollout_run */
    int most_draws;
    const atomic_bool *is_cancelled; /* may be NULL; once it is set, the results mean nothing */
} Budget;

/* In seconds from now; INFINITY for a job that never started. */
typedef struct {
    Range range;
    double least, most;
    Range last; /* of an array's last task */
} WaitStats;

/* Returns one for each of the present's jobs from `first` on. */
WaitStats *monte_carlo_run(const SchedSnapshot *snapshot, const RuntimeModel *runtime_model,
                           guint first, Budget budget);

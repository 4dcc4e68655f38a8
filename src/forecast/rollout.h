/* rollout.h - one possible future: the scheduler, run forward on a copy of the present with run
 * times drawn from habit. Nothing more is submitted in it, and nothing cancelled. */
#pragma once

#include "forecast/runtime_model.h"
#include "sched/snapshot.h"

#include <stdatomic.h>

typedef struct {
    const SchedSnapshot *snapshot;
    Sched *fork; /* of the present's; it is left as it was found */
    const RuntimeModel *runtime_model;
    guint first; /* of the jobs: it runs until all from here on have started */
    int draw;
    int64_t most_work; /* past this, the rest of the queue is taken to move at the pace so far */
    const atomic_bool *is_cancelled;
} Rollout;

static inline bool has_been_set(const atomic_bool *flag)
{
    return flag && *flag;
}

/* Of a job's next task and its last, which outside an array are one. 0 is never. */
typedef struct {
    Instant first, last;
} Starts;

/* Gives each job from `first` on its Starts. Returns the work that it took: a count of
 * jobs looked at, which unlike a time is the same on each run. */
int64_t rollout_run(const Rollout *rollout, Starts *starts);

/* rollout_internal.h - a rollout's state, for rollout.c and extrapolate.c alone. */
#pragma once

#include "forecast/dependencies.h"
#include "forecast/rollout.h"
#include "sched/simulation.h"

/* A copy of a real job. It borrows the strings that the scheduler does not change. */
typedef struct {
    Job job;
    Starts starts; /* each is 0 until it happens */
} SimJob;

typedef struct {
    Simulation simulation;
    const Rollout *rollout;
    SimDependencies *dependencies;
    SimJob *sim_jobs;
    Instant first_start;
    int64_t awaited_first, awaited_last; /* how many of those Starts are still to come */
    int64_t started, work;
} RolloutState;

/* Returns the index, among the snapshot's jobs, of the job that a run belongs to. */
static inline guint rollout_index_of(const RolloutState *state, const SimRun *run)
{
    return (SimJob *)run->origin - state->sim_jobs;
}

/* Fills in the Starts of a future that was cut short, which cannot go on afterwards. */
void rollout_extrapolate(RolloutState *state);

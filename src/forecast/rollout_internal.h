/* rollout_internal.h - a rollout's state, for rollout.c and extrapolate.c alone. */
#pragma once

#include "base/heap.h"
#include "forecast/dependencies.h"
#include "forecast/rollout.h"

/* A job's stand-in. It borrows the strings that the scheduler leaves alone. */
typedef struct {
    Job job;
    Starts starts; /* each is 0 until it happens */
} SimJob;

/* A run that is under way. */
typedef struct {
    Job *job; /* its own, for a task that was split off */
    SimJob *of;
} SimRun;

typedef struct {
    const Rollout *rollout;
    Sched *sched;
    SimDependencies *dependencies;
    SimJob *sim_jobs;
    Heap ends; /* of SimRuns */
    Instant now, first_start;
    int64_t awaited_first, awaited_last; /* how many of those Starts are still to come */
    int64_t started, work;
} RolloutState;

/* Fills in the Starts of a future that was cut short, which cannot go on afterwards. */
void rollout_extrapolate(RolloutState *state);

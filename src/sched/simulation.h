/* simulation.h - the scheduler on a simulated clock, for replays and forecasts.
 *
 * At each instant, jobs end, then jobs arrive, and then there is one pass. The clock then moves to
 * the next end, arrival or pass that is due. The hooks say what arrives and how long a job runs. */
#pragma once

#include "base/heap.h"
#include "sched/sched.h"

/* The state from which a simulation of a real queue starts. */
typedef struct {
    Instant now;
    Sched *sched;    /* for its rules, use and drains */
    GPtrArray *jobs; /* the waiting jobs, and the running jobs with their allocations */
} SchedSnapshot;

/* A running job. */
typedef struct {
    Job *job;    /* the simulation owns it if it is a task that was split off an array */
    Job *origin; /* the caller's job: the array of such a task, or otherwise `job` itself */
} SimRun;

/* Each hook receives the simulation's `context`. */
typedef struct {
    /* Returns when `arrive` next has something to do, or NEVER. */
    Instant (*next_arrival)(void *context);

    /* Gives the scheduler the jobs that arrive or become eligible now, if there are any. */
    void (*arrive)(void *context);

    /* Returns when the run that has just started will end, or NEVER. */
    Instant (*on_start)(void *context, const SimRun *run);

    /* The scheduler has forgotten the job, so this may free `origin` if that is the job. */
    void (*on_end)(void *context, const SimRun *run);

    /* Is called after each pass, before the clock moves to `next`. It may be NULL. */
    void (*on_pass)(void *context, Instant next);

    /* Returns true to stop before the next instant. It may be NULL. */
    bool (*is_done)(void *context);
} SimulationHooks;

typedef struct {
    Sched *sched;
    const SimulationHooks *hooks;
    void *context;
    Instant now;
    Heap runs; /* of SimRuns, by their ends */
} Simulation;

/* Adds a job that the scheduler already holds as running. */
void simulation_add_running(Simulation *simulation, Job *job, Instant end);

/* Runs from `now` until `is_done` returns true, or until nothing is left to happen, which makes
 * `now` NEVER. */
void simulation_run(Simulation *simulation);

/* Ends the jobs that still run, at `now` and without calling a hook, and frees the runs. */
void simulation_clear(Simulation *simulation);

/* world.h - a scheduler, its jobs, and a clock that jumps from one event to the next. */
#pragma once

#include "base/foreach.h"
#include "base/size.h"
#include "check.h"
#include "sched/sched.h"

typedef struct World World;

struct World {
    Policy *policy;
    Decisions *decisions;
    Sched *sched;
    Instant now, due;
    GPtrArray *jobs;    /* every Job, by id from 1 */
    GPtrArray *active;  /* those that wait or run */
    GArray *run_times;  /* Duration, like `jobs` */
    GPtrArray *started; /* by the last pass, in order */
    PassResult last_pass;
    void (*before_pass)(World *world);
    void (*after_pass)(World *world);
    void *context;
};

/* What is left 0 or NULL takes its default; a job runs to its limit unless `runs_for` is set. */
typedef struct {
    const char *user, *account, *qos, *partition, *gpu_type, *reservation;
    int64_t nodes, cpus, gpus, memory, nice;
    Duration limit, runs_for;
    bool exclusive;
    const char *array; /* as for --array */
} TestJob;

World *world_create(const char *policy);
void world_destroy(World *world);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_destroy)

/* Runs no pass. NULL if the job is refused. */
Job *world_submit(World *world, TestJob options);
#define submit(world, ...) world_submit(world, (TestJob){__VA_ARGS__})

void world_apply(World *world, Job *job, EventKind kind);

/* `nodes` has commas between, and `after` counts from now. Without a group it is maintenance. */
typedef struct {
    const char *group, *user, *nodes, *partition;
    int64_t gpus, cpus;
    Duration after, length;
} Claim;

/* Approves a reservation for `user`, or else for the group. NULL if it is refused. */
Reservation *world_reserve(World *world, Claim claim, GError **error);
#define reserve(world, ...) world_reserve(world, (Claim){__VA_ARGS__}, NULL)

/* Makes a new scheduler for changed decisions, which forgets past use. */
void world_reconsider(World *world);

/* A pass now, and one at each end and due time until `time` has gone by. */
void world_run(World *world, Duration time);

/* Makes a user of an account heavy, by so many billing-seconds. */
void world_charge(World *world, const char *account, const char *user, double amount);

/* Brought up to date. `user` is NULL for the account itself. */
const Association *world_association(World *world, const char *account, const char *user);

int world_count(const World *world, const char *user, JobState state);

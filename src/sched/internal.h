/* internal.h - the scheduler's state, which sched.c keeps. Only this module includes it. */
#pragma once

#include "sched/priority.h"
#include "sched/queue.h"
#include "sched/sched.h"

typedef struct {
    GpuSet withheld;         /* on no timeline, even while a job still has one */
    const double *penalties; /* see sched_set_gpu_penalties; may be NULL */
    Timeline base, timeline;
    GPtrArray *reservations; /* see reserved.h */
    bool is_drained;
    bool closed;            /* within a pass: without backfill, an earlier job waits for it */
    int gpu_free[MAX_GPUS]; /* the amount of each GPU that no running job has */
} NodeState;

struct Sched {
    const Policy *policy;
    const Decisions *decisions;
    Duration grace;
    PriorityScale scale;
    Shares *shares;
    Queue *queue;
    GPtrArray *running; /* by sched_latest_end */
    NodeState *nodes;   /* in the policy's order */
    int drained_count, withheld_count;
    GHashTable *down_partitions; /* a set */
    GHashTable *running_tasks;   /* how many, by the id of their array */
    Period reviewed;             /* see calendar.h */
    int node_reservation_count;
    bool skips_explanations;
    bool promises_stable; /* none could move earlier, and since then jobs have only been queued */
    struct NodeCandidate *candidates; /* room for one from each node, for a search */

    /* Of the last pass. */
    int64_t pass;
    int64_t promise_round; /* rises each time that the promises are booked */
    Instant now;
    GArray *actions;       /* SchedAction */
    GPtrArray *bookings;   /* the promises, plans and holds, in the order that they were made */
    GArray *reserved_uses; /* see reserved.h */
};

/* When a running job's resources are free for certain. Nothing is planned on a stuck one's. */
static inline Instant sched_latest_end(const Sched *sched, const Job *job)
{
    return job->start_time + (job->stuck_since ? UNLIMITED : job->shape.time_limit) + sched->grace;
}

/* A job that has outstayed its limit and its grace is expected to go in this long. */
#define OVERDUE_DELAY SECOND

static inline Instant sched_expected_end(const Sched *sched, const Job *job)
{
    Instant end = sched_latest_end(sched, job);
    return end > sched->now ? end : sched->now + OVERDUE_DELAY;
}

/* The latest start that has a date. Any later one waits for a job with no time limit. */
static inline Instant sched_horizon(const Sched *sched)
{
    return sched->now + UNLIMITED / 2;
}

/* How long a job may hold its resources. */
static inline Duration sched_occupancy(const Sched *sched, const Job *job)
{
    return job->shape.time_limit + sched->grace;
}

static inline void sched_add_action(Sched *sched, SchedAction action)
{
    g_array_append_val(sched->actions, action);
}

/* How many tasks of the array with this id are running. */
int sched_running_tasks(const Sched *sched, int64_t array);

/* What a user's running jobs have used of their quota so far. */
double sched_quota_spent(const Sched *sched, const char *user, Instant now);

/* Gives a running job another limit, to try what that would do. */
void sched_set_limit(Sched *sched, Job *job, Duration limit);

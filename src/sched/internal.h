/* internal.h - the scheduler's state, which sched.c keeps. Only this module includes it. */
#pragma once

#include "sched/queue.h"
#include "sched/sched.h"

typedef struct {
    GpuSet withheld;         /* on no timeline, even while a job still has one */
    const double *penalties; /* see sched_set_gpu_penalties; may be NULL */
    Timeline base, timeline;
    GPtrArray *reservations; /* its NodeReservations; see reserved.h */
    bool is_drained;
    bool closed;            /* within a pass: without backfill, an earlier job waits for it */
    int gpu_free[MAX_GPUS]; /* the amount of each GPU that no running job has */
} NodeState;

struct Sched {
    const Policy *policy;
    const Decisions *decisions;
    Duration grace;
    Factors weights;    /* of the priority's terms */
    double highest_qos; /* the highest priority of any QoS */
    Resources site_size;
    Shares *shares;
    Queue *queue;
    GPtrArray *running; /* by sched_latest_end */
    NodeState *nodes;   /* in the policy's order */
    int drained_count, withheld_count;
    GHashTable *down_partitions; /* a set */
    GHashTable *running_tasks;   /* how many, by the id of their array */
    Period calendar_period;      /* in which the date alone changes nothing */
    GPtrArray *reservations;     /* owns the NodeReservations of all nodes */
    bool skips_explanations;
    bool promises_stable; /* no promise could move earlier, and jobs have only been queued since */
    struct NodeCandidate *candidates; /* scratch space for a search, one for each node */

    /* These members describe the last pass. */
    int64_t reset_count;
    int64_t promise_round; /* rises each time that the promises are booked */
    Instant now;
    GArray *actions;       /* SchedAction */
    GPtrArray *bookings;   /* every Booking, in the order that they were made */
    GArray *reserved_uses; /* see reserved.h */
};

static inline const Node *sched_node(const Sched *sched, unsigned index)
{
    return sched->policy->nodes.all->pdata[index];
}

static inline Association *sched_association(const Sched *sched, const Job *job)
{
    return shares_association(sched->shares, job->spec.account, job->user);
}

/* Returns when a running job's resources are certain to be free. An unkillable job has no limit. */
static inline Instant sched_latest_end(const Sched *sched, const Job *job)
{
    return job->start_time + (job->stuck_since ? UNLIMITED : job->shape.time_limit) + sched->grace;
}

/* A job that has run past its limit and its grace time is expected to end within this time. */
#define OVERDUE_DELAY SECOND

static inline Instant sched_expected_end(const Sched *sched, const Job *job)
{
    Instant end = sched_latest_end(sched, job);
    return end > sched->now ? end : sched->now + OVERDUE_DELAY;
}

/* Returns the latest start that has a date. Any later one waits for a job with no time limit. */
static inline Instant sched_horizon(const Sched *sched)
{
    return sched->now + UNLIMITED / 2;
}

/* Returns how long a job may hold its resources. */
static inline Duration sched_occupancy(const Sched *sched, const Job *job)
{
    return job->shape.time_limit + sched->grace;
}

static inline void sched_add_action(Sched *sched, SchedAction action)
{
    g_array_append_val(sched->actions, action);
}

/* Returns how many tasks of the array with this id are running. */
int sched_running_tasks(const Sched *sched, int64_t array);

/* Returns what a user's running jobs have used of their quota so far. */
double sched_quota_spent(const Sched *sched, const char *user, Instant now);

/* Gives a running job another time limit, to find out what that would do. */
void sched_set_time_limit(Sched *sched, Job *job, Duration limit);

/* Sets the time, and updates all that depends on it. */
void sched_advance(Sched *sched, Instant now);

/* Returns what keeps a bucket's jobs out of the pass altogether: a drain, their array's throttle,
 * their quota, or the lack of the reservation that they need. */
WaitReason sched_bucket_blocked(const Sched *sched, const Bucket *bucket);

/* Returns whether a bucket's jobs wait only for hardware or for their turn. */
bool sched_wants_hardware(const Sched *sched, const Bucket *bucket);

/* Returns a job's priority, and fills in its `factors`. `fairshare` is the factor of its user.
 * Unlike in Slurm, it is not rounded and may be below 1, so that small differences order jobs. */
double priority_of(const Sched *sched, const Job *job, double fairshare, Instant now,
                   Factors *factors);

/* Returns the job's priority at the last pass. */
double sched_priority(const Sched *sched, const Bucket *bucket, const Job *job);

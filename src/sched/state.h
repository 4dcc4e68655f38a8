/* state.h - what the files of this room share. Nothing outside it includes this. */
#pragma once

#include "sched/priority.h"
#include "sched/queue.h"
#include "sched/sched.h"

typedef struct {
    Load free;
    GpuSet busy;
    Timeline timeline;
    bool is_drained;
    bool closed; /* within a pass: it is drained, or without backfill an earlier job waits for it */
} NodeState;

struct Sched {
    const Policy *policy;
    Duration grace;
    Scale scale;
    Shares *shares;
    Queue *queue;
    GPtrArray *running; /* by sched_latest_end */
    NodeState *nodes;   /* in the policy's order */
    int drained_count;
    GHashTable *down_partitions; /* a set */
    GHashTable *running_tasks;   /* how many, by the id of their array */

    /* Of the last pass. */
    int64_t pass;
    Instant now;
    GPtrArray *bookings; /* the promises, plans and holds, in the order that they were made */
};

/* When a running job's resources are free for certain. Nothing is planned on a stuck one's. */
static inline Instant sched_latest_end(const Sched *sched, const Job *job)
{
    return job->start_time + (job->stuck_since ? UNLIMITED : job->shape.time_limit) + sched->grace;
}

/* What a job takes of its owner's caps (nothing once it is stuck), and what a running one takes of
 * a node. */
Load sched_cap_load(const Job *job);
Load sched_seat_load(const Sched *sched, const Job *job, const Seat *seat);

/* What keeps a bucket's jobs out of the pass altogether: a pause, or their array's throttle. */
Wait sched_stall(const Sched *sched, const Bucket *bucket);

/* Its priority at the last pass. */
double sched_priority(const Sched *sched, const Bucket *bucket, const Job *job);

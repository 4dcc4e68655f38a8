/* queue_status.h - a waiting job's priority, and the first reason why it waits. */
#pragma once

#include "model/job.h"
#include "model/limit.h"

typedef enum {
    WAIT_NONE,
    WAIT_HELD_BY_USER,
    WAIT_HELD_BY_ADMIN,
    WAIT_BEGIN,
    WAIT_DEPENDENCY,
    WAIT_NEVER,
    WAIT_THROTTLE,
    WAIT_PARTITION_DOWN,
    WAIT_NODE_DRAINED,
    WAIT_QUOTA,
    WAIT_OWN_RESERVATION,
    WAIT_OTHERS_RESERVATION,
    WAIT_MAINTENANCE,
    WAIT_RESOURCES,
    WAIT_PRIORITY,
    /* One of its limits has too little left. */
    WAIT_CAP_CPUS,
    WAIT_CAP_MEMORY,
    WAIT_CAP_GPUS,
    WAIT_CAP_JOBS,
    WAIT_OTHER_RULE, /* one of Slurm's that a policy cannot express */
    /* The policy changed after the job was accepted. */
    WAIT_INVALID_ACCOUNT,
    WAIT_INVALID_QOS,
    WAIT_QOS_TIME,
    WAIT_PARTITION_TIME,
    WAIT_PARTITION_CONFIG,
} WaitReason;

/* The caps follow the order of Resource, and come just before the reasons that are open-ended. */
G_STATIC_ASSERT(WAIT_CAP_CPUS + RESOURCE_MEMORY == WAIT_CAP_MEMORY &&
                WAIT_CAP_CPUS + RESOURCE_GPUS == WAIT_CAP_GPUS &&
                WAIT_CAP_CPUS + RESOURCE_JOBS == WAIT_CAP_JOBS &&
                WAIT_CAP_JOBS + 1 == WAIT_OTHER_RULE);

/* Returns the reason of a job that waits for this resource under one of its limits. */
static inline WaitReason wait_for_cap(Resource resource)
{
    return WAIT_CAP_CPUS + resource;
}

/* Returns whether the wait lasts until somebody acts, or for a time that Fatia cannot know. */
static inline bool wait_is_open_ended(WaitReason wait)
{
    return wait == WAIT_HELD_BY_USER || wait == WAIT_HELD_BY_ADMIN || wait == WAIT_NEVER ||
           wait == WAIT_PARTITION_DOWN || wait == WAIT_NODE_DRAINED || wait >= WAIT_OTHER_RULE;
}

/* The terms of a priority: as factors from 0 to 1, or as their weights. */
typedef struct {
    double fairshare, age, qos, size;
} Factors;

typedef struct {
    WaitReason wait;
    LimitScope scope; /* of the limit that it waits for, if it waits for one */
    double priority;
    Factors factors;
    Instant planned_start;     /* 0 if backfill protects none */
    bool is_promised;          /* that start is booked before all others */
    Instant likely_start;      /* the daemon adds it; 0 if there is no forecast */
    Instant likely_last_start; /* the forecast for an array's last task */
    const char *slurm_reason;  /* Slurm's own word, if it runs the job; borrowed, and not sent */
    bool cannot_start_now;     /* as Slurm says; not sent */
} QueueStatus;

extern const Field queue_status_fields[];

/* What decides the position of an eligible job in the queue. */
typedef struct {
    const Job *job;
    Instant promised; /* NEVER without a promise */
    double priority;
} Rank;

/* Defines the order of the queue, both for scheduling and for display. */
static inline int rank_compare(Rank a, Rank b)
{
    if (a.promised != b.promised)
        return COMPARE(a.promised, b.promised);
    return a.priority != b.priority ? COMPARE(b.priority, a.priority)
                                    : job_compare_age(a.job, b.job);
}

/* Orders any two jobs. Those that cannot be scheduled now come last, with held ones at the end. */
int queue_status_compare(const Job *a, const QueueStatus *of_a, const Job *b,
                         const QueueStatus *of_b);

/* Returns Slurm's one word for why `job` waits, or for why it ended as it did. */
const char *queue_status_reason(const QueueStatus *status, const Job *job);

/* Returns the priority as Slurm shows it: an integer of at least 1, or 0 while the job is held. */
int64_t queue_status_whole_priority(const QueueStatus *status, const Job *job);

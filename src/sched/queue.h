/* queue.h - the waiting jobs and their limits, grouped so that a pass need not visit each job.
 *
 * Jobs alike in user, account, QoS, partition, reservation, shape and nice differ in priority by
 * age alone, so they keep their order and share a bucket; if the first cannot start, neither can
 * the others. An array with a throttle has buckets of its own, so that it can be skipped. */
#pragma once

#include "admission/quota.h"
#include "fairshare/shares.h"
#include "sched/timeline.h"

typedef struct Booking Booking; /* see plan.h */
typedef struct Bucket Bucket;

/* How much one limit has left, from now on. */
typedef struct {
    Limit limit;
    Timeline base, timeline; /* see timeline.h */

    /* These members are valid within a pass. */
    int64_t reset_count;   /* the last pass that reset `timeline` */
    int booking_count;     /* how many BOOKING_LIMITs it has */
    ResourceVector exempt; /* what its running jobs use now inside reservations */
    bool closed;           /* without backfill, an earlier job waits for it */
} LimitState;

/* One user's jobs under one QoS. A pass keeps hardware for only one of them. */
typedef struct {
    int64_t planned_job; /* the id of the job that the last pass planned, or 0 */
    Instant planned_start;
    bool has_plan; /* in this pass */
    bool closed;   /* in this pass: without backfill, one of them waits, so all do */
} QosQueue;

typedef struct {
    GTree *eligible; /* their jobs that may earn a promise, by age */
    Job *oldest;     /* the job that has a promise, or waits to get one */
    Bucket *bucket_of_oldest;
    Booking *promise;
    bool is_promise_deferred; /* it waits for its group's own hardware; see promise_cost.h */
    Quota quota;
    QosQueue by_qos[]; /* in the order of the policy's QoS */
} UserQueue;

struct Bucket {
    Job prototype; /* only the fields that its jobs share */
    GTree *jobs;   /* by age */
    Job *first;    /* the oldest; to find it in each tree would take a third of a pass */
    Association *association;
    guint index; /* in the queue's list */
    UserQueue *owner;
    const Partition *partition;
    QosQueue *qos_queue;     /* NULL if their QoS has left the policy */
    const GPtrArray *limits; /* LimitState */
    GError *refusal;         /* set if a new policy or date no longer admits these jobs */
    double quota_cost;
    bool is_over_limits;           /* so its jobs can run only in a reservation */
    const Job *first_for_hardware; /* set if it is its partition's first to lack hardware */
    WaitReason reservation_reason; /* set if only others' reservations block its jobs */
};

typedef struct {
    const Policy *policy;
    const Decisions *decisions;
    Shares *shares;
    GHashTable *limits;      /* a LimitState for each scope, subject and user */
    GHashTable *limit_lists; /* an array of LimitStates for each user, account and QoS */
    GPtrArray *buckets;
    GHashTable *by_kind;        /* the Buckets as a set, in which any Job is a key */
    GHashTable *owners;         /* UserQueues, by user name */
    GHashTable *waiting_owners; /* the set of UserQueues with any job in `eligible` */
} Queue;

Queue *queue_create(const Policy *policy, const Decisions *decisions, Shares *shares);
void queue_destroy(Queue *queue);

/* Adds an eligible job. Until it is removed, nothing may change that decides its bucket or age. */
void queue_add(Queue *queue, Job *job, Instant now);
void queue_remove(Queue *queue, const Job *job);

/* Checks the admission of every bucket again, for a later date. */
void queue_admit_again(Queue *queue, Instant now);

/* Takes away the job's promise, and the time that it has waited for one. */
void queue_reset_promise(UserQueue *owner, Job *job);

Bucket *queue_bucket(const Queue *queue, const Job *job);
UserQueue *queue_of_user(Queue *queue, const char *user);

/* Returns the LimitState of each limit that the job is under. The array belongs to the queue. */
const GPtrArray *queue_limits_of(Queue *queue, const Job *job);

/* Returns whether the bucket's jobs could run on the node if it were empty. */
bool bucket_may_use(const Bucket *bucket, const Node *node);

/* Returns the promise that is booked for this job of the bucket, or NULL. */
static inline const Booking *bucket_promise(const Bucket *bucket, const Job *job)
{
    return bucket->owner->oldest == job ? bucket->owner->promise : NULL;
}

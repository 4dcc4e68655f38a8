/* queue.h - the jobs that wait, filed so that a pass need not look at each.
 *
 * Jobs alike in user, account, QoS, partition, reservation, shape and nice differ in priority by
 * age alone, so they keep their order and share a bucket; if the first cannot start, neither can
 * the rest. An array with a throttle has buckets of its own, so that it can be passed over. */
#pragma once

#include "admission/quota.h"
#include "fairshare/shares.h"
#include "sched/limit_state.h"

typedef struct Booking Booking; /* see plan.h */
typedef struct Bucket Bucket;

/* One user's jobs under one QoS. A pass keeps hardware for only one of them. */
typedef struct {
    int64_t planned_job; /* the id of that one in the last pass, or 0 */
    Instant planned_start;
    bool has_plan; /* in this pass */
    bool closed;   /* in this pass: without backfill, one of them waits, and so do the rest */
} QosQueue;

typedef struct {
    GTree *eligible; /* their jobs that may earn a promise, by age */
    Job *oldest;     /* the one whose promise is running, or has been made */
    Bucket *bucket_of_oldest;
    Booking *promise;
    bool is_promise_deferred; /* it waits for its group's own hardware; see promise_cost.h */
    Quota quota;
    QosQueue by_qos[]; /* in the order of the policy's QoS */
} UserQueue;

struct Bucket {
    Job prototype; /* only the fields that its jobs share */
    GTree *jobs;   /* by age */
    Job *first;    /* of those; a walk down each tree would be a third of a pass */
    Association *association;
    guint index; /* in the queue's list */
    UserQueue *owner;
    const Partition *partition;
    QosQueue *qos_queue;     /* NULL if their QoS has left the policy */
    const GPtrArray *limits; /* LimitState */
    GError *refusal;         /* the rules or the date have changed, and shut these jobs out */
    double quota_cost;
    bool is_over_limits;           /* and so can run only in a reservation */
    const Job *first_for_hardware; /* in the last pass, if it was one of these */
    WaitReason reservation_reason; /* in the last pass, if only a reservation of others kept them
                                      waiting */
};

typedef struct {
    const Policy *policy;
    const Decisions *decisions;
    Shares *shares;
    LimitTable *limits;
    GHashTable *buckets;        /* a set of Buckets, looked up by any Job */
    GPtrArray *listed;          /* the same, to go through */
    GHashTable *owners;         /* by user name */
    GHashTable *waiting_owners; /* a set of those with any job in `eligible` */
} Queue;

Queue *queue_create(const Policy *policy, const Decisions *decisions, Shares *shares);
void queue_destroy(Queue *queue);

/* For eligible jobs. While one is in the queue, nothing may change that files it. */
void queue_add(Queue *queue, Job *job, Instant now);
void queue_remove(Queue *queue, const Job *job);

/* Judges every bucket anew, for a later date. */
void queue_admit_again(Queue *queue, Instant now);

/* Takes away the promise of the owner's oldest job, or its claim to one, if that is `job`. */
void queue_end_promise(UserQueue *owner, const Job *job);

Bucket *queue_bucket(const Queue *queue, const Job *job);
UserQueue *queue_of_user(Queue *queue, const char *user);

/* Whether its jobs could run on the node, were that empty. */
bool bucket_may_use(const Bucket *bucket, const Node *node);

/* explain.h - why a job waits, as data: every blocker, who is ahead, and what would fit now. */
#pragma once

#include "sched/sched.h"

typedef enum {
    BLOCKER_HELD,
    BLOCKER_BEGIN,
    BLOCKER_THROTTLE,
    BLOCKER_PARTITION_DOWN,
    BLOCKER_DRAINED,
    BLOCKER_QUOTA,
    BLOCKER_OWN_RESERVATION, /* it needs one that has not begun, is full, or ends too soon */
    BLOCKER_RESERVED,        /* a reservation of others, or maintenance */
    BLOCKER_POLICY,          /* the rules or the date have changed, and would not admit it */
    BLOCKER_CAP,             /* running jobs fill one of its limits */
    BLOCKER_HARDWARE,        /* running jobs fill the nodes */
    BLOCKER_SCATTERED,       /* enough is free, but not on few enough nodes */
    BLOCKER_KEEP,            /* what is free is kept for the free GPUs */
    BLOCKER_CAP_HELD,        /* starting would delay an earlier job under one of its limits */
    BLOCKER_PLANNED,         /* starting would delay a job that is ahead */
    BLOCKER_NO_BACKFILL,
} BlockerKind;

typedef struct {
    BlockerKind kind;
    Resource resource;
    int64_t needed, in_use, limit, kept;
    /* The running job whose end leaves enough, and its limit; or the waiting job that must not be
     * delayed, and its start. */
    const Job *job;
    Instant time;
    const Reservation *reservation;
    const Limit *cap; /* with BLOCKER_CAP and BLOCKER_CAP_HELD */
} Blocker;

/* The term that does most to put one job before another. */
typedef enum {
    DECIDED_BY_PROMISE,
    DECIDED_BY_FAIRSHARE,
    DECIDED_BY_AGE,
    DECIDED_BY_QOS,
    DECIDED_BY_SIZE,
    DECIDED_BY_NICE
} DecidingFactor;

/* One user's jobs in one account that come first, on the same nodes or under the same limit. */
typedef struct {
    const Job *first;
    QueueStatus status;
    DecidingFactor factor;
    int64_t count;
} JobsAhead;

/* The largest request that would start now if it differed in one figure; 0 where none would. */
typedef struct {
    Resources each;
    Duration time_limit;
} WouldFit;

typedef struct {
    GArray *blockers; /* Blocker */
    GArray *ahead;    /* JobsAhead, in their order */
    WouldFit would_fit;
    GError *refusal; /* with BLOCKER_POLICY */
    /* With BLOCKER_QUOTA: what the job needs, and whether it fits if running jobs end early. */
    Quota quota;
    double quota_cost;
    bool may_fit_quota;
    /* When it can next get a promise, or 0; and the job that holds its account's promise now. */
    Instant promise_due;
    const Job *promise_holder;
    GPtrArray *unlimited; /* the first few running jobs with no time limit that it waits for */
} Explanation;

/* For a pending job, right after a pass. The result lasts until the next change. */
Explanation sched_explain(Sched *sched, Job *job);

/* For a job that is admitted but not added: the start that it would be planned, or NEVER; and
 * where it would stand, and what would start it now. */
Instant sched_estimate_start(Sched *sched, Job *job, QueueStatus *status, WouldFit *would_fit);

/* The first few running jobs with no time limit that an eligible job waits for. It is empty unless
 * smaller jobs can pass the job, because it needs more than one of those holds. */
GPtrArray *sched_unlimited_obstacles(Sched *sched, Job *job);

/* What the factor of the job's user would be now, had they used `amount` more. */
double sched_factor_after(Sched *sched, const Job *job, double amount);

/* Likewise, if only the fraction `left` of their use counted. */
double sched_factor_if_faded(Sched *sched, const char *account, const char *user, double left);

void explanation_clear(Explanation *explanation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explanation, explanation_clear)

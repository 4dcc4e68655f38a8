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
    const Job *job; /* the running job whose end frees enough, or one that must not be delayed */
    Instant time;   /* that job's latest end, or its planned start */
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

/* The largest request that would start now if it differed in one value; 0 where none would. */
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

/* Explains a pending job, right after a pass. The result is valid until the next change. */
Explanation sched_explain(Sched *sched, Job *job);

/* Returns the start that an admitted job would be planned if it were added, or NEVER. Also fills in
 * the status that it would have, and the smaller requests that would start now. */
Instant sched_estimate_start(Sched *sched, Job *job, QueueStatus *status, WouldFit *would_fit);

/* Returns the first few running jobs with no time limit that an eligible job waits for. The list is
 * empty unless the job needs more than one of them holds, so that smaller jobs can pass it. */
GPtrArray *sched_unlimited_obstacles(Sched *sched, Job *job);

/* Returns the factor that the job's user would have now, if they had used `amount` more. */
double sched_factor_after(Sched *sched, const Job *job, double amount);

/* Returns the factor that the user would have if only the fraction `left` of their use counted. */
double sched_factor_if_faded(Sched *sched, const char *account, const char *user, double left);

void explanation_clear(Explanation *explanation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Explanation, explanation_clear)

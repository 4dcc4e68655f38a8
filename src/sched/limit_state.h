/* limit_state.h - how much each limit has left, from now on. */
#pragma once

#include "policy/policy.h"
#include "sched/timeline.h"

typedef struct {
    Limit limit;
    Timeline base, timeline; /* see timeline.h */

    /* Within a pass. */
    int64_t pass;        /* the last that reset `timeline` */
    int holds;           /* how many BOOKING_HOLDs it has */
    ResourceVector lent; /* what its running jobs have now of reservations, which does not count */
    bool closed;         /* without backfill, an earlier job waits for it */
} LimitState;

typedef struct LimitTable LimitTable;

LimitTable *limit_table_create(const Policy *policy);
void limit_table_destroy(LimitTable *table);

/* The LimitState of each limit that the job is under. The array belongs to the table. */
const GPtrArray *limit_table_find(LimitTable *table, const Job *job);

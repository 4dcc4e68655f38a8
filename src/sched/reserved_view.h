/* reserved_view.h - what a node and a limit offer to one job, where there are reservations.
 *
 * A view is a timeline that is built for one search. A job may have what is free on a node, less
 * what others' reservations have unused, so it never starts on a reservation or runs into one. */
#pragma once

#include "sched/reserved.h"

/* The order makes a holder's job go where it takes least from others. */
typedef enum { FIT_INSIDE, FIT_PARTLY_INSIDE, FIT_OUTSIDE } ReservationFit;

/* A node that could hold the job, and the first start at which it does. */
typedef struct NodeCandidate {
    const Node *node;
    Instant start;
    ResourceVector taken;
    ReservationFit fit;
} NodeCandidate;

/* Fills in a candidate, as timeline_earliest would for starts within `starts`, both ends
 * included. What the job takes outside its reservations must fit `limits`, unless that is NULL. */
void reserved_view_candidate(const Sched *sched, const Job *job, const GPtrArray *limits,
                             Demand demand, Period starts, NodeCandidate *candidate);

/* Builds a timeline of the most that a limit could allow, if no other job used `reservations`. */
void reserved_view_limit(Timeline *timeline, const Sched *sched, const LimitState *limit,
                         const GPtrArray *reservations);

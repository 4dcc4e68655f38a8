/* reserved_view.h - a node and a limit as one job finds them, where there are reservations.
 *
 * A view is a timeline drawn for one search. Of a node, a job may have what is free less what the
 * reservations of others have unused, so it can neither start on a reservation nor run into one. */
#pragma once

#include "sched/reserved.h"

/* Ordered so that a holder's job goes where it takes least from others. */
typedef enum { FIT_INSIDE, FIT_PARTLY_INSIDE, FIT_OUTSIDE } ReservationFit;

/* A node that could hold the job, and the first start at which it does. */
typedef struct NodeCandidate {
    const Node *node;
    Instant start;
    ResourceVector taken;
    ReservationFit place;
} NodeCandidate;

/* Fills in a candidate, as timeline_earliest would for starts within `starts`, both ends
 * included. What the job takes outside its reservations must fit `limits`, unless that is NULL. */
void reserved_view_candidate(const Sched *sched, const Job *job, const GPtrArray *limits,
                             Demand demand, Period starts, NodeCandidate *candidate);

/* Draws the most that a limit could allow, if the job had all of its `reservations` to itself. */
void reserved_view_limit(Timeline *timeline, const Sched *sched, const LimitState *limit,
                         const GPtrArray *reservations);

/* reserved_view.h - a node and a user's caps as one job finds them, where there are reservations.
 *
 * A view is a timeline drawn for one search. Of a node, a job may have what is free less what the
 * berths of others have unused, so it can neither start on a reservation nor run into one. */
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

/* Fills in the offer of a node, as timeline_earliest would for starts within `starts`, both ends
 * included. With `caps`, whatever the job takes outside its berths must fit those. */
void reserved_view_candidate(const Sched *sched, const Job *job, const CapState *caps,
                             Demand demand, Period starts, NodeCandidate *candidate);

/* Draws the caps as if the job had all of its `reservations` to itself: the most that they could
 * be. */
void reserved_view_caps(Timeline *timeline, const Sched *sched, const CapState *caps,
                        const GPtrArray *reservations);

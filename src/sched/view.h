/* view.h - a node and a user's caps as one job finds them, where there are reservations.
 *
 * A view is a timeline drawn for one search. Of a node, a job may have what is free less what the
 * berths of others have unused, so it can neither start on a reservation nor run into one. */
#pragma once

#include "sched/berths.h"

/* Ordered so that a holder's job goes where it takes least from others. */
typedef enum { PLACE_INSIDE, PLACE_PARTLY_INSIDE, PLACE_OUTSIDE } Place;

/* A node that could hold the job, and the first start at which it does. */
typedef struct Offer {
    const Node *node;
    Instant start;
    Load taken;
    Place place;
} Offer;

/* Fills in the offer of a node, as timeline_earliest would for starts within `starts`, both ends
 * included. With `caps`, whatever the job takes outside its berths must fit those. */
void view_offer(const Sched *sched, const Job *job, const Allowance *caps, Demand demand,
                Period starts, Offer *offer);

/* Draws the caps as if the job had all of its `berths` to itself: the most that they could be. */
void view_caps(Timeline *view, const Sched *sched, const Allowance *caps, const GPtrArray *berths);

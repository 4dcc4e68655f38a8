/* reserved.h - the part of each reservation that its holders' jobs leave unused, from now on.
 *
 * A node's own timeline knows nothing of reservations. Beside it, each NodeReservation has a
 * timeline that starts full and is lent to holders' jobs, running or booked, moment by moment and
 * as far as it goes. What is lent does not count against the job's limits; what is not is kept from
 * everyone else (see reserved_view.h). Loans are made afresh in every pass, so a job moves into a
 * reservation when room appears, and out of it when the reservation ends. */
#pragma once

#include "sched/load.h"

/* One reservation on one node. */
typedef struct {
    const Reservation *reservation;
    Period active_period;
    ResourceVector size;
    Timeline unused;
    bool closed; /* within a pass: no later job may pass one that waits for it */
} NodeReservation;

/* Makes a NodeReservation for each node of the reservations that are not over at `sched->now`. */
void reserved_rebuild(Sched *sched);
void reserved_clear(Sched *sched);

/* Fills every reservation, and lends to the running jobs. The limits' timelines must be fresh. */
void reserved_reset(Sched *sched);

/* Lends to a job that takes `load` of a node for a period, and takes all of that back. */
void reserved_use(Sched *sched, const Job *job, unsigned node, Period period, ResourceVector load);
void reserved_release(Sched *sched, const Job *job);

/* For a booked job that starts: the reservations that it starts in, as in base/idset.h. */
char *reserved_note_start(Sched *sched, const Job *job);

bool reserved_serves(const Sched *sched, const NodeReservation *reserved, const Job *job);

/* Those on the nodes of the job's partition that serve it, or else those that do not. */
GPtrArray *reserved_near(const Sched *sched, const Job *job, bool serving);

/* What the job's reservations have unused now, in the terms of a limit. */
ResourceVector reserved_unused(const Sched *sched, const Job *job);

/* Whether that is all that the job needs. */
bool reserved_has_room(const Sched *sched, const Job *job);

/* Closes the job's reservations for the rest of the pass; and opens all again. */
void reserved_close(Sched *sched, const Job *job);
void reserved_reopen(Sched *sched);

/* A reservation of others that holds something before the job would end, maintenance first. */
const Reservation *reserved_obstacle(const Sched *sched, const Job *job);

/* Whether the reservations of others that hold at `time` would leave the job room on empty nodes.
 */
bool reserved_leaves_room(const Sched *sched, const Job *job, Instant time);

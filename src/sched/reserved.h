/* reserved.h - the part of each reservation that its holders' jobs leave unused, from now on.
 *
 * A node's own timeline knows nothing of reservations. Beside it, each NodeReservation has a
 * timeline that starts full. Holders' jobs, running or booked, use as much of it as they can at
 * each moment. What they use does not count against their limits, and what is unused is kept from
 * everyone else (see reserved_view.h). Every pass works this out again, so a job moves into a
 * reservation when part of it comes free, and out of it when the reservation ends. */
#pragma once

#include "sched/load.h"

/* One reservation on one node. */
typedef struct {
    const Reservation *reservation;
    Period period;
    ResourceVector size;
    Timeline unused;
    bool closed; /* within a pass: no later job may pass one that waits for it */
} NodeReservation;

void node_reservation_destroy(void *reserved);

/* What one job uses of one NodeReservation for a period. */
typedef struct {
    const Job *job; /* NULL once it has started, as an array's record stands for the next task */
    const GPtrArray *limits; /* the job's LimitStates */
    NodeReservation *reserved;
    Period period;
    ResourceVector load;
} ReservedUse;

/* Makes a NodeReservation for each node of the reservations that are not over at `sched->now`. */
void reserved_rebuild(Sched *sched);

/* Refills each reservation, and lets the running jobs use it. Reset the limits' timelines first. */
void reserved_reset(Sched *sched);

/* Lets a job that takes `load` of a node for a period use its reservations there. */
void reserved_use(Sched *sched, const Job *job, unsigned node, Period period, ResourceVector load);

/* Undoes every reserved_use of the job. */
void reserved_release(Sched *sched, const Job *job);

/* Notes the start of a booked job, and returns its reservations as an id set (base/idset.h). */
char *reserved_note_start(Sched *sched, const Job *job);

/* Returns the NodeReservations on the job's possible nodes that serve it, or that do not. */
GPtrArray *reserved_near(const Sched *sched, const Job *job, bool serving);

/* Returns what the job's reservations have unused now, as a load on a limit. */
ResourceVector reserved_unused(const Sched *sched, const Job *job);

/* Returns whether the job's reservations now have unused all that it needs. */
bool reserved_fits_inside(const Sched *sched, const Job *job);

/* Closes the job's reservations to later jobs. */
void reserved_close(Sched *sched, const Job *job);

/* Returns a reservation of others that is active before the job would end, or NULL. Maintenance
 * comes first, and then the earliest. */
const Reservation *reserved_obstacle(const Sched *sched, const Job *job);

/* Returns whether the job would fit on empty nodes beside others' reservations at `time`. */
bool reserved_fits_beside(const Sched *sched, const Job *job, Instant time);

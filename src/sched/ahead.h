/* ahead.h - who comes before a waiting job, and why. */
#pragma once

#include "sched/plan.h"

/* Returns whether the last pass made the booking before the job's turn came. */
bool ahead_booked_before(const Sched *sched, const Booking *booking, const Job *job);

/* Adds a JobsAhead, in order, for each association whose jobs compete with `job` and come first. */
void ahead_find(Sched *sched, const Job *job, GArray *ahead);

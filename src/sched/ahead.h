/* ahead.h - who comes before a waiting job, and why. */
#pragma once

#include "sched/plan.h"

/* Whether the last pass made the booking before the job's turn came. */
bool ahead_booked_before(const Sched *sched, const Booking *booking, const Job *job);

/* Adds a JobsAhead for each association with jobs that compete with it and come first, in order. */
void ahead_find(Sched *sched, const Job *job, GArray *ahead);

/* calendar.h - what changes with the date alone: expiry, grants, yearly shares and reservations. */
#pragma once

#include "sched/internal.h"

/* Brings all of that up to `sched->now`, and sets `sched->reviewed` to the time that it holds for.
 */
void sched_update_calendar(Sched *sched);

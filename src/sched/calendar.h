/* calendar.h - what changes with the date alone: expiry, grants, yearly shares and reservations. */
#pragma once

#include "sched/internal.h"

/* Sets the time, and brings up to date all that follows from it. */
void sched_advance(Sched *sched, Instant now);

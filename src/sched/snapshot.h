/* snapshot.h - all that a scheduler goes on from: to restart with, or to run forward. */
#pragma once

#include "sched/sched.h"

typedef struct {
    Instant now;
    Sched *sched;    /* for its rules, and what has been used and paused */
    GPtrArray *jobs; /* those that wait or run, the latter with their allocations */
} SchedSnapshot;

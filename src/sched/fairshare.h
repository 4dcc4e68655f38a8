/* fairshare.h - from usage to factors, by the policy's algorithm. docs/scheduling.md has the
 * formulas. */
#pragma once

#include "sched/shares.h"

/* Fills in every association's derived values. `running` holds the jobs that still accrue. */
void fairshare_update(Shares *shares, const GPtrArray *running, Instant now);

/* periodic.h - what the tracker checks about once a minute. */
#pragma once

#include "daemon/tracker/state.h"

/* Whether periodic_run will read the scheduler's plans or shares, which a pass must renew first. */
bool periodic_needs_pass(const Tracker *tracker);

/* Checks dates, quotas, reservations, waits and the disk, samples the shares, and prunes the store.
 * It sets when it is next due. */
void periodic_run(Tracker *tracker, Duration now);

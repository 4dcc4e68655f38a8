/* gpus.h - polling each GPU in time, crediting its use to its job, and passing its results on.
 *
 * A GPU goes to one job at a time, so all that it does is that job's. It is known by its UUID
 * throughout, since NVML's order and the device files' differ. */
#pragma once

#include "daemon/tracker/state.h"

/* Tells the engine which GPUs to give out last. */
void gpus_set_penalties(Tracker *tracker);

/* Reads each GPU once, and waits a moment for the results. */
void gpus_read_all(Tracker *tracker, const AlertContext *alerts);

/* Takes the new results, and polls the GPUs that are due. Returns when it is next due. */
Duration gpus_review(Tracker *tracker, const AlertContext *alerts, Duration now);

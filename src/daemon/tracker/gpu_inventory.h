/* gpu_inventory.h - which GPUs the machine has, as they go missing and come back.
 *
 * A GPU that was once seen stays in the daemon's machine, so that jobs can wait for it. It leaves
 * when a new GPU takes its place, or when an admin has it forgotten. Whenever the machine changes,
 * the policy in force is resolved again from its text. */
#pragma once

#include "daemon/tracker/state.h"

/* Adds to the daemon's machine, as missing, the GPUs that the last daemon had. */
void inventory_restore(Tracker *tracker);

/* Scans for GPUs that have come back, and may replace the policy. Returns when it is next due. */
Duration inventory_review(Tracker *tracker, Duration now);
void inventory_clear(Tracker *tracker);

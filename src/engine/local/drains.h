/* drains.h - keeping jobs from starting on the node or in a partition. */
#pragma once

#include "engine/engine.h"

/* Drains the node or a partition, or resumes it if the drain has no reason. */
bool local_drain(LocalEngine *local, const Drain *drain, GError **error);

/* Starts no job for a while, after the machine has failed to launch one. Without this, a full disk
 * would fail the whole queue, one job after another. The drain is not stored. */
void drains_back_off(LocalEngine *local, const char *fault, Instant now);

/* Ends a back-off whose time is over, and begins one while the state disk is full. */
void drains_review_back_off(LocalEngine *local, Instant now);

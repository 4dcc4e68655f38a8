/* reservations.h - reservations as the engine holds them. On one server that is as they were
 * decided. On a cluster it is what Slurm confirms, and there are Slurm's own too. */
#pragma once

#include "engine/engine.h"

/* The store's note that has config_reservations. */
#define NOTE_RESERVATIONS "reservations"

/* As store_decisions, and on a cluster as after slurm_merge_reservations. Any thread may call it.
 */
Decisions *engine_read_decisions(Store *store, const Policy *policy, GError **error);

/* Cuts each reservation's period to what Slurm has of it, for a scheduler. Do not store them then.
 */
void engine_drop_unconfirmed(Decisions *decisions, const Policy *policy, Instant now);

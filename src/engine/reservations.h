/* reservations.h - reservations as the engine holds them. On one server that is as they were
 * decided. On a cluster it is what Slurm confirms, and there are Slurm's own too. */
#pragma once

#include "engine/engine.h"

/* The store's note that has config_reservations. */
#define NOTE_RESERVATIONS "reservations"

/* Returns store_decisions, on a cluster with Slurm's reservations. Any thread may call it. */
Decisions *engine_read_decisions(Store *store, const Policy *policy, GError **error);

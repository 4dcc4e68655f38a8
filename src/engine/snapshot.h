/* snapshot.h - the scheduler's state, as the store has it. */
#pragma once

#include "sched/sched.h"
#include "store/store.h"

/* The store's note that has config_reservations. */
#define NOTE_RESERVATIONS "reservations"

/* Returns store_decisions. On a cluster the reservations are as Slurm confirms them, and Slurm's
 * own are added. Any thread may call it. */
Decisions *engine_read_decisions(Store *store, const Policy *policy, GError **error);

/* The present state in a store. The scheduler already has all of it except the jobs. */
typedef struct {
    Decisions *decisions;
    Sched *sched;
    GPtrArray *drains;
    GPtrArray *jobs; /* waiting jobs, and running jobs with their allocations */
} Snapshot;

/* Reads the store, on any thread. Clear the snapshot even after a failure. */
bool engine_read_snapshot(Store *store, const Policy *policy, Snapshot *snapshot, GError **error);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

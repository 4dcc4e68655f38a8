/* snapshot.h - the scheduler's state, as the store has it. */
#pragma once

#include "sched/sched.h"
#include "store/store.h"

/* The present state in a store. The scheduler already has all of it except the jobs. */
typedef struct {
    Decisions *decisions;
    Sched *sched;
    GPtrArray *drains;
    GPtrArray *jobs; /* those that wait or run, the latter with their allocations */
} Snapshot;

/* Reads the store, on any thread. Clear the snapshot even after a failure. */
bool engine_read_snapshot(Store *store, const Policy *policy, Snapshot *snapshot, GError **error);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

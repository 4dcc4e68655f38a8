/* snapshot.h - the scheduler's state, as the store has it. */
#pragma once

#include "sched/sched.h"
#include "store/store.h"

/* What a store says of the present. The scheduler has been told all but the jobs. */
typedef struct {
    Decisions *decisions;
    Sched *sched;
    GPtrArray *drains;
    GPtrArray *jobs; /* those that wait or run, the latter with their allocations */
} Snapshot;

/* It needs no engine, so any thread may call it. Clear the snapshot even after a failure. */
bool engine_read_snapshot(Store *store, const Policy *policy, Snapshot *snapshot, GError **error);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

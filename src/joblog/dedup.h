/* dedup.h - keeping each run once, though overlapping dumps repeat it, perhaps in another state. */
#pragma once

#include "joblog/log.h"

typedef struct {
    Log *log;
    GHashTable *indices; /* from what identifies a run to its index plus 1 */
    GHashTable *arrays;  /* from an array's id and submit time to a GArray of its rows */
} Dedup;

Dedup dedup_create(Log *log);
void dedup_clear(Dedup *dedup);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dedup, dedup_clear)

/* Adds a run to the log. A repeated run keeps its later state. `cluster` may be NULL. */
void dedup_add(Dedup *dedup, const Run *run, const char *cluster, int64_t line);

/* Removes from each range of array tasks those that another row has too. Call it last. */
void dedup_finish(Dedup *dedup);

/* dedup.h - each run once, though dumps that overlap give it twice, at first perhaps as waiting.
 */
#pragma once

#include "joblog/log.h"

typedef struct Dedup Dedup;

Dedup *dedup_create(Log *log);
void dedup_destroy(Dedup *dedup);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dedup, dedup_destroy)

/* Adds a run to the log, or keeps the later news of one that is there. `cluster` may be NULL. */
void dedup_add(Dedup *dedup, const Run *run, const char *cluster, int64_t line);

/* After the last: takes out of each range of array tasks those that another row tells of. */
void dedup_finish(Dedup *dedup);

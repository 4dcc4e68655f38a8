/* repeats.h - each run once, though dumps that overlap give it twice, at first perhaps as waiting.
 */
#pragma once

#include "logs/log.h"

typedef struct Repeats Repeats;

Repeats *repeats_create(Log *log);
void repeats_destroy(Repeats *repeats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repeats, repeats_destroy)

/* Adds a run to the log, or keeps the later news of one that is there. `cluster` may be NULL. */
void repeats_add(Repeats *repeats, const Run *run, const char *cluster, int64_t line);

/* After the last: takes out of each range of array tasks those that another row tells of. */
void repeats_finish(Repeats *repeats);

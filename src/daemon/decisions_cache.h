/* decisions_cache.h - every decision, kept in memory for the commands that only read them. The
 * engine's own copy will not do, since it lacks the requests that affect no job yet. */
#pragma once

#include "daemon/daemon.h"

DecisionsCache *decisions_cache_create(void);
void decisions_cache_destroy(DecisionsCache *cache);

/* Returns what engine_read_decisions would, and reads it again only after a change. The result is
 * borrowed until the next call. Call it when the store has no uncommitted decisions. */
Decisions *decisions_cache_get(DecisionsCache *cache, const Daemon *daemon, GError **error);

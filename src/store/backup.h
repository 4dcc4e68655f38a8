/* backup.h - copying the store while it is in use, and knowing a copy that has been put back.
 *
 * A copy is a store like any other, with two notes: when it was made, and the id to go on from. */
#pragma once

#include "store/store.h"

#include <stdatomic.h>

/* Returns a file without a name that holds the store as of one moment, or -1. It uses a connection
 * of its own, and stops early once another thread sets `*is_cancelled`. Run only one at a time. */
int store_back_up(const char *path, Instant now, const atomic_bool *is_cancelled, GError **error);

/* Returns when the store was copied, if it is a backup that no daemon has used yet, and otherwise
 * 0. The next commit makes it an ordinary store. */
Instant store_claim_backup(Store *store);

/* Removes a copy that a crash left, and skips the job ids that a restored copy never saw. */
void backup_tidy(Store *store, const char *path);

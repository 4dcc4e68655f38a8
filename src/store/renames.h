/* renames.h - giving a new name to all that the store has under an old one.
 *
 * Each function may be repeated without harm. The audit trail and past alerts keep their words. */
#pragma once

#include "policy/policy.h"
#include "store/store.h"

/* Renames in grants, yearly shares and reservations, and in what is noted about an account. */
void store_rename_decisions(Store *store, const Rename *rename);

/* Renames in usage, drains, and the jobs that wait, run or can still be requeued. */
void store_rename_current(Store *store, const Rename *rename, const Policy *policy, Instant now);

/* Renames in the ended runs and share samples with keys from `from`, and below `until`. */
void store_rename_history(Store *store, const Rename *rename, int64_t from, int64_t until);

/* Returns the `from` that covers about `count` rows of each kind below `until`; 0 for all. */
int64_t store_history_batch_start(Store *store, int64_t until, int64_t count);

/* Returns the node of this server's last stored job, or NULL if none has started. */
char *store_last_node(Store *store);

/* mirror.h - the store's part in following a Slurm. Its jobs are the daemon's own runs. */
#pragma once

#include "store/store.h"

#define NOTE_IS_MIRROR "is_mirror"

/* Readies a store for this engine, and commits. If the other one had it, that one's runs become
 * history, as imported ones are, since the new ids may repeat theirs. */
bool store_switch_engine(Store *store, bool to_mirror, GError **error);

/* What else the daemon must remember, by name; NULL if it has not been set. */
char *store_note(Store *store, const char *name);
void store_set_note(Store *store, const char *name, const char *text);

/* 0 if no run has ended. */
Instant store_last_end(Store *store);

/* NULL if there is none. Slurm gives each run of a job a submit time of its own. */
Job *store_find_run(Store *store, int64_t id, Instant submit_time);

/* Marks all but the latest of the runs with that id. */
void store_supersede(Store *store, int64_t id);

void store_drop_usage(Store *store);

/* As store_decisions, with what was used of each quota before Slurm counted as a negative top-up.
 */
Decisions *store_decisions_for_slurm(Store *store, GError **error);

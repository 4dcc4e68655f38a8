/* mirror.h - the store's part in following a Slurm. Its jobs are the daemon's own runs. */
#pragma once

#include "store/notes.h"

#define NOTE_IS_MIRROR "is_mirror"

/* Prepares a store for an engine, and commits. If the other engine used it last, its runs become
 * history, as imported ones are, since the new ids may repeat theirs. */
bool store_switch_engine(Store *store, bool to_mirror, GError **error);

/* Returns when the last run ended, or 0 if none has. */
Instant store_last_end(Store *store);

/* Returns NULL if there is no such run. Slurm gives each run of a job a submit time of its own. */
Job *store_find_run(Store *store, int64_t id, Instant submit_time);

/* Marks all but the latest of the runs with that id as superseded. */
void store_supersede(Store *store, int64_t id);

void store_drop_usage(Store *store);

/* Returns store_decisions, with a negative top-up for each quota's use from before Slurm. */
Decisions *store_decisions_for_slurm(Store *store, GError **error);

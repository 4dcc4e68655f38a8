/* import_dedup.h - whether a run of a log is in the history already.
 *
 * It may have come from a copy that a spreadsheet saved without seconds, or that was read in
 * another zone; or it may be the daemon's own, out of its sacct. */
#pragma once

#include "protocol/requests.h"
#include "store/store.h"

/* What the store files an imported run under. */
char *import_source(const ImportedRun *past);

/* `job` is what the run would be stored as. */
bool import_is_duplicate(Store *store, const ImportedRun *past, const Job *job);

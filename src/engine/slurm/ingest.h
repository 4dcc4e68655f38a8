/* ingest.h - taking in a Poll. */
#pragma once

#include "engine/slurm/state.h"

/* Writes what has changed to the store, rebuilds memory, and tells the observer. */
void mirror_ingest(Mirror *mirror, Poll *poll);

/* restore.h - rebuilding the local engine from the store and the spool. */
#pragma once

#include "engine/engine.h"

/* Discards what is in memory, and reads it again. */
void local_restore(LocalEngine *local);

/* Finds out what became of the running jobs. That changes them, so it is left to the next pass. */
void local_adopt(LocalEngine *local);

/* restore.h - rebuilding the mirror from the store. */
#pragma once

#include "engine/engine.h"

/* Discards what is in memory, and reads it again. Unless `usage` is NULL, it replaces the stored.
 */
void mirror_restore(Mirror *mirror, const GPtrArray *usage);

/* Makes the scheduler's policy from Slurm's setup. Returns the old policy, which the caller
 * destroys after mirror_restore. */
Policy *mirror_renew_policy(Mirror *mirror);

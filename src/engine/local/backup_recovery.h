/* backup_recovery.h - going on from a backup, which knows nothing of what happened after it. */
#pragma once

#include "engine/engine.h"

/* If the store is a backup that has just been put back, ends the runs that left no trace and holds
 * the jobs that wait, since any of them may have run. It comes before adoption, in one commit. */
void backup_recovery_run(LocalEngine *local);

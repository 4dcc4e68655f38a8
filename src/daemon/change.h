/* change.h - changing jobs, for those who may. */
#pragma once

#include "daemon/daemon.h"

Handler handle_change;

/* Cancels the caller's job if it needs an srun or salloc, which has just gone. */
void change_abandon(Daemon *daemon, const Caller *caller, int64_t id);

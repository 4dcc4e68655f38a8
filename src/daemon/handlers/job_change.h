/* job_change.h - changing jobs, for those who may. */
#pragma once

#include "daemon/daemon.h"

MessageHandler handle_change;

/* In its place where Slurm runs the jobs. It can only cancel them. */
AsyncHandler change_in_slurm;

/* Cancels the caller's job if it needs an srun or salloc, which has just gone. */
void change_abandon(Daemon *daemon, const Caller *caller, int64_t id);

/* messages.h - the handlers of the binary messages, which daemon/call.c lists. */
#pragma once

#include "daemon/daemon.h"

MessageHandler handle_submit, handle_change, handle_list, handle_script, handle_drain,
    handle_import, handle_history, handle_dry_run;
ForecastHook prepare_list, prepare_dry_run;

/* Replaces handle_change where Slurm runs the jobs. It can only cancel them. */
AsyncHandler change_in_slurm;

/* Cancels the caller's job if it needs the srun or salloc that has just disconnected. */
void change_abandon(Daemon *daemon, const Caller *caller, int64_t id);

/* Returns the one job or array that a request names, or 0. */
int64_t request_job_id(Cursor body);

/* source.h - the log that a command names, or else the daemon's history. */
#pragma once

#include "cli/commands.h"
#include "logs/log.h"

/* Times that name no zone are read in that of --timezone, the first --policy, the daemon, the usual
 * policy file or this machine: the first that there is. */
Log *source_load(const Form *form, GError **error);

/* On a terminal, after a moment. NULL as the task wipes the line. */
Progress show_progress;

/* log_source.h - the log that a command names, or else the daemon's history. */
#pragma once

#include "cmd/fatia/commands.h"
#include "joblog/log.h"
#include "policy/policy.h"

/* Times that name no zone are read in that of --timezone, the first --policy, the daemon, the usual
 * policy file or this machine: the first that there is. */
Log *source_load(const CommandRequest *command, GError **error);

/* For a replay. The first fails unless some job can be replayed; the second reads the policy, or
 * for a NULL path the default one, and prints its problems. */
bool source_check_arrivals(const Log *log, GError **error);
Policy *source_load_policy(const Log *log, const char *path, GError **error);

/* On a terminal, after a moment. NULL as the task wipes the line. */
Progress show_progress;

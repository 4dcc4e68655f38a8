/* log_source.h - the log that a command names, or else the daemon's history. */
#pragma once

#include "cmd/fatia/commands.h"
#include "joblog/log.h"

/* Reads the log. A time without a zone is read in the first zone that is known, of: --timezone, the
 * first --policy, the daemon, the default policy file, and this machine. */
Log *source_load(const CommandRequest *command, GError **error);

/* Fails unless some job has a submit time and, for a replay, all else that a replay needs. */
bool source_check_jobs(const Log *log, bool for_replay, GError **error);

/* Reads the policy for a replay, and prints its problems. A NULL path gives the default policy. */
Policy *source_load_policy(const Log *log, const char *path, GError **error);

/* Shows progress on a terminal, after half a second. A NULL task erases the line. */
Progress show_progress;

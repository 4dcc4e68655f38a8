/* replay_policy.h - the account that a log gives a run, as replay_read_policy enrols it. */
#pragma once

#include "joblog/log.h"

bool replay_log_has_groups(const Log *log);

/* The result belongs to the log or to `texts`. */
const char *replay_account_in_log(const Log *log, const Run *run, bool has_groups,
                                  GStringChunk *texts);

/* launcher.h - starting the part of the daemon that stays root. */
#pragma once

#include "daemon/state_dir.h"

/* Starts fatia-launcher, found beside this program, for a daemon that will run as `uid`.
 * Returns the socket to it, or -1. */
int launcher_start(const StateDir *state, uid_t uid, bool allow_root_jobs, GError **error);

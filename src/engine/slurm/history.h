/* history.h - reading the runs that have ended. */
#pragma once

#include "engine/slurm/poll.h"

/* Adds the runs that ended from the cursor on, and moves the cursor. It may stop before `now`. */
void poll_read_history(Poll *poll, Instant now, bool is_caught_up);

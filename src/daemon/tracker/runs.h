/* runs.h - following each run from its start to its end, and saving what is measured of it. */
#pragma once

#include "daemon/tracker/state.h"

void tracked_run_destroy(void *run);

/* Begins to follow the jobs that were running when the daemon started. */
void runs_adopt(Tracker *tracker);

/* Raises alerts about the running jobs, saves what is due, and forgets the runs that are over. */
void runs_review(Tracker *tracker, const AlertContext *alerts, Duration now);
void runs_save_all(const Tracker *tracker);

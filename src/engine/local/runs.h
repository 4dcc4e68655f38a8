/* runs.h - launching a run, and what follows from its monitor's reports. */
#pragma once

#include "engine/local/monitors.h"

/* Asks the launcher to start a job whose start is committed. */
void run_launch(LocalEngine *local, const Job *job);

EndHandler run_on_end;
StuckHandler run_on_stuck;

/* foreign_processes.h - the processes on a GPU that belong to no job, and their memory. */
#pragma once

#include "daemon/tracker/state.h"

/* Sets the GPU's `foreign_processes` and `outside_use`, and raises alerts about the processes. */
void foreign_processes_update(Tracker *tracker, const AlertContext *alerts,
                              const GpuResult *result);

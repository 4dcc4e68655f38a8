/* monitor.h - the process that runs one job, and outlives the daemon if it must. */
#pragma once

#include "protocol/launch.h"

/* The whole life of a process forked for the job; false if it could not record the outcome.
 * `folder` and `control` are the job's in the spool. The payload is cleared once it is used. */
bool monitor_run(const Launch *launch, Payload *payload, int folder, int control);

/* show_job.h - one job as "scontrol show job" prints it. */
#pragma once

#include "client/client.h"

/* With the daemon's `status` report, in detail; it may be NULL. */
void show_job(const JobRow *job_row, const json_t *status, bool on_one_line);

/* request.h - from the text of a job's resource options to figures. */
#pragma once

#include "cli/slurm/job_options.h"
#include "model/job.h"

/* Fills in `job->asked`, its nice value, and the inputs in its shape. ERROR_USAGE is for a value
 * that Slurm's option parser would refuse, and other codes for what it refuses later. */
bool request_read(const JobOptions *options, Job *job, GError **error);

/* resource_options.h - from the text of a job's resource options to numbers. */
#pragma once

#include "client/job_options.h"
#include "model/job.h"

/* Fills in the resources, the placement and the nice value. ERROR_USAGE is for a value
 * that Slurm's option parser would refuse, and other codes for what it refuses later. */
bool request_read(const JobOptions *options, bool is_step, JobSpec *spec, GError **error);

/* Reads a whole number of at least 1. Leaves `*count` alone if the option was not given. */
bool request_read_count(const JobOptions *options, JobOption option, int64_t *count,
                        GError **error);

/* Puts Slurm's words for a bad value before the error's own, and returns false. */
bool request_invalid(JobOption option, GError **error);

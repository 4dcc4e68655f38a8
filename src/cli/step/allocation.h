/* allocation.h - getting a job for srun or salloc, and saying why it takes a while. */
#pragma once

#include "cli/slurm/job_options.h"
#include "cli/step/visit.h"

/* How long --immediate is willing to wait; NEVER without it. */
bool allocation_read_patience(const JobOptions *options, Duration *patience, GError **error);

/* Returns once the job runs. `*id` is set as soon as it is accepted. */
Visit *allocation_obtain(const Job *job, const Payload *payload, const JobOptions *options,
                         int64_t *id, GError **error);

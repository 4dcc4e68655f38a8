/* allocation.h - getting a job for srun or salloc, and saying why it takes a while. */
#pragma once

#include "client/job_options.h"
#include "cmd/slurm/step/monitor_client.h"

/* Reads how long --immediate will wait. Without the option that is NEVER. */
bool allocation_read_timeout(const JobOptions *options, Duration *timeout, GError **error);

/* Submits the job, and connects to its monitor once it runs. Sets `*id` as soon as the job is
 * accepted. */
MonitorConnection *allocation_obtain(const JobSpec *spec, const Payload *payload,
                                     const JobOptions *options, int64_t *id, GError **error);

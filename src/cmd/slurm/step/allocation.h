/* allocation.h - getting a job for srun or salloc, and saying why it takes a while. */
#pragma once

#include "client/job_options.h"
#include "cmd/slurm/step/monitor_client.h"

/* How long --immediate is willing to wait; NEVER without it. */
bool allocation_read_timeout(const JobOptions *options, Duration *timeout, GError **error);

/* Returns once the job runs. `*id` is set as soon as it is accepted. */
MonitorConnection *allocation_obtain(const JobSpec *spec, const Payload *payload,
                                     const JobOptions *options, int64_t *id, GError **error);

/* monitor.h - the process that runs one job, and outlives the daemon if it must. */
#pragma once

#include "confine/host.h"

/* The run's folder in the spool, and the two sockets that listen there. */
typedef struct {
    int folder, control, srun;
} SpoolFds;

/* Runs a job, in a process that was forked for it. Returns false if it could not record the
 * outcome. It clears the payload once it is used. Without a payload, the job's first monitor has
 * vanished, and this one only ends what is left. */
bool monitor_run(const HostFeatures *host, Launch *launch, Payload *payload, SpoolFds fds);

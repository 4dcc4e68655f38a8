/* monitor.h - the process that runs one job, and outlives the daemon if it must. */
#pragma once

#include "confine/host.h"

/* The run's folder in the spool, and the two sockets that listen there. */
typedef struct {
    int folder, control, srun;
} SpoolFds;

/* The whole life of a process forked for the job; false if it could not record the outcome.
 * The payload is cleared once it is used. Without one, the job had a monitor that vanished, and
 * this one only ends what is left. */
bool monitor_run(const HostFeatures *host, Launch *launch, Payload *payload, SpoolFds fds);

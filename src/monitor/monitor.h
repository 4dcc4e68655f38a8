/* monitor.h - the process that runs one job, and outlives the daemon if it must. */
#pragma once

#include "confine/means.h"

/* The run's folder in the spool, and the two sockets that listen there. */
typedef struct {
    int folder, control, srun;
} Post;

/* The whole life of a process forked for the job; false if it could not record the outcome.
 * The payload is cleared once it is used. Without one, the job had a monitor that vanished, and
 * this one only ends what is left. */
bool monitor_run(const Means *means, Launch *launch, Payload *payload, Post post);

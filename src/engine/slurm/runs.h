/* runs.h - bringing the store's runs in line with what Slurm shows. */
#pragma once

#include "engine/slurm/state.h"

typedef struct {
    JobNotification notification;
    Job *job;
    Sample totals;
} QueuedNotification;

/* Stores the runs of a Poll, and returns the QueuedNotifications. */
GArray *mirror_store_runs(Mirror *mirror, Poll *poll);

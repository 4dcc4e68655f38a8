/* host.h - what this machine offers for confining jobs, found once by the launcher. */
#pragma once

#include "confine/devices.h"
#include "protocol/launch.h"

typedef struct {
    KernelFeatures features;
    Devices devices;
} HostFeatures;

/* Fills `host`, and exempts from the fence the runs that are already in `spool`. */
void host_features_find(HostFeatures *host, int spool);

/* Replaces the fence, and records the outcome in `host->features`. */
void host_set_fence(HostFeatures *host, const Fence *fence, uid_t daemon);

void host_features_clear(HostFeatures *host);

/* host.h - what this machine offers for confining jobs, found once by the launcher. */
#pragma once

#include "confine/devices.h"
#include "protocol/launch.h"

typedef struct {
    KernelFeatures features;
    Devices devices;
} HostFeatures;

/* The runs that are in `spool` already get their passes through the fence. */
void host_features_find(HostFeatures *host, int spool);

/* The outcome goes to `features`. */
void host_set_fence(HostFeatures *host, const Fence *fence, uid_t daemon);

void host_features_clear(HostFeatures *host);

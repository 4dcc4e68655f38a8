/* means.h - what this machine offers for confining jobs, found once by the launcher. */
#pragma once

#include "confine/devices.h"
#include "protocol/launch.h"

typedef struct {
    Abilities abilities;
    Devices devices;
} Means;

/* The runs that are in `spool` already get their passes through the fence. */
void means_find(Means *means, int spool);

/* The outcome goes to `abilities`. */
void means_set_fence(Means *means, const Fence *fence, uid_t daemon);

void means_clear(Means *means);

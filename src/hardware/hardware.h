/* hardware.h - what this machine has. */
#pragma once

#include "model/machine.h"

#include <stdbool.h>

/* Fills a zeroed `machine` from hwloc and NVML. A machine without NVIDIA's driver has no GPUs.
 * If the driver is there but fails or hangs, the result is false and `machine` is still usable,
 * with the GPUs that did answer. */
bool hardware_detect(Machine *machine, GError **error);

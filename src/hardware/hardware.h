/* hardware.h - what this machine has. */
#pragma once

#include "model/machine.h"

/* Fills a zeroed `machine` from hwloc and NVML. A machine without NVIDIA's driver has no GPUs.
 * If the driver is there but fails or hangs, the result is false and `machine` is still usable,
 * with the GPUs that did answer. */
bool hardware_detect(Machine *machine, GError **error);

/* Adds the GPUs that answer to a machine that has only its CPUs. It restarts NVML unless a call is
 * under way, and may take many seconds. ERROR_DENIED means that this user may not ask. */
bool hardware_detect_gpus(Machine *machine, GError **error);

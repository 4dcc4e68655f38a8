/* nvml.h - NVIDIA's management library, loaded at run time if it is installed. */
#pragma once

#include "model/machine.h"

#include <stdbool.h>

/* Adds to `machine` each GPU that answers, with all but its type. Fails if one does
 * not, or if the driver is broken or hangs. Without a driver it adds none, and succeeds. */
bool nvml_list_gpus(Machine *machine, GError **error);

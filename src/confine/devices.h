/* devices.h - who may open which GPU, decided by BPF programs on cgroups.
 *
 * Each job's cgroup has a filter that admits only its own GPUs. The fence is a second program, on
 * the root cgroup, that admits only the exempt users and the exempt cgroups.
 * Sets of GPUs are as in protocol/launch.h.
 *
 * Tests supply stand-in device files in the folder that FATIA_TEST_DEVICES names. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum { GPU_MINORS = 254 }; /* above are nvidia-modeset and nvidiactl, which everybody needs */

typedef struct {
    dev_t numbers[GPU_MINORS]; /* of /dev/nvidiaN; 0 where there is no such file */
    int exemptions;            /* a BPF map, or -1 */
    int no_gpus;               /* the filter of every job without one, loaded once; or -1 */
    int fence;                 /* The fence is in force while this is open. */
} Devices;

/* Fills `devices`, and returns the GPUs that have a device file. */
char *devices_find(Devices *devices);

bool devices_filter(const Devices *devices, const char *cgroup, const char *gpus, GError **error);

/* Replaces the fence. NULL for `gpus` removes it. `exempt` holds uid_t. */
bool devices_fence(Devices *devices, const char *gpus, const GArray *exempt, GError **error);

/* Sets whether a cgroup is exempt from this fence and from later ones. */
void devices_set_exemption(const Devices *devices, const char *cgroup, bool is_exempt);

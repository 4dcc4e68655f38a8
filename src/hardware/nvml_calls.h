/* nvml_calls.h - the functions of NVML that Fatia calls. Nothing outside this room includes this.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    NVML_SUCCESS = 0,
    NVML_FORBIDDEN = 4,
    NVML_TOO_SMALL = 7,
    NVML_NO_DRIVER = 9,
    NVML_GPU_LOST = 15,
    NVML_MISMATCH = 18,
};

enum { NVML_TEXT_SIZE = 96 };

typedef struct {
    unsigned gpu, memory; /* percent of the time */
} NvmlUtilisation;

typedef struct {
    uint64_t total, free, used; /* the last includes what the driver reserves */
} NvmlMemory;

typedef struct {
    unsigned version;
    uint64_t total, reserved, free, used;
} NvmlMemory2;

#define NVML_MEMORY_2_VERSION (sizeof(NvmlMemory2) | 2U << 24)

/* As the _v2 call has it: early 535 drivers changed the size of _v3's. */
typedef struct {
    unsigned pid;
    uint64_t memory;
    unsigned gpu_instance, compute_instance;
} NvmlProcess;

typedef struct {
    int (*init)(void);
    int (*shutdown)(void);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*name)(void *device, char *text, unsigned size);

    /* An older driver may lack these. */
    int (*minor)(void *device, unsigned *minor);
    int (*affinity)(void *device, unsigned words, unsigned long *cpus);
    int (*utilisation)(void *device, NvmlUtilisation *rates);
    int (*memory)(void *device, NvmlMemory *memory);
    int (*memory_2)(void *device, NvmlMemory2 *memory);
    int (*energy)(void *device, uint64_t *millijoules);
    int (*processes)(void *device, unsigned *count, NvmlProcess *rows);
} Nvml;

/* False, without an error, if the library is not installed. */
bool nvml_load(Nvml *nvml, GError **error);

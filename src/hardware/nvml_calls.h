/* nvml_calls.h - the functions of NVML that Fatia calls. Only this module includes it. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    NVML_SUCCESS = 0,
    NVML_UNSUPPORTED = 3,
    NVML_FORBIDDEN = 4,
    NVML_TOO_SMALL = 7,
    NVML_NO_DRIVER = 9,
    NVML_TIMEOUT = 10,
    NVML_NO_FUNCTION = 13,
    NVML_GPU_LOST = 15,
    NVML_RESET_REQUIRED = 16,
    NVML_MISMATCH = 18,
};

enum { NVML_EVENT_XID = 0x8, NVML_FIELD_RECOVERY_ACTION = 230 };

enum { NVML_TEXT_SIZE = 96 };

typedef struct {
    unsigned gpu, memory; /* percent of the time */
} NvmlUtilisation;

typedef struct {
    uint64_t total, free, used; /* `used` includes what the driver reserves */
} NvmlMemory;

typedef struct {
    unsigned version;
    uint64_t total, reserved, free, used;
} NvmlMemory2;

#define NVML_MEMORY_2_VERSION (sizeof(NvmlMemory2) | 2U << 24)

/* This is the layout of the _v2 call, since early 535 drivers changed the size of _v3's. */
typedef struct {
    unsigned pid;
    uint64_t memory;
    unsigned gpu_instance, compute_instance;
} NvmlProcess;

#define NVML_NOT_AVAILABLE UINT64_MAX

typedef struct {
    void *device;
    uint64_t type, data;
    unsigned gpu_instance, compute_instance;
} NvmlEvent;

typedef struct {
    unsigned id, scope;
    int64_t timestamp, latency;
    int type, result;
    union {
        unsigned number;
        uint64_t wide;
    } value;
} NvmlField;

typedef int NvmlListProcesses(void *device, unsigned *count, NvmlProcess *rows);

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
    NvmlListProcesses *processes, *graphics_processes;
    int (*mig_mode)(void *device, unsigned *current, unsigned *pending);
    int (*fields)(void *device, int count, NvmlField *fields);
    int (*remapped_rows)(void *device, unsigned *corrected, unsigned *uncorrected,
                         unsigned *is_pending, unsigned *has_failed);
    int (*create_events)(void **set);
    int (*register_events)(void *device, uint64_t types, void *set);
    int (*wait_for_event)(void *set, NvmlEvent *event, unsigned milliseconds);
    int (*free_events)(void *set);
} Nvml;

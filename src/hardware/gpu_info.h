/* gpu_info.h - asking NVML what a GPU is doing. Any call may hang for ever, so make it on a thread
 * that nothing waits for. */
#pragma once

#include "model/resource_use.h"

#include <sys/types.h>

typedef enum {
    GPU_INFO_UNKNOWN, /* NVML is being started again */
    GPU_INFO_OK,
    GPU_INFO_FORBIDDEN, /* this user may not open the device */
    GPU_INFO_ERROR,     /* It may be temporary. */
    GPU_INFO_LOST,
    GPU_INFO_NEEDS_RESET,
} GpuInfoStatus;

typedef struct {
    pid_t pid;
    double memory; /* 0 if it is not known */
    bool is_graphics;
} GpuProcess;

typedef struct {
    GpuSample sample;
    GpuInfoStatus status;
    char *fault; /* a clause that says what is wrong with the GPU, or NULL */
    bool is_mig;
    GArray *processes; /* GpuProcess */
    GArray *xids;      /* unsigned; those since the last reading */
} GpuInfo;

/* Reads the state of the GPU with that UUID. `index` is where to look for it first. */
GpuInfo gpu_info_read(const char *uuid, unsigned index);
void gpu_info_clear(GpuInfo *info);

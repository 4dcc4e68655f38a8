/* resource_use.h - what a run has really used. In every double here, NAN means "not measured". */
#pragma once

#include "base/duration.h"
#include "base/record.h"

#include <math.h>

#define UNCOUNTED INT64_C(-1)

/* One measurement that a monitor takes of its job. The counters begin at the job's start. */
typedef struct {
    Duration elapsed; /* 0: there is no sample */
    int64_t monitor;  /* the pid that all the job's processes descend from */
    Duration cpu_time;
    int64_t memory, peak_memory;
    int64_t read, written; /* bytes of storage; UNCOUNTED if the kernel keeps no count */
    /* Only in a run's totals: the bytes that it left in /dev/shm, and all of its owner's there. */
    int64_t shm_left, shm_of_owner;
} Sample;

/* A run's totals. */
typedef struct {
    double seconds; /* of the run that they cover */
    double cpu_seconds;
    double peak_memory, read, written;
    double gpu_seconds, gpu_busy_seconds; /* over the time for which utilisation is known */
    double gpu_memory;                    /* the highest peak of one GPU */
    double joules;
} ResourceUse;

#define USE_UNKNOWN ((ResourceUse){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN})

/* One measurement of a GPU. */
typedef struct {
    double utilisation; /* from 0 to 1 */
    double memory, total_memory;
    double joules; /* since the driver was loaded */
} GpuSample;

#define GPU_SAMPLE_UNKNOWN ((GpuSample){NAN, NAN, NAN, NAN})

/* A run's totals on one of its GPUs. */
typedef struct {
    char *uuid;
    int64_t index; /* NVML's, at the time */
    double seconds, busy_seconds;
    double peak_memory;
    double joules, metered_seconds;
    double counter, counted_at; /* the last energy reading, and how far into the run it was */
} GpuUse;

extern const Field sample_fields[], use_fields[], gpu_use_fields[];

void use_add_sample(ResourceUse *use, const Sample *sample);

GpuUse *gpu_use_create(const char *uuid, int64_t index);
RECORD_DEFINE_DESTROY(GpuUse, gpu_use_destroy, gpu_use_fields)

double gpu_use_utilisation(const GpuUse *gpu);

/* Returns the energy that the GPU used; NAN if too much of the run was not metered. */
double gpu_use_joules(const GpuUse *gpu, Duration elapsed);

static inline double seconds_of(Duration duration)
{
    return (double)duration / SECOND;
}

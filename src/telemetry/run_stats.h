/* run_stats.h - the measurements of one run: its totals, its time series and its current activity.
 *
 * Times count from the run's start. This code reads no clock and no file. */
#pragma once

#include "model/job.h"
#include "telemetry/time_series.h"

/* What one of the run's GPUs is doing. */
typedef struct {
    GpuSample sample;
    double watts;
    Duration seen_at; /* negative before the first sample */
    /* Since this time, the mean utilisation has been under the policy's threshold. */
    Duration idle_since;
    double idle_busy_seconds; /* since `idle_since` */
} GpuActivity;

typedef struct {
    int64_t key, id;
    Instant start_time;
    bool is_interactive;
    Duration ended_at; /* 0 while it runs */

    ResourceUse use;
    GPtrArray *gpus;        /* GpuUse */
    GPtrArray *time_series; /* TimeSeries */

    Sample sample;
    double latest[FIRST_GPU_MEASURE];
    GpuActivity *activity; /* one for each GPU */
    Duration last_active;  /* when it last did some work, or may have */
} RunStats;

/* Takes the NVML indices of the job's GPUs from `node`. */
RunStats *run_stats_create(const Job *job, const Machine *node);
void run_stats_destroy(RunStats *stats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunStats, run_stats_destroy)

/* Continues from the stored `use`, after a period without samples. */
void run_stats_resume(RunStats *stats, Duration elapsed);

void run_stats_add_sample(RunStats *stats, const Sample *sample);

/* A GPU's first sample only sets its energy counter. A sample after the end completes its use. */
void run_stats_add_gpu_sample(RunStats *stats, guint gpu, const GpuSample *sample, Duration elapsed,
                              double idle_below);

/* If `totals` is NULL, as for a lost run, only the time series and the GPUs' use are kept. */
void run_stats_end(RunStats *stats, const Sample *totals, Duration elapsed);

/* Returns the GPU's index in `stats->gpus`, or -1. */
int run_stats_find_gpu(const RunStats *stats, const char *uuid);

/* Returns for how long the run is known to have done nothing, on its CPUs and on its GPUs. */
Duration run_stats_quiet_time(const RunStats *stats);

static inline Duration run_stats_idle_time(const RunStats *stats, guint gpu)
{
    return MAX(stats->activity[gpu].seen_at - stats->activity[gpu].idle_since, 0);
}

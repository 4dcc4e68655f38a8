/* run_stats.h - all that has been seen of one run: its totals, its traces, and how it is doing now.
 *
 * Times are from the run's start. It reads no clock and no file. */
#pragma once

#include "model/job.h"
#include "telemetry/time_series.h"

/* What one of the run's GPUs is doing. */
typedef struct {
    GpuSample sample;
    double watts;
    Duration seen_at; /* negative before the first look */
    /* Its mean utilisation has been under the policy's mark since then, and it was busy so long. */
    Duration idle_since;
    double idle_busy_seconds;
} GpuActivity;

typedef struct {
    int64_t key, id;
    Instant start_time;
    bool is_interactive;
    Duration ended_at; /* 0 while it runs */

    ResourceUse use;
    GPtrArray *gpus;        /* GpuUse */
    GPtrArray *time_series; /* Trace */

    Sample sample;
    double latest[FIRST_GPU_MEASURE];
    GpuActivity *activity; /* one for each GPU */
    Duration last_active;  /* when it last did some work, or may have */
} RunStats;

/* The node gives the GPUs their indices. */
RunStats *run_stats_create(const Job *job, const Machine *node);
void run_stats_destroy(RunStats *stats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunStats, run_stats_destroy)

/* Goes on from the `use` that was stored, after a time in which nobody watched. */
void run_stats_resume(RunStats *stats, Duration elapsed);

void run_stats_add_sample(RunStats *stats, const Sample *sample);

/* A GPU's first reading only sets its energy counter, and one after the end settles it. */
void run_stats_add_gpu_sample(RunStats *stats, guint gpu, const GpuSample *sample, Duration elapsed,
                              double idle_below);

/* Without `totals`, as for a lost run, only its traces and its GPUs' figures stand. */
void run_stats_end(RunStats *stats, const Sample *totals, Duration elapsed);

/* The GPU's place among the run's; -1 if it is not one of them. */
int run_stats_find_gpu(const RunStats *stats, const char *uuid);

/* How long it has been known to do nothing, on any of its GPUs either. */
Duration run_stats_quiet_time(const RunStats *stats);

static inline Duration run_stats_idle_time(const RunStats *stats, guint gpu)
{
    return MAX(stats->activity[gpu].seen_at - stats->activity[gpu].idle_since, 0);
}

/* vigil.h - all that has been seen of one run: its totals, its traces, and how it is doing now.
 *
 * Times are from the run's start. It reads no clock and no file. */
#pragma once

#include "model/job.h"
#include "model/trace.h"

/* What one of the run's GPUs is doing. */
typedef struct {
    GpuReading reading;
    double watts;
    Duration seen_at; /* negative before the first look */
    /* Its mean utilisation has been under the policy's mark since then, and it was busy so long. */
    Duration idle_since;
    double idle_busy_seconds;
} GpuPulse;

typedef struct {
    int64_t key, id;
    Instant start_time;
    bool is_interactive;
    Duration ended_at; /* 0 while it runs */

    Use use;
    GPtrArray *gpus;   /* GpuUse */
    GPtrArray *traces; /* Trace */

    Reading reading;
    double latest[FIRST_GPU_MEASURE];
    GpuPulse *pulses;    /* one for each GPU */
    Duration stirred_at; /* when it last did some work, or may have */
} Vigil;

/* The node gives the GPUs their indices. */
Vigil *vigil_create(const Job *job, const Machine *node);
void vigil_destroy(Vigil *vigil);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vigil, vigil_destroy)

/* Goes on from the `use` that was stored, after a time in which nobody watched. */
void vigil_resume(Vigil *vigil, Duration elapsed);

void vigil_take_reading(Vigil *vigil, const Reading *reading);

/* A GPU's first reading only sets its energy counter, and one after the end settles it. */
void vigil_take_gpu(Vigil *vigil, guint gpu, const GpuReading *reading, Duration elapsed,
                    double idle_below);

/* Without `totals`, as for a lost run, only its traces and its GPUs' figures stand. */
void vigil_end(Vigil *vigil, const Reading *totals, Duration elapsed);

/* The GPU's place among the run's; -1 if it is not one of them. */
int vigil_find_gpu(const Vigil *vigil, const char *uuid);

/* How long it has been known to do nothing, on any of its GPUs either. */
Duration vigil_quiet_time(const Vigil *vigil);

static inline Duration vigil_idle_time(const Vigil *vigil, guint gpu)
{
    return MAX(vigil->pulses[gpu].seen_at - vigil->pulses[gpu].idle_since, 0);
}

/* state.h - what the tracker knows of the runs and the GPUs, and how its files find that. Nothing
 * outside the tracker includes it.
 *
 * A GPU's index is its position in the daemon's machine, which is not always NVML's index. */
#pragma once

#include "alerts/rules.h"
#include "daemon/tracker/gpu_poller.h"
#include "daemon/tracker/tracker.h"
#include "store/gpus.h"

/* A run that is going on, or that has ended and awaits the last samples of its GPUs. Times are by
 * clock_uptime, so that setting the date distorts nothing. */
typedef struct {
    RunStats *stats;
    Duration began;
    Duration use_saved, series_saved;
    GpuSet owed; /* the GPUs whose sample it awaits, for its start or its end */
    Duration owed_since;
    bool is_adopted;
} TrackedRun;

typedef struct {
    GpuCause cause;
    char *reason;
} GpuFault;

/* What is known of one of the machine's GPUs. */
typedef struct {
    GpuState state;
    Duration read_at, due;
    double outside_use; /* the bytes that processes outside the queue hold */

    bool is_checked;       /* Until it is checked, the stored cause stays. */
    GpuFault condition;    /* what its results show now */
    GpuFault incident;     /* what has happened to it, until that is stored */
    GpuCause alerted;      /* the last condition that was alerted while another cause withheld it */
    int errors, successes; /* in a row */
    bool is_forbidden;

    Duration first_timeout; /* of the Xids that gpu_health.c counts */
    int timeouts;

    Duration failed_at; /* when its last job failed quickly; 0 if that one worked */
    bool is_suspect;    /* It gets no job until a job like the failed ones works or fails. */
    char *failed_user;  /* whose jobs it was last withheld for, until a job works on it */
    bool is_proven;     /* That user's next job worked on another GPU. */
    bool is_cleared;    /* That user's jobs have since failed on another GPU too. */
} TrackedGpu;

#define TRACKED_GPU_INIT ((TrackedGpu){.state = {GPU_SAMPLE_UNKNOWN, NAN}})

typedef struct GpuScan GpuScan;

struct Tracker {
    Daemon *daemon;
    GpuPoller *poller;
    GHashTable *runs; /* by the run's key */
    TrackedGpu gpus[MAX_GPUS];
    GPtrArray *job_ends; /* see job_failures.c */
    GpuScan *scan;       /* that is under way; see gpu_inventory.c */
    Duration scan_due;
    bool needs_scan;
    char **to_forget; /* UUIDs */
    bool needs_review;
    bool has_changed_gpus; /* The engine must read the withholdings again. */
    bool is_periodic_due;  /* set by tracker_prepare */
    Duration due, periodic_due, underuse_due;
};

static inline const Machine *tracker_node(const Tracker *tracker)
{
    return &((const Node *)tracker->daemon->policy->nodes.all->pdata[0])->machine;
}

/* Returns NULL if the daemon's machine has no such GPU. */
TrackedGpu *tracker_find_gpu(Tracker *tracker, const char *uuid);

/* Returns the run that has the GPU now, or NULL. */
const TrackedRun *tracker_find_holder(const Tracker *tracker, const char *uuid);

/* Returns the job's present run, or NULL if that is not tracked. */
TrackedRun *tracker_find_run(const Tracker *tracker, const Job *job);

/* Returns the job of a run, or NULL if the run has ended. */
const Job *tracked_run_job(const Tracker *tracker, const TrackedRun *run);

void tracked_gpu_clear(TrackedGpu *tracked);

/* Records an incident, unless a longer one waits to be stored. Takes ownership of `reason`. */
void tracked_gpu_add_incident(TrackedGpu *tracked, GpuCause cause, char *reason);

/* Takes ownership of `reason`. */
void gpu_fault_set(GpuFault *fault, GpuCause cause, char *reason);

/* internal.h - what the files of the tracker share. Nothing outside it includes this. */
#pragma once

#include "alerts/rules.h"
#include "daemon/tracker/gpu_poller.h"
#include "daemon/tracker/tracker.h"
#include "store/gpus.h"
#include "store/metrics.h"

/* A run that is going on, or has ended and awaits its GPUs' last readings. Times are by
 * clock_uptime, so that setting the date distorts nothing. */
typedef struct {
    RunStats *stats;
    Duration began;
    Duration use_saved, series_saved;
    GpuSet owed; /* the cards whose reading it awaits, for its start or its end */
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

    bool is_judged;      /* until then, the stored cause stands */
    GpuFault condition;  /* what its answers show now */
    GpuFault incident;   /* what has happened to it, until that is stored */
    GpuCause told;       /* the condition that was told of while another cause withheld it */
    int errors, answers; /* in a row */
    bool is_forbidden;

    Duration first_timeout; /* see xids.c */
    int timeouts;

    Duration failed_at; /* when its last job failed quickly; 0 if that one worked */
    bool is_suspect;    /* it gets no job until the like of those that failed works or fails too */
    char *failed_user;  /* whose jobs it was last withheld for, until a job works on it */
    bool is_proven;     /* the next of those jobs worked on another GPU */
    bool is_cleared;    /* those jobs have since failed on another GPU too */
} TrackedGpu;

typedef struct GpuScan GpuScan;

struct Tracker {
    Daemon *daemon;
    GpuPoller *poller;
    GHashTable *runs; /* by the run's key */
    TrackedGpu known[MAX_GPUS];
    GQueue results; /* see job_failures.c */
    GpuScan *scan;  /* that is under way; see gpu_inventory.c */
    Duration scan_due;
    bool needs_scan;
    char **to_forget; /* UUIDs */
    bool has_news;
    bool has_changed_gpus; /* the engine has not read the withholdings since */
    bool is_periodic_due;  /* set by tracker_prepare */
    Duration due, periodic_due, underuse_due;
};

static inline const Machine *tracker_node(const Tracker *tracker)
{
    return &((const Node *)tracker->daemon->policy->nodes.all->pdata[0])->machine;
}

/* runs.c */

GHashTable *runs_create(void);

/* Begins to follow the jobs that were running when the daemon started. */
void runs_adopt(Tracker *tracker);

/* Raises alerts about the running jobs, saves what is due, and forgets the runs that are over. */
void runs_review(Tracker *tracker, const AlertContext *alerts, Duration now);
void runs_save_all(const Tracker *tracker);

/* NULL once it has ended. */
const Job *tracked_run_job(const Tracker *tracker, const TrackedRun *run);

/* gpus.c */

/* The detected GPUs that a run has. */
GpuSet gpus_of(const Tracker *tracker, const RunStats *stats);

/* NULL unless the machine has that GPU. */
TrackedGpu *tracker_find_gpu(Tracker *tracker, const char *uuid);

/* The run that has the GPU; or NULL. */
const TrackedRun *gpus_find_holder(const Tracker *tracker, const char *uuid);

void tracked_gpu_init(TrackedGpu *card);
void tracked_gpu_clear(TrackedGpu *card);

/* Tells the engine which GPUs to give out last. */
void gpus_set_penalties(Tracker *tracker);

/* Reads each GPU once, and waits a moment for the answers. */
void gpus_read_all(Tracker *tracker, const AlertContext *alerts);

/* Takes the answers, and asks what is due. Returns when more is. */
Duration gpus_review(Tracker *tracker, const AlertContext *alerts, Duration now);

/* gpu_health.c */

/* Takes over `reason`. */
void gpu_fault_set(GpuFault *fault, GpuCause cause, char *reason);

/* Notes an incident, unless one that lasts longer is waiting to be stored. Takes over `reason`. */
void health_note_incident(TrackedGpu *card, GpuCause cause, char *reason);

/* The card has that answer's state and outside_use already. */
void health_take_answer(const Tracker *tracker, TrackedGpu *card, const Gpu *gpu,
                        const GpuInfo *info);
void health_take_silence(TrackedGpu *card, const Gpu *gpu, Duration silence);

/* Whether more answers are needed to withhold the GPU or to give it back. */
bool health_is_in_doubt(const TrackedGpu *card);

/* Withholds GPUs and gives them back, in the open transaction. */
void health_review(Tracker *tracker, const AlertContext *alerts);

/* gpu_merge.c */

/* Returns the machine that was `found`, and in it the `known` GPUs that were not found. */
Machine machine_merge_gpus(const Machine *found, const Machine *known);
Machine machine_copy_without_gpus(const Machine *machine);
void machine_add_gpu(Machine *machine, const Gpu *gpu);

/* gpu_inventory.c */

/* Adds to the daemon's machine, as missing, the GPUs that the last daemon had. */
void inventory_restore(Tracker *tracker);

/* Looks for GPUs that have come back. It may replace the daemon's policy. Returns when it is next
 * due. */
Duration inventory_review(Tracker *tracker, Duration now);
void inventory_clear(Tracker *tracker);

/* job_failures.c */

void job_failures_note(Tracker *tracker, const Job *ended);
double job_failures_penalty(const TrackedGpu *card, Duration now);

/* Notes an incident for a GPU that fails jobs. */
void job_failures_review(Tracker *tracker, const AlertContext *alerts,
                         const GPtrArray *withholdings);
void job_failures_forget(Tracker *tracker, const char *uuid);
void job_failures_clear(Tracker *tracker);

/* foreign_processes.c */

/* Sets the card's outsiders and outside_use, and tells of them. */
void foreign_processes_update(Tracker *tracker, const AlertContext *alerts,
                              const GpuResult *answer);

/* xids.c */

void xids_take_answer(Tracker *tracker, const AlertContext *alerts, const GpuResult *answer);

/* periodic.c */

/* Whether periodic_run will read the scheduler's plans or shares, which a pass must renew first. */
bool periodic_needs_pass(const Tracker *tracker);

/* Checks dates, quotas, reservations, waits and the disk, samples the shares, and thins the store.
 * It sets when it is next due. */
void periodic_run(Tracker *tracker, Duration now);

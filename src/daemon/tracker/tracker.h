/* tracker.h - following the running jobs, the GPUs and the dates, and raising their alerts. */
#pragma once

#include "alerts/alert.h"
#include "daemon/daemon.h"
#include "model/gpus.h"
#include "telemetry/run_stats.h"

Tracker *tracker_create(Daemon *daemon);

/* Takes the engine's notifications. Its context is the Daemon. */
Observer tracker_observe;

/* Finds out which GPUs may be given out. Call it before the first commit, once the daemon is
 * complete. It may replace the daemon's policy, and so may tracker_turn. */
void tracker_begin(Tracker *tracker);

/* Writes what it has measured to the store. */
void tracker_destroy(Tracker *tracker);

/* Asks the engine for a pass if the next tracker_turn will read its plans. */
void tracker_prepare(Tracker *tracker);

/* Takes in what has come, and does what is due. It may rebuild the engine from the store, so call
 * it right after a commit. */
void tracker_turn(Tracker *tracker);

/* Makes every check due, after a new policy or a decision. */
void tracker_invalidate(Tracker *tracker);

/* Returns the statistics of a job that has started, from memory or from the store. They are lent
 * until the next turn, or until `*stored` is freed. */
const RunStats *tracker_run_stats(const Tracker *tracker, const Job *job, RunStats **stored,
                                  GError **error);

/* Reads the totals of a job, from memory or from the store. */
bool tracker_use(const Tracker *tracker, const Job *job, ResourceUse *use, GError **error);

/* What is known of a GPU, whoever has it. */
typedef struct {
    GpuSample sample;
    double watts;
    bool is_silent;
    GPtrArray *foreign_processes; /* see alerts/rules.h; may be NULL */
} GpuState;

GpuState tracker_gpu(const Tracker *tracker, const char *uuid);

/* Gives a withheld GPU back, in the open transaction. A missing GPU is forgotten in the next turn
 * instead. Fails while the GPU has a fault that would withhold it again. */
bool tracker_resume_gpu(Tracker *tracker, const Gpu *gpu, GError **error);

/* Adds the HealthChecks about the node's GPUs. */
void tracker_check_gpus(Tracker *tracker, GPtrArray *checks);

/* Returns a context for raising alerts now. The caller clears it. */
AlertContext daemon_alert_context(const Daemon *daemon);

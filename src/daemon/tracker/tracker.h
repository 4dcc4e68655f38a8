/* tracker.h - following the running jobs, the GPUs and the calendar, and raising what alerts they
 * call for. */
#pragma once

#include "alerts/alert.h"
#include "alerts/outbox.h"
#include "daemon/daemon.h"
#include "model/gpus.h"
#include "telemetry/run_stats.h"

/* The observer's context is the daemon. */
Tracker *tracker_create(Daemon *daemon, uv_loop_t *loop);
Observer tracker_observe;

/* Finds out which GPUs may be given out. Call it before the engine first settles, once the daemon
 * is complete. It may replace the daemon's policy, and so may tracker_turn. */
void tracker_begin(Tracker *tracker);

/* Saves what it has seen. The engine must be settled. */
void tracker_destroy(Tracker *tracker);

/* Takes in what has come, and does what is due. It commits, so the engine must be settled; and it
 * may leave the engine to be settled again. */
void tracker_turn(Tracker *tracker);

/* After a new policy or a decision. */
void tracker_invalidate(Tracker *tracker);

/* Of a job that has started, from memory or else from the store. The first is lent until the next
 * turn, or until `*stored` is freed. */
const RunStats *tracker_run_stats(const Tracker *tracker, const Job *job, RunStats **stored,
                                  GError **error);
bool tracker_use(const Tracker *tracker, const Job *job, ResourceUse *use, GError **error);

/* What is known of a GPU, whoever has it. */
typedef struct {
    GpuSample sample;
    double watts;
    bool is_silent;
    GPtrArray *foreign_processes; /* see alerts/rules.h; may be NULL */
} GpuState;

GpuState tracker_gpu(const Tracker *tracker, const char *uuid);

/* Ends a GPU's withholding, in the open transaction; one that is missing is forgotten in the next
 * turn instead. Fails while it has a fault that would withhold it again. */
bool tracker_resume_gpu(Tracker *tracker, const Gpu *gpu, GError **error);

/* Adds the HealthChecks about the node's GPUs. */
void tracker_check_gpus(Tracker *tracker, GPtrArray *checks);

const Outbox *tracker_outbox(const Tracker *tracker);

/* For raising alerts now. */
AlertContext daemon_alert_context(const Daemon *daemon);

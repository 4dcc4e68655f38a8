/* queries.h - what only the mirror can say or do.
 *
 * Each query accepts a NULL mirror, and then answers for one server: nothing is stale, hidden or
 * on its way. */
#pragma once

#include "engine/engine.h"
#include "model/health_check.h"
#include "policy/privacy.h"

typedef struct {
    Instant as_of; /* 0: it has never known anything */
    char *cause;   /* NULL while all that it says is fresh */
} Staleness;

const Staleness *mirror_staleness(const Mirror *mirror);

/* Returns what is hidden from a user, or NULL if nothing is. The caller releases it. */
Viewer *mirror_viewer(const Mirror *mirror, const char *user, uid_t uid);

/* Whether a question that was asked at `since`, by clock_uptime, should wait: the mirror has not
 * seen that job, or any job, but is polling for it. `id` may be 0. */
bool mirror_is_fetching(Mirror *mirror, int64_t id, Duration since);

/* Whether decisions are on their way to Slurm. It is false if Slurm cannot be reached. */
bool mirror_is_syncing(const Mirror *mirror);

/* Fails if Slurm could not hold the GPUs among a reservation's parts. */
bool mirror_check_reserved_gpus(const Mirror *mirror, const Reservation *reservation,
                                GError **error);

/* Adds the mirror's HealthChecks. */
void mirror_check_health(const Mirror *mirror, GPtrArray *checks);

/* The first `count` jobs were cancelled. `failure` is NULL if that is all of them. */
typedef void CancelCallback(void *context, guint count, const GError *failure);

/* Starts scancel. Unless that fails, `on_done` is called later, at the latest in engine_destroy.
 * What it writes to the store is part of the next commit. */
bool mirror_cancel(Mirror *mirror, const GPtrArray *jobs, CancelCallback *on_done, void *context,
                   GError **error);

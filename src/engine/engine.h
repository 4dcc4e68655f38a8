/* engine.h - what runs the jobs, as the daemon sees it. Permissions are the caller's business.
 *
 * A change takes effect in memory at once, but is neither on disk nor acted on until
 * engine_settle. Call that before telling anyone of a change, and before each look at the jobs. */
#pragma once

#include "model/job_filter.h"
#include "sched/explain.h"
#include "store/store.h"

#include <uv.h>

typedef struct Engine Engine;

/* Everything here is borrowed, but for the launcher's socket. */
typedef struct {
    uv_loop_t *loop;
    Store *store;
    const Policy *policy;
    int launcher, spool;
    const char *spool_path, *socket_path;
    GError **fatal; /* set, and the loop stopped, if the engine cannot go on */
} EngineSetup;

/* Takes up the jobs in the store, and finds out what became of those that were running. */
Engine *engine_create(const EngineSetup *setup);

/* Jobs go on running. Runs the loop until it is empty, so close its other handles first. */
void engine_destroy(Engine *engine);

/* For an engine's own use: takes over `error` as `fatal`. */
void engine_give_up(const EngineSetup *setup, GError *error);

/* Settles first, and fails if that does. Running jobs are untouched. On success the old policy
 * may be freed. */
bool engine_set_policy(Engine *engine, const Policy *policy, GError **error);

/* Takes over the job, and returns its id; 0 if it is refused. */
int64_t engine_submit(Engine *engine, Job *job, const Payload *payload, GError **error);

/* Cancels, holds or releases a job from engine_find, which may be gone afterwards. */
bool engine_change(Engine *engine, const Job *job, EventKind kind, uid_t by, GError **error);

/* Makes the next settle bring priorities and plans up to date, if they have aged. */
void engine_refresh(Engine *engine);

/* Schedules, saves, and then starts and stops jobs. On failure every change since the last
 * settle is undone. */
bool engine_settle(Engine *engine, GError **error);

/* A job that waits or runs; NULL for any other id. */
const Job *engine_find(Engine *engine, int64_t id);

/* Lends `visit` each job that passes the filter, ended ones too, in no order. One that waits or
 * runs lasts until the next change; an ended one, only for the visit. */
typedef void JobVisitor(void *context, const Job *job, const Standing *standing);
bool engine_list(Engine *engine, const JobFilter *filter, JobVisitor *visit, void *context,
                 GError **error);

/* For a pending job. Both results last until the next change. */
Explanation engine_explain(Engine *engine, const Job *job);
const Association *engine_shares(Engine *engine);

/* engine.h - what runs the jobs, as the daemon sees it. The caller checks permissions.
 *
 * There are two engines. A LocalEngine runs jobs on this server, and a Mirror follows those of a
 * Slurm. What both can do takes an Engine, and is declared here and in queries.h. What only one can
 * do takes that engine's own type, and is declared in local/ or slurm/.
 *
 * A change takes effect in memory at once, but is neither on disk nor acted on until
 * engine_commit. Call that before telling anyone of a change, and before each query. */
#pragma once

#include "policy/policy.h"
#include "store/store.h"

#include <uv.h>

typedef struct Engine Engine;
typedef struct LocalEngine LocalEngine;
typedef struct Mirror Mirror;

typedef enum {
    NOTIFY_STARTED,
    NOTIFY_ADOPTED, /* it was running already, when the engine was made or rebuilt */
    NOTIFY_SAMPLE,
    NOTIFY_DEPENDENCY_FAILED, /* its dependency can never be met */
    NOTIFY_INVALID_OWNER,     /* it cannot start; see its owner_state */
    NOTIFY_ENDED,             /* with its totals as the sample, if they are known */
} JobNotification;

/* What it writes to the store is committed together with the change that it is notified of. If that
 * commit fails, it may get the same notification again. */
typedef void Observer(void *context, JobNotification notification, const Job *job,
                      const Sample *sample);

/* Everything here is borrowed, except the launcher's socket. */
typedef struct {
    uv_loop_t *loop;
    Store *store;
    const Policy *policy;
    const Machine *machine; /* as detected */
    int launcher, spool;
    const char *spool_path, *socket_path;
    GError **fatal; /* set, and the loop stopped, if the engine cannot go on */
    Observer *observe;
    void *observer;
} EngineSetup;

/* Loads the jobs in the store, and finds out what became of those that were running. */
Engine *engine_create(const EngineSetup *setup);

/* Prepares for shutdown. From here on no job changes, however the loop is run. */
void engine_stop_listening(Engine *engine);

/* Commits the last writes. Jobs go on running. Runs the loop until it is empty, so close its other
 * handles first. */
void engine_destroy(Engine *engine);

/* Returns NULL on a cluster. */
LocalEngine *engine_local(Engine *engine);

/* Returns NULL on one server. */
Mirror *engine_mirror(Engine *engine);

#define NOT_OUR_JOBS "Slurm runs the jobs here; use Slurm's own commands, not Fatia's"

#define ENGINE_NEEDS_RESTART "another 'engine' takes a restart of fatiad"

/* Commits under the policy in force. Fails if that does, or if the engine cannot take `policy`. */
bool engine_prepare_for_policy(Engine *engine, const Policy *policy, GError **error);

/* Changes the policy after engine_prepare_for_policy, and loads what has been committed since.
 * Running jobs are untouched. The old policy may then be freed. */
void engine_set_policy(Engine *engine, const Policy *policy);

/* Loads the decisions in the store. No job may have changed since the last commit. */
void engine_reload_decisions(Engine *engine);

/* Of the free GPUs, a job gets those with the lowest penalty. `index` is among the node's GPUs. */
void engine_set_gpu_penalty(Engine *engine, int index, double penalty);

/* Adds a job that ran elsewhere to the history, and charges it if it can. Returns false if it
 * is there already. */
bool engine_import(Engine *engine, Job *job, const char *source);

/* Makes the next commit bring priorities and plans up to date, if they have aged. */
void engine_refresh(Engine *engine);

/* Schedules if that is due, commits all that anyone has written to the store, and then starts and
 * stops jobs. On failure every change since the last commit is undone. */
bool engine_commit(Engine *engine, GError **error);

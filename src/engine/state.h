/* state.h - what both engines are made of. Nothing outside engine/ includes it.
 *
 * Each keeps the jobs that wait or run in memory, with a scheduler that knows them, and can rebuild
 * both from the store. So the queries are the same for both, and only the Driver differs. */
#pragma once

#include "engine/queries.h"

/* Each function implements the engine_ function of the same name, unless it says otherwise. */
typedef struct {
    EngineKind kind;
    void (*stop_listening)(Engine *engine);
    void (*destroy)(Engine *engine);
    void (*set_policy)(Engine *engine, const Policy *policy);
    void (*reload_decisions)(Engine *engine);
    bool (*commit)(Engine *engine, GError **error);

    /* Rebuilds memory after a failed commit. It may add to the failure's message. */
    void (*recover)(Engine *engine, GError **failure);

    bool (*import)(Engine *engine, Job *job, const char *source);
    Job *(*find_parent)(Engine *engine, const Job *job, const Condition *condition);

    /* Admits a job that is only being tried, and sets its eligibility. */
    bool (*dry_run)(Engine *engine, Job *job, GError **error);

    void (*refresh)(Engine *engine);                             /* may be NULL */
    GPtrArray *(*running_steps)(Engine *engine, const Job *job); /* may be NULL */

    /* Replaces the scheduler's view of a job with what the engine knows better. It may be NULL. */
    void (*override_status)(Engine *engine, const Job *job, QueueStatus *status);
} Driver;

/* It is the first member of LocalEngine and of Mirror. */
struct Engine {
    EngineSetup setup; /* with the policy that the scheduler has */
    const Driver *driver;

    Decisions *decisions;
    Sched *sched;
    GHashTable *jobs;    /* those that wait or run, by id */
    GHashTable *arrays;  /* the set of those that belong to each array, by its id */
    GHashTable *running; /* a set of those jobs */
    GPtrArray *drains;
    Instant last_pass;
    double gpu_penalties[MAX_GPUS];
};

Engine *local_create(const EngineSetup *setup);
Engine *mirror_create(const EngineSetup *setup);

void engine_init(Engine *engine, const EngineSetup *setup, const Driver *driver);
void engine_clear(Engine *engine);

/* Discards what is in memory, and reads the store again. Returns the jobs that wait or run, which
 * the caller must index. A failure is fatal, and returns no jobs. */
GPtrArray *engine_load(Engine *engine);

/* Commits the store. If that fails, the driver recovers. */
bool engine_commit_store(Engine *engine, GError **error);

/* Takes ownership of `job`. */
void engine_index(Engine *engine, Job *job);

/* Gives ownership of `job` back to the caller. */
void engine_unindex(Engine *engine, Job *job);

/* Returns the set of an array's records that wait or run, or NULL if there are none. */
GHashTable *engine_array(Engine *engine, int64_t id);

/* Stops the loop, and gives the reason unless there is one already. */
void engine_fatal(Engine *engine, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline void engine_notify(const Engine *engine, JobNotification notification, const Job *job,
                                 const Sample *sample)
{
    engine->setup.observe(engine->setup.observer, notification, job, sample);
}

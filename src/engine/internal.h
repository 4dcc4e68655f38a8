/* internal.h - what both engines are made of. Nothing outside this room includes it.
 *
 * Each keeps the jobs that wait or run in memory, with a scheduler that knows them, and can rebuild
 * both from the store. So looking is the same for both, and only the Driver differs. */
#pragma once

#include "engine/engine.h"

/* Each is the function of engine.h that has its name, unless it says otherwise. */
typedef struct {
    void (*start)(Engine *engine);
    void (*stop_listening)(Engine *engine);
    void (*destroy)(Engine *engine); /* its own part */
    void (*set_policy)(Engine *engine, const Policy *policy);
    void (*reload_decisions)(Engine *engine);
    bool (*commit)(Engine *engine, GError **error);
    bool (*import)(Engine *engine, Job *job, const char *source);
    bool (*change)(Engine *engine, const Job *job, const Change *change, uid_t by, GError **error);
    Job *(*find_parent)(Engine *engine, const Job *job, const Condition *condition);

    /* Fills in a job that is only being tried, with its gate. */
    bool (*dry_run)(Engine *engine, Job *job, GError **error);

    /* These may be NULL. The last puts what it knows better in place of the scheduler's view. */
    void (*refresh)(Engine *engine);
    GPtrArray *(*running_steps)(Engine *engine, const Job *job);
    bool (*is_fetching)(Engine *engine, int64_t id, Duration since);
    bool (*is_syncing)(Engine *engine);
    void (*check_health)(Engine *engine, GPtrArray *checks);
    Viewer *(*viewer)(Engine *engine, const char *user, uid_t uid);
    bool (*cancel)(Engine *engine, const GPtrArray *jobs, CancelCallback *on_done, void *context,
                   GError **error);
    void (*override_status)(Engine *engine, const Job *job, QueueStatus *status);
} Driver;

extern const Driver local_driver, mirror_driver;

struct Engine {
    EngineSetup setup; /* with the policy that the scheduler has */
    const Driver *driver;
    Capabilities can;
    Staleness staleness;

    Decisions *decisions;
    Sched *sched;
    GHashTable *jobs;    /* those that wait or run, by id */
    GHashTable *arrays;  /* the set of those that belong to each array, by its id */
    GHashTable *running; /* a set of those jobs */
    GPtrArray *drains;
    Instant last_pass;
    double gpu_penalties[MAX_GPUS];

    struct Local *local; /* one of these is NULL */
    struct Mirror *mirror;
};

/* Throws away what is in memory, and reads all but the jobs again. Those it returns, to be taken
 * over one by one. On failure it gives up, and returns none. */
GPtrArray *engine_load(Engine *engine);

/* The first takes over the job, and the second gives it back. */
void engine_index(Engine *engine, Job *job);
void engine_unindex(Engine *engine, Job *job);

/* The set of an array's records that wait or run; NULL if there are none. */
GHashTable *engine_array(Engine *engine, int64_t id);

QueueStatus engine_queue_status(Engine *engine, const Job *job);

/* Takes over `error` as `fatal`. */
void engine_fatal(const EngineSetup *setup, GError *error);

static inline void engine_notify(const Engine *engine, JobNotification notification, const Job *job,
                                 const Sample *sample)
{
    engine->setup.observe(engine->setup.observer, notification, job, sample);
}

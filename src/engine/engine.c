#include "base/error.h"
#include "engine/internal.h"
#include "model/array.h"

Engine *engine_create(const EngineSetup *setup)
{
    bool is_mirror = setup->policy->engine == ENGINE_SLURM;
    Engine *engine = g_new(Engine, 1);
    *engine = (Engine){
        *setup,
        is_mirror ? &mirror_driver : &local_driver,
        .jobs =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)job_destroy),
        .arrays = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .running = g_hash_table_new(NULL, NULL),
    };
    engine->driver->start(engine);
    return engine;
}

void engine_stop_listening(Engine *engine)
{
    engine->driver->stop_listening(engine);
}

static void forget(Engine *engine)
{
    g_clear_pointer(&engine->sched, sched_destroy);
    g_clear_pointer(&engine->decisions, decisions_destroy);
    g_clear_pointer(&engine->drains, g_ptr_array_unref);
    g_hash_table_remove_all(engine->running);
    g_hash_table_remove_all(engine->arrays);
    g_hash_table_remove_all(engine->jobs);
}

void engine_destroy(Engine *engine)
{
    engine_stop_listening(engine);
    store_commit(engine->setup.store, NULL);
    forget(engine);
    engine->driver->destroy(engine);
    g_hash_table_unref(engine->jobs);
    g_hash_table_unref(engine->arrays);
    g_hash_table_unref(engine->running);
    g_free(engine);
}

void engine_fatal(const EngineSetup *setup, GError *error)
{
    g_propagate_error(*setup->fatal ? NULL : setup->fatal, error);
    uv_stop(setup->loop);
}

GPtrArray *engine_load(Engine *engine)
{
    forget(engine);
    GError *error = NULL;
    g_auto(Snapshot) snapshot = {0};
    bool is_read =
        engine_read_snapshot(engine->setup.store, engine->setup.policy, &snapshot, &error);
    engine->decisions = g_steal_pointer(&snapshot.decisions);
    engine->sched = g_steal_pointer(&snapshot.sched);
    sched_set_gpu_penalties(engine->sched, engine->setup.policy->nodes.all->pdata[0],
                            engine->gpu_penalties);
    engine->drains = snapshot.drains ? g_steal_pointer(&snapshot.drains) : g_ptr_array_new();
    if (!is_read) {
        engine_fatal(&engine->setup, error);
        return g_ptr_array_new();
    }
    g_ptr_array_set_free_func(snapshot.jobs, NULL);
    return g_steal_pointer(&snapshot.jobs);
}

void engine_set_gpu_penalty(Engine *engine, int place, double penalty)
{
    engine->gpu_penalties[place] = penalty;
}

GHashTable *engine_array(Engine *engine, int64_t id)
{
    return g_hash_table_lookup(engine->arrays, GSIZE_TO_POINTER(id));
}

void engine_index(Engine *engine, Job *job)
{
    g_hash_table_insert(engine->jobs, &job->id, job);
    if (!job->array.id)
        return;
    if (!engine_array(engine, job->array.id))
        g_hash_table_insert(engine->arrays, GSIZE_TO_POINTER(job->array.id),
                            g_hash_table_new(NULL, NULL));
    g_hash_table_add(engine_array(engine, job->array.id), job);
}

void engine_unindex(Engine *engine, Job *job)
{
    g_hash_table_steal(engine->jobs, &job->id);
    GHashTable *array = engine_array(engine, job->array.id);
    if (array && g_hash_table_remove(array, job) && g_hash_table_size(array) == 0)
        g_hash_table_remove(engine->arrays, GSIZE_TO_POINTER(job->array.id));
}

bool engine_prepare_for_policy(Engine *engine, const Policy *policy, GError **error)
{
    if (policy->engine != engine->setup.policy->engine)
        return fail(error, ERROR_FAILED, ENGINE_NEEDS_RESTART);
    engine_refresh(engine);
    return engine_commit(engine, error);
}

void engine_set_policy(Engine *engine, const Policy *policy)
{
    engine->driver->set_policy(engine, policy);
}

void engine_reload_decisions(Engine *engine)
{
    engine->driver->reload_decisions(engine);
}

void engine_refresh(Engine *engine)
{
    if (engine->driver->refresh)
        engine->driver->refresh(engine);
}

bool engine_is_fetching(Engine *engine, int64_t id, Duration since)
{
    return engine->driver->is_fetching && engine->driver->is_fetching(engine, id, since);
}

bool engine_is_syncing(Engine *engine)
{
    return engine->driver->is_syncing && engine->driver->is_syncing(engine);
}

bool engine_commit(Engine *engine, GError **error)
{
    bool is_done = engine->driver->commit(engine, error);
    /* A driver need not commit while no job has changed, but others may have written. */
    return store_commit(engine->setup.store, is_done ? error : NULL) && is_done;
}

bool engine_import(Engine *engine, Job *job, const char *source)
{
    return engine->driver->import(engine, job, source);
}

bool engine_change(Engine *engine, const Job *job, const Change *change, uid_t by, GError **error)
{
    return engine->driver->change(engine, job, change, by, error);
}

bool engine_cancel(Engine *engine, const GPtrArray *jobs, CancelCallback *on_done, void *context,
                   GError **error)
{
    return engine->driver->cancel(engine, jobs, on_done, context, error);
}

Viewer *engine_viewer(Engine *engine, const char *user, uid_t uid)
{
    return engine->driver->viewer ? engine->driver->viewer(engine, user, uid) : NULL;
}

Job *engine_find_parent(Engine *engine, const Job *job, const Condition *condition)
{
    return engine->driver->find_parent(engine, job, condition);
}

void engine_check_health(Engine *engine, GPtrArray *checks)
{
    if (engine->driver->check_health)
        engine->driver->check_health(engine, checks);
}

QueueStatus engine_queue_status(Engine *engine, const Job *job)
{
    QueueStatus status = sched_queue_status(engine->sched, job);
    if (engine->driver->override_status)
        engine->driver->override_status(engine, job, &status);
    return status;
}

bool engine_dry_run(Engine *engine, Job *job, DryRun *dry_run, GError **error)
{
    const Policy *policy = engine->setup.policy;
    if (!engine->driver->dry_run(engine, job, error))
        return false;
    Resources total = job_total(job);
    if (engine->can.runs_jobs) /* or else the caller has Slurm's */
        job->billing = resources_cost(&total, &policy->billing);
    job->usage_factor = ((const Qos *)name_table_find(&policy->qos, job->spec.qos))->usage_factor;
    double hours = (double)array_size(job) * (double)job->shape.time_limit / HOUR;
    dry_run->cost = job->billing * job->usage_factor * hours;
    dry_run->factor = sched_factor_after(engine->sched, job, 0);
    dry_run->factor_after = sched_factor_after(engine->sched, job, dry_run->cost * HOUR / SECOND);
    dry_run->start =
        sched_estimate_start(engine->sched, job, &dry_run->status, &dry_run->would_fit);
    return true;
}

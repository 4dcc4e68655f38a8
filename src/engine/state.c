#include "engine/state.h"

#include "base/error.h"
#include "engine/snapshot.h"

void engine_init(Engine *engine, const EngineSetup *setup, const Driver *driver)
{
    *engine = (Engine){
        .setup = *setup,
        .driver = driver,
        .jobs =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)job_destroy),
        .arrays = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .running = g_hash_table_new(NULL, NULL),
    };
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

void engine_clear(Engine *engine)
{
    forget(engine);
    g_hash_table_unref(engine->jobs);
    g_hash_table_unref(engine->arrays);
    g_hash_table_unref(engine->running);
}

void engine_fatal(Engine *engine, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!*engine->setup.fatal)
        *engine->setup.fatal = g_error_new_valist(FATIA_ERROR, ERROR_FAILED, format, arguments);
    va_end(arguments);
    uv_stop(engine->setup.loop);
}

GPtrArray *engine_load(Engine *engine)
{
    forget(engine);
    g_autoptr(GError) error = NULL;
    g_auto(Snapshot) snapshot = {0};
    bool is_read =
        engine_read_snapshot(engine->setup.store, engine->setup.policy, &snapshot, &error);
    engine->decisions = g_steal_pointer(&snapshot.decisions);
    engine->sched = g_steal_pointer(&snapshot.sched);
    sched_set_gpu_penalties(engine->sched, engine->setup.policy->nodes.all->pdata[0],
                            engine->gpu_penalties);
    engine->drains = snapshot.drains ? g_steal_pointer(&snapshot.drains) : g_ptr_array_new();
    if (!is_read) {
        engine_fatal(engine, "%s", error->message);
        return g_ptr_array_new();
    }
    g_ptr_array_set_free_func(snapshot.jobs, NULL);
    return g_steal_pointer(&snapshot.jobs);
}

bool engine_commit_store(Engine *engine, GError **error)
{
    GError *failure = NULL;
    if (store_commit(engine->setup.store, &failure))
        return true;
    engine->driver->recover(engine, &failure);
    g_propagate_error(error, failure);
    return false;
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

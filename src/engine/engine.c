#include "engine/engine.h"

#include "base/error.h"
#include "engine/state.h"

Engine *engine_create(const EngineSetup *setup)
{
    return setup->policy->engine == ENGINE_SLURM ? mirror_create(setup) : local_create(setup);
}

void engine_stop_listening(Engine *engine)
{
    engine->driver->stop_listening(engine);
}

void engine_destroy(Engine *engine)
{
    engine_stop_listening(engine);
    store_commit(engine->setup.store, NULL);
    engine->driver->destroy(engine);
}

LocalEngine *engine_local(Engine *engine)
{
    return engine->driver->kind == ENGINE_LOCAL ? (LocalEngine *)engine : NULL;
}

Mirror *engine_mirror(Engine *engine)
{
    return engine->driver->kind == ENGINE_SLURM ? (Mirror *)engine : NULL;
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

void engine_set_gpu_penalty(Engine *engine, int index, double penalty)
{
    engine->gpu_penalties[index] = penalty;
}

bool engine_import(Engine *engine, Job *job, const char *source)
{
    return engine->driver->import(engine, job, source);
}

void engine_refresh(Engine *engine)
{
    if (engine->driver->refresh)
        engine->driver->refresh(engine);
}

bool engine_commit(Engine *engine, GError **error)
{
    bool is_done = engine->driver->commit(engine, error);
    /* A driver need not commit while no job has changed, but others may have written. */
    return store_commit(engine->setup.store, is_done ? error : NULL) && is_done;
}

/* restore.c - rebuilding the local engine from the store and the spool. */
#include "base/clock.h"
#include "base/each.h"
#include "engine/local/state.h"

static void adopt(Engine *engine, Job *job, Instant now)
{
    int64_t id = job->id;
    local_announce(engine, NEWS_ADOPTED, job, NULL);
    local_tell_monitor(engine, job);
    if (runner_adopt(engine->runner, job))
        return;
    /* The spool is not flushed, so after a power cut a job may have run and left no folder. */
    if (job->start_time < now - clock_uptime())
        local_on_end(engine, id, &(Outcome){.lost = true, .failure = "the machine restarted"});
    else
        local_apply(engine, job, &(JobEvent){EVENT_UNDO_START, now}, NULL);
}

void local_adopt(Engine *engine)
{
    g_autoptr(GList) jobs = g_hash_table_get_keys(engine->running);
    engine->needs_adoption = false;
    for (const GList *at = jobs; at; at = at->next)
        adopt(engine, at->data, clock_now());
}

/* Folders whose job's end was saved just before the last daemon died. */
static void sweep_spool(Engine *engine)
{
    g_autoptr(GDir) spool = g_dir_open(engine->setup.spool_path, 0, NULL);
    for (const char *name; spool && (name = g_dir_read_name(spool));) {
        RunName run = {0};
        if (!spool_parse_name(name, &run))
            continue;
        const Job *job = engine_find(engine, run.id);
        if (!job || !job_is_running(job) || job->attempt != run.attempt)
            runner_forget(engine->runner, run);
    }
}

void local_restore(Engine *engine)
{
    g_clear_pointer(&engine->sched, sched_destroy);
    g_clear_pointer(&engine->by_name, g_tree_unref);
    engine->by_name = g_tree_new(parents_compare_names);
    g_hash_table_remove_all(engine->jobs);
    g_hash_table_remove_all(engine->counts);
    g_hash_table_remove_all(engine->arrays);
    g_clear_pointer(&engine->gates, gates_destroy);
    g_clear_pointer(&engine->pauses, g_ptr_array_unref);
    g_array_set_size(engine->to_tell, 0);
    g_array_set_size(engine->to_forget, 0);
    g_clear_pointer(&engine->decisions, decisions_destroy);

    GError *error = NULL;
    g_auto(Snapshot) snapshot = {0};
    bool is_read =
        engine_read_snapshot(engine->setup.store, engine->setup.policy, &snapshot, &error);
    engine->decisions = g_steal_pointer(&snapshot.decisions);
    engine->sched = g_steal_pointer(&snapshot.sched);
    engine->pauses = g_steal_pointer(&snapshot.pauses);
    engine->gates = gates_create();
    engine->next_purge = engine->next_notices = engine->resume_at = 0;
    seat_reset(engine);
    if (!is_read) {
        engine_give_up(&engine->setup, error);
        return;
    }

    Instant now = clock_now();
    g_ptr_array_set_free_func(snapshot.jobs, NULL);
    FOR_EACH(Job, job, snapshot.jobs) {
        if (job_is_running(job))
            seat_hold(engine, job, 1);
        local_add(engine, job, now);
    }
    sweep_spool(engine);
    engine->last_pass = now;
    sched_shares(engine->sched, now);
    engine->needs_pass = engine->needs_adoption = true;
}

/* restore.c - rebuilding the local engine from the store and the spool. */
#include "base/foreach.h"
#include "engine/local/backup_recovery.h"
#include "engine/local/internal.h"
#include "os/clock.h"

static void adopt(Engine *engine, Job *job, Instant now)
{
    int64_t id = job->id;
    engine_notify(engine, NOTIFY_ADOPTED, job, NULL);
    local_queue_control(engine, job);
    if (monitors_adopt(engine->local->monitors, job))
        return;
    /* The spool is not flushed, so after a power cut a job may have run and left no folder. */
    if (job->start_time < now - clock_uptime())
        local_on_end(engine, id, &(Outcome){.lost = true, .failure = "the machine restarted"});
    else
        local_apply(engine, job, &(JobEvent){EVENT_UNDO_START, now}, NULL);
}

void local_adopt(Engine *engine)
{
    backup_recovery_run(engine);
    g_autoptr(GList) jobs = g_hash_table_get_keys(engine->running);
    engine->local->needs_adoption = false;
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
            monitors_remove_spool(engine->local->monitors, run);
    }
}

void local_restore(Engine *engine)
{
    Local *local = engine->local;
    g_clear_pointer(&local->by_name, g_tree_unref);
    local->by_name = g_tree_new(dependencies_compare_names);
    g_hash_table_remove_all(local->counts);
    g_clear_pointer(&local->eligibility_index, eligibility_destroy);
    local->eligibility_index = eligibility_create();
    g_array_set_size(local->controls, 0);
    g_array_set_size(local->spool_to_remove, 0);
    local->next_purge = local->next_reservation_end = local->resume_at = 0;
    clock_step_recheck(local->date);
    placement_reset(engine);
    g_autoptr(GPtrArray) jobs = engine_load(engine);
    if (*engine->setup.fatal && jobs->len == 0)
        return;

    Instant now = clock_now();
    FOR_EACH(Job, job, jobs) {
        if (job_is_running(job))
            placement_hold(engine, job, 1);
        local_add(engine, job, now);
    }
    sweep_spool(engine);
    engine->last_pass = now;
    sched_shares(engine->sched, now);
    local->needs_pass = local->needs_adoption = true;
}

#include "engine/local/restore.h"

#include "base/foreach.h"
#include "engine/local/backup_recovery.h"
#include "engine/local/dependencies.h"
#include "engine/local/jobs.h"
#include "engine/local/outcome.h"
#include "engine/local/placement.h"
#include "engine/local/waiters.h"
#include "os/clock.h"

static void adopt(LocalEngine *local, Job *job, Instant now)
{
    int64_t id = job->id;
    engine_notify(&local->engine, NOTIFY_ADOPTED, job, NULL);
    local_queue_control(local, job);
    if (monitors_adopt(local->monitors, job))
        return;
    /* The spool is not flushed, so after a power cut a job may have run and left no folder. */
    if (job->start_time < now - clock_uptime())
        outcome_on_end(local, id, &(Outcome){.lost = true, .failure = "the machine restarted"});
    else
        jobs_apply(local, job, &(JobEvent){EVENT_UNDO_START, now}, NULL);
}

void local_adopt(LocalEngine *local)
{
    backup_recovery_run(local);
    g_autoptr(GList) jobs = g_hash_table_get_keys(local->engine.running);
    local->needs_adoption = false;
    for (const GList *at = jobs; at; at = at->next)
        adopt(local, at->data, clock_now());
}

/* Folders whose job's end was saved just before the last daemon died. */
static void sweep_spool(LocalEngine *local)
{
    g_autoptr(GDir) spool = g_dir_open(local->engine.setup.spool_path, 0, NULL);
    for (const char *name; spool && (name = g_dir_read_name(spool));) {
        RunName run = {0};
        if (!spool_parse_name(name, &run))
            continue;
        const Job *job = engine_find(&local->engine, run.id);
        if (!job || !job_is_running(job) || job->attempt != run.attempt)
            monitors_remove_spool(local->monitors, run);
    }
}

void local_restore(LocalEngine *local)
{
    g_clear_pointer(&local->by_name, g_tree_unref);
    local->by_name = g_tree_new(dependencies_compare_names);
    g_hash_table_remove_all(local->counts);
    g_clear_pointer(&local->waiters, waiters_destroy);
    local->waiters = waiters_create();
    g_array_set_size(local->controls, 0);
    g_array_set_size(local->spool_to_remove, 0);
    local->next_purge = local->next_reservation_end = local->resume_at = 0;
    clock_step_recheck(local->date);
    placement_reset(local);
    g_autoptr(GPtrArray) jobs = engine_load(&local->engine);
    if (*local->engine.setup.fatal && jobs->len == 0)
        return;

    Instant now = clock_now();
    FOR_EACH(Job, job, jobs) {
        if (job_is_running(job))
            placement_hold(local, job, 1);
        jobs_add(local, job, now);
    }
    sweep_spool(local);
    local->engine.last_pass = now;
    sched_shares(local->engine.sched, now);
    local->needs_pass = local->needs_adoption = true;
}

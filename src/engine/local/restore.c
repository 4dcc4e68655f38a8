#include "engine/local/restore.h"

#include "base/foreach.h"
#include "base/log.h"
#include "engine/local/dependencies.h"
#include "engine/local/jobs.h"
#include "engine/local/placement.h"
#include "engine/local/runs.h"
#include "engine/local/waiters.h"
#include "os/clock.h"
#include "os/fd.h"
#include "store/backup.h"

static guint end_vanished_runs(LocalEngine *local, Instant made)
{
    guint count = 0;
    g_autoptr(GList) jobs = g_hash_table_get_keys(local->engine.running);
    for (const GList *at = jobs; at; at = at->next) {
        const Job *job = at->data;
        auto_fd folder = spool_open(local->engine.setup.spool, (RunName){job->id, job->attempt});
        if (folder >= 0 || errno != ENOENT)
            continue;
        run_on_end(local, job->id,
                   &(Outcome){MAX(job_elapsed(job, made), 1), .lost = true,
                              .failure = "the store was restored from a backup that is older "
                                         "than the job's end"});
        count++;
    }
    return count;
}

static guint hold_waiting_jobs(LocalEngine *local, Instant now)
{
    guint count = 0;
    g_autoptr(GList) jobs = g_hash_table_get_values(local->engine.jobs);
    for (const GList *at = jobs; at; at = at->next) {
        Job *job = at->data;
        if (job->state == JOB_PENDING && !job->hold)
            count += local_apply_event(local, job, &(JobEvent){EVENT_HOLD, now, .hold = HOLD_USER},
                                       NULL);
    }
    return count;
}

/* If the store is a backup that has just been put back, ends the runs that left no trace and holds
 * the jobs that wait, since any of them may have run. It comes before adoption, in one commit. */
static void recover_from_backup(LocalEngine *local)
{
    Instant made = store_claim_backup(local->store);
    if (!made)
        return;
    Instant now = clock_now();
    guint lost = end_vanished_runs(local, made);
    guint held = hold_waiting_jobs(local, now);
    g_autofree char *date = calendar_format(made, local->engine.setup.policy->zone, "%F %T");
    g_autofree char *detail = g_strdup_printf(
        "from the backup of %s; jobs whose end is unknown: %u; jobs held: %u", date, lost, held);
    store_add_audit(local->store,
                    &(AuditEntry){0, now, "fatiad", "admin restore", "store", detail});
    log_line("restored %s%s", detail,
             held ? ", as they may have run since; 'scontrol release' lets them start" : "");
}

static void adopt(LocalEngine *local, Job *job, Instant now)
{
    int64_t id = job->id;
    engine_notify(&local->engine, NOTIFY_ADOPTED, job, NULL);
    local_queue_control(local, job);
    if (monitors_adopt(local->monitors, job))
        return;
    /* The spool is not flushed, so after a power cut a job may have run and left no folder. */
    if (job->start_time < now - clock_uptime())
        run_on_end(local, id, &(Outcome){.lost = true, .failure = "the machine restarted"});
    else
        local_apply_event(local, job, &(JobEvent){EVENT_UNDO_START, now}, NULL);
}

void local_adopt(LocalEngine *local)
{
    recover_from_backup(local);
    g_autoptr(GList) jobs = g_hash_table_get_keys(local->engine.running);
    local->needs_adoption = false;
    for (const GList *at = jobs; at; at = at->next)
        adopt(local, at->data, clock_now());
}

/* Removes the folders of jobs whose end was saved just before the last daemon died. */
static void clean_spool(LocalEngine *local)
{
    g_autoptr(GDir) spool = g_dir_open(local->engine.setup.spool_path, 0, NULL);
    for (const char *name; spool && (name = g_dir_read_name(spool));) {
        RunName run = {0};
        if (spool_parse_name(name, &run) && !local_is_running(local, run))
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
    local->boot_time = 0; /* the store's last writes may have been undone */
    placement_reset(local);
    g_autoptr(GPtrArray) jobs = engine_load(&local->engine);
    if (*local->engine.setup.fatal && jobs->len == 0)
        return;

    Instant now = clock_now();
    FOR_EACH(Job, job, jobs) {
        if (job_is_running(job))
            placement_occupy(local, job, 1);
        jobs_add(local, job, now);
    }
    clean_spool(local);
    local->engine.last_pass = now;
    sched_shares(local->engine.sched, now);
    local->needs_pass = local->needs_adoption = true;
}

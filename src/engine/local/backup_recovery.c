#include "engine/local/backup_recovery.h"

#include "base/calendar.h"
#include "base/log.h"
#include "engine/local/jobs.h"
#include "engine/local/outcome.h"
#include "engine/local/state.h"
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
        outcome_on_end(local, job->id,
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
            count += jobs_apply(local, job, &(JobEvent){EVENT_HOLD, now, .hold = HOLD_USER}, NULL);
    }
    return count;
}

void backup_recovery_run(LocalEngine *local)
{
    Instant made = store_take_up_backup(local->engine.setup.store);
    if (!made)
        return;
    Instant now = clock_now();
    guint lost = end_vanished_runs(local, made);
    guint held = hold_waiting_jobs(local, now);
    g_autofree char *date = calendar_format(made, local->engine.setup.policy->zone, "%F %T");
    g_autofree char *detail = g_strdup_printf(
        "from the backup of %s; jobs whose end is unknown: %u; jobs held: %u", date, lost, held);
    store_add_audit(local->engine.setup.store,
                    &(AuditEntry){0, now, "fatiad", "admin restore", "store", detail});
    log_line("restored %s%s", detail,
             held ? ", as they may have run since; 'scontrol release' lets them start" : "");
}

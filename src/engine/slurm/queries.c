#include "engine/slurm/queries.h"

#include "base/error.h"
#include "base/foreach.h"
#include "engine/slurm/state.h"
#include "slurmctl/access.h"
#include "slurmctl/reserved_gpus.h"
#include "slurmctl/unsupported.h"

#define MAX_LAG HOUR /* of the accounts, before that is a fault */

const Staleness *mirror_staleness(const Mirror *mirror)
{
    static const Staleness fresh;
    return mirror ? &mirror->staleness : &fresh;
}

Viewer *mirror_viewer(const Mirror *mirror, const char *user, uid_t uid)
{
    return mirror ? viewer_create(mirror->privacy, mirror->live, mirror->file_policy, user, uid)
                  : NULL;
}

/* Ids rise, so an unknown lower id gets no poll. Neither does one that is asked for repeatedly. */
bool mirror_is_fetching(Mirror *mirror, int64_t id, Duration since)
{
    if (!mirror)
        return false;
    bool may_be_new = id >= store_next_id(mirror->engine.setup.store) && mirror->last_began < since;
    if (mirror->last_ended &&
        (mirror->staleness.cause || mirror->was_hurried_in_vain || !may_be_new))
        return false;
    mirror->is_hurried = may_be_new;
    mirror->due = MIN(mirror->due, mirror->earliest);
    return true;
}

bool mirror_is_syncing(const Mirror *mirror)
{
    return mirror && !mirror->staleness.cause && !mirror->config_fault && !mirror->accounts_fault &&
           (mirror->config_due == 0 || (mirror->poll && mirror->poll->decisions));
}

bool mirror_check_reserved_gpus(const Mirror *mirror, const Reservation *reservation,
                                GError **error)
{
    if (!mirror || !reservation->gpus)
        return true;
    if (!mirror->config)
        return fail(error, ERROR_FAILED,
                    "Slurm has not answered yet, so it is not known whether it can reserve GPUs");
    g_autofree char *tres = slurm_spell_reserved_gpus(mirror->config, reservation, error);
    return tres != NULL;
}

static void report_denial(const Mirror *mirror, GPtrArray *checks)
{
    g_autofree char *fix = g_strdup_printf(
        "Run 'sacctmgr modify user %s set adminlevel=admin'. If Slurm has no such user, run "
        "'sacctmgr add user %s account=root fairshare=0 adminlevel=admin'.",
        mirror->user, mirror->user);
    health_check_add(checks, "admin", HEALTH_FAULT, fix,
                     "fatiad's user, %s, is not a Slurm administrator, so Slurm may hide jobs and "
                     "accounts from it. Until that is fixed, Fatia keeps what it last knew, and "
                     "decisions wait.",
                     mirror->user);
}

void mirror_check_health(const Mirror *mirror, GPtrArray *checks)
{
    if (!mirror || !mirror->last_ended)
        return;
    const char *cause = mirror->staleness.cause;
    const char *accounts = mirror->accounts_fault ? mirror->accounts_fault : mirror->config_fault;
    g_autofree char *since =
        calendar_format(mirror->staleness.as_of, mirror->file_policy->zone, "since %F %H:%M");
    g_autofree char *fix = g_strconcat(cause ? "Look at slurmctld; " : "Look at slurmdbd; ",
                                       cause ? cause : accounts, ".", NULL);
    if (mirror->is_denied) {
        report_denial(mirror, checks);
        return;
    }
    if (cause)
        health_check_add(checks, "slurm", HEALTH_FAULT, fix, "Slurm has not answered %s.",
                         mirror->staleness.as_of ? since : "yet");
    else if (accounts)
        health_check_add(
            checks, "slurm", HEALTH_FAULT, fix,
            "Slurm's accounts do not answer, so decisions wait, and some jobs' ends may be late.");
    else
        health_check_add(checks, "slurm", HEALTH_OK, NULL, "Slurm %s runs the jobs of cluster %s.",
                         config_fact(mirror->config, "SLURM_VERSION"),
                         config_fact(mirror->config, "ClusterName"));
    if (!mirror->config)
        return;
    if (!cause && !accounts && mirror->lag > MAX_LAG)
        health_check_add(checks, "accounts", HEALTH_FAULT,
                         "See whether the DBD agent's queue in 'sdiag' ever empties.",
                         "slurmdbd has been behind slurmctld for over an hour, so reports may "
                         "lack jobs.");
    if (mirror->live == mirror->file_policy)
        health_check_add(
            checks, "setup", HEALTH_FAULT, "See what 'fatia policy export' says.",
            "Slurm's configuration gives no valid policy, so forecasts use the policy file.");
    FOR_EACH(const HealthCheck, kept, mirror->checks)
        health_check_add(checks, kept->name, kept->health, kept->fix, "%s", kept->text);
    if (!cause && !mirror->tracks_gpus && cluster_has_gpus(mirror->live))
        health_check_add(checks, "gpu accounting", HEALTH_PARTLY,
                         "Add gres/gpu to AccountingStorageTRES in slurm.conf.",
                         "Slurm does not record GPUs, so fatiad asks about each job that starts. "
                         "Reports lack the GPUs of jobs that fatiad never saw in squeue.");
    slurm_check_privacy(mirror->privacy, checks);
    slurm_check_health(mirror->config, mirror->user, checks);
    slurm_find_unsupported(mirror->file_policy, mirror->config, checks);
}

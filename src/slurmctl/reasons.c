#include "slurmctl/reasons.h"

#include <string.h>

/* The first row whose word begins the reason applies. A row has no text if the scheduler explains
 * it better. */
// clang-format off
static const struct {
    const char *word;
    WaitReason wait;
    const char *meaning;
} reasons[] = {
    {"None", WAIT_NONE, "Slurm has not considered it yet"},
    {"Priority", WAIT_PRIORITY, "Jobs of higher priority come first"},
    {"Resources", WAIT_RESOURCES, "It is next, once enough hardware is free"},
    {"Prolog", WAIT_NONE, "Its nodes are being prepared"},
    {"Cleaning", WAIT_NONE, "Its last run is still being cleaned up"},
    {"JobHeldUser", WAIT_HELD_BY_USER},
    {"JobHeldAdmin", WAIT_HELD_BY_ADMIN},
    {"BeginTime", WAIT_BEGIN, "Its begin time has not come, or it was requeued a moment ago"},
    {"DependencyNeverSatisfied", WAIT_NEVER},
    {"Dependency", WAIT_DEPENDENCY},
    {"JobArrayTaskLimit", WAIT_THROTTLE, "Its array already runs its maximum number of tasks"},
    {"PartitionDown", WAIT_PARTITION_DOWN},
    {"PartitionInactive", WAIT_PARTITION_DOWN},
    {"PartitionTimeLimit", WAIT_PARTITION_TIME, "Its time limit is over its partition's"},
    {"Partition", WAIT_PARTITION_CONFIG, "Its partition does not allow a job of its size"},
    {"BadConstraints", WAIT_PARTITION_CONFIG, "No node has all that it asks for"},
    {"Reservation", WAIT_OWN_RESERVATION, "Its reservation has not begun, or is full"},
    {"ReqNodeNotAvail, Reserved for maintenance", WAIT_MAINTENANCE, "It could still be running when maintenance begins"},
    {"ReqNodeNotAvail, May be reserved", WAIT_OTHERS_RESERVATION, "Its nodes are reserved for others"},
    {"ReqNodeNotAvail", WAIT_NODE_DRAINED, "A node that it needs is down, drained or reserved"},
    {"Nodes required", WAIT_RESOURCES, "Its nodes are down, drained, or kept for another partition"},
    {"NodeDown", WAIT_NODE_DRAINED, "A node that it needs is down"},
    {"QOSMaxCpuPerUserLimit", WAIT_CAP_CPUS, "It would take its owner over the cap on CPUs"},
    {"QOSMaxMemoryPerUser", WAIT_CAP_MEMORY, "It would take its owner over the cap on memory"},
    {"QOSMaxGRESPerUser", WAIT_CAP_GPUS, "It would take its owner over the cap on GPUs"},
    {"QOSMaxJobsPerUserLimit", WAIT_CAP_JOBS, "Its owner already runs their maximum number of jobs"},
    {"QOSMaxWallDurationPerJobLimit", WAIT_QOS_TIME, "Its time limit is over that of its QoS"},
    {"InvalidAccount", WAIT_INVALID_ACCOUNT, "Its account no longer exists"},
    {"AccountNotAllowed", WAIT_INVALID_ACCOUNT, "Its account may not use its partition"},
    {"InvalidQOS", WAIT_INVALID_QOS, "Its owner may no longer use its QoS"},
    {"QOSNotAllowed", WAIT_INVALID_QOS, "Its QoS is not allowed in its account or partition"},
    {"Licenses", WAIT_OTHER_RULE, "A licence that it needs is in use"},
};

static const char *const resources[][2] = {
    {"GRES", "GPUs"}, {"Billing", "billing"}, {"Cpu", "CPUs"}, {"CPU", "CPUs"}, {"Mem", "memory"},
    {"Node", "nodes"}, {"Wall", "time"}, {"Jobs", "the number of jobs"},
};
// clang-format on

static int find(const char *reason)
{
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (g_str_has_prefix(reason, reasons[i].word))
            return (int)i;
    return -1;
}

WaitReason slurm_wait(const char *reason)
{
    return find(reason) < 0 ? WAIT_OTHER_RULE : reasons[find(reason)].wait;
}

/* Slurm's scheduler has not always looked at a job, or at its dependencies and begin time, since
 * the last change. So these reasons hold a job back only if Slurm expects it to start later. */
static bool rules_out_start(const SlurmJob *job)
{
    bool may_be_old = job->wait == WAIT_NONE || job->wait == WAIT_PRIORITY ||
                      job->wait == WAIT_BEGIN || job->wait == WAIT_DEPENDENCY;
    return !may_be_old || job->expected_start > g_get_real_time() + MINUTE;
}

static bool knows_reservation(const Decisions *decisions, WaitReason wait, Instant now)
{
    FOR_EACH(const Reservation, reservation, decisions->reservations)
        if (reservation_active_period(reservation).until > now &&
            (reservation->is_maintenance || wait != WAIT_MAINTENANCE))
            return true;
    return false;
}

void slurm_correct_wait(QueueStatus *status, const SlurmJob *job, const Decisions *decisions,
                        Instant now)
{
    bool is_reserved = job->wait == WAIT_OWN_RESERVATION || job->wait == WAIT_OTHERS_RESERVATION ||
                       job->wait == WAIT_MAINTENANCE;
    bool would_start = status->planned_start && status->planned_start <= now;
    status->wait = job->wait;
    status->cannot_start_now = rules_out_start(job);
    if (wait_is_open_ended(job->wait))
        return;
    if ((would_start && status->cannot_start_now) ||
        (is_reserved && !knows_reservation(decisions, job->wait, now)))
        status->wait = WAIT_OTHER_RULE;
}

/* The many names of limits are made of the same few parts, as in "AssocGrpGRESMinutes". */
static char *explain_limit(const char *reason)
{
    const char *what = "some resource";
    for (size_t i = G_N_ELEMENTS(resources); i-- > 0;)
        if (strstr(reason, resources[i][0]))
            what = resources[i][1];
    bool is_of_account = g_str_has_prefix(reason, "Assoc");
    bool is_total = strstr(reason, "Minutes") && !strstr(reason, "RunMinutes");
    const char *whose = !strstr(reason, "Grp") ? ""
                        : is_of_account        ? ", which its members share"
                                               : ", which its users share";
    return g_strdup_printf("It would go over its %s's %s %s%s (%s); 'sacctmgr show %s' shows it.",
                           is_of_account ? "account" : "QoS", is_total ? "budget of" : "limit on",
                           what, whose, reason, is_of_account ? "assoc" : "qos");
}

char *slurm_explain(const char *reason)
{
    int known = find(reason);
    if (known >= 0 && reasons[known].meaning)
        return g_strdup_printf("%s (%s).", reasons[known].meaning, reason);
    if (g_regex_match_simple("^(Assoc|QOS|Max)", reason, 0, 0))
        return explain_limit(reason);
    return g_strdup_printf("Slurm's reason is '%s'; see 'man squeue'.", reason);
}

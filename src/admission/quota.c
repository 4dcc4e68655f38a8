#include "admission/quota.h"

#include "base/error.h"

#include <math.h>

#define ROUNDING 1e-9 /* GPU-hours; so that ten jobs of a tenth fill a quota */

double quota_limit(const Policy *policy, const Decisions *decisions, const char *user)
{
    const User *listed = name_table_find(&policy->users, user);
    if (!listed || listed->quota.gpu_hours < 0)
        return INFINITY;
    return listed->quota.gpu_hours + decisions_top_up(decisions, user);
}

double quota_rate(const Policy *policy, const Quota *quota, const Job *job)
{
    if (isinf(quota->limit) || policy->billing.gpu == 0)
        return 0;
    const Qos *qos = name_table_find(&policy->qos, job->spec.qos);
    Resources total = job_total(job);
    bool has_slurms_price = policy->engine == ENGINE_SLURM && job->billing > 0;
    double price = has_slurms_price ? job->billing : resources_cost(&total, &policy->billing);
    return price * qos->usage_factor / policy->billing.gpu;
}

double quota_cost(const Policy *policy, const Quota *quota, const Job *job)
{
    return quota_rate(policy, quota, job) * (double)job->shape.time_limit / HOUR;
}

bool quota_can_afford(const Quota *quota, double cost)
{
    return cost == 0 || quota->used + quota->held + cost <= quota->limit + ROUNDING;
}

bool quota_check(const Policy *policy, const Quota *quota, double spent, const Job *job,
                 GError **error)
{
    double cost = quota_cost(policy, quota, job);
    if (quota_can_afford(&(Quota){quota->limit, quota->used, spent}, cost))
        return true;
    double left = MAX(quota->limit - quota->used - spent, 0);
    Duration longest = (Duration)(left / quota_rate(policy, quota, job) * 60 + ROUNDING) * MINUTE;
    g_autofree char *time = duration_format_clock(longest);
    g_autofree char *needs = job->shape.time_limit == UNLIMITED
                                 ? g_strdup("has no time limit")
                                 : g_strdup_printf("could use %.2f", cost);
    return fail(error, ERROR_QUOTA,
                "%s has %.2f of %g GPU-hours left, and the job %s; ask %s%s%san admin for a top-up",
                job->user, left, quota->limit, needs, longest ? "for at most --time=" : "",
                longest ? time : "", longest ? ", or " : "");
}

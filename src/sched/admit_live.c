/* admit_live.c - the checks of a new or changed job that depend on what is running. */
#include "admission/admit.h"
#include "base/error.h"
#include "base/foreach.h"
#include "sched/plan.h"
#include "sched/reserved_view.h"

#include <inttypes.h>

/* A waiting job that the quota no longer covers may still be changed, unless it would cost more. */
bool sched_admit(Sched *sched, Job *job, const Job *before, Instant now, GError **error)
{
    const Policy *policy = sched->policy;
    if (!admit(policy, sched->decisions, job, before, now, error))
        return false;
    const Quota *quota = sched_quota(sched, job->user);
    bool had_cost = before && name_table_find(&policy->qos, before->spec.qos);
    double allowed = had_cost ? quota_cost(policy, quota, before) : 0;
    return quota_cost(policy, quota, job) <= allowed ||
           quota_check(policy, quota, sched_quota_spent(sched, job->user, now), job, error);
}

static bool can_keep_running(Sched *sched, const Job *job, Instant from, Instant until)
{
    plan_reset(sched);
    FOR_EACH_ALLOCATION(allocation, job) {
        NodeCandidate candidate = {sched_node(sched, allocation->node)};
        Demand demand = {load_on_node(sched, job, allocation), .length = until - from};
        reserved_view_candidate(sched, job, NULL, demand, (Period){from, from}, &candidate);
        if (candidate.start == NEVER)
            return false;
    }
    return true;
}

bool sched_admit_time_limit(Sched *sched, const Job *job, Duration limit, GError **error)
{
    double cost = job->quota_rate * (double)MAX(limit - job->quota_time, 0) / HOUR;
    if (!quota_can_afford(sched_quota(sched, job->user), cost))
        return fail(error, ERROR_QUOTA,
                    "%s's quota does not cover %.2f more GPU-hours; first use 'fatia quota add'",
                    job->user, cost);

    Period more = {sched_expected_end(sched, job), job->start_time + limit + sched->grace};
    FOR_EACH(const Reservation, reservation, sched->decisions->reservations) {
        Period shared = period_overlap(reservation_active_period(reservation), more);
        if (period_is_empty(shared) || can_keep_running(sched, job, more.from, shared.from + 1))
            continue;
        g_autofree char *start = calendar_format(shared.from, sched->policy->zone, "%F %H:%M");
        return fail(error, ERROR_RESERVATION,
                    "at %s the job would be in the way of %s %" PRId64 "; give it less time", start,
                    reservation->is_maintenance ? "maintenance" : "reservation", reservation->id);
    }
    return true;
}

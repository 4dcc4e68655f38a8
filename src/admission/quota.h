/* quota.h - a hard limit on a user's GPU-hours, which never decays.
 *
 * A job starts only if its whole time limit fits beside what is used and held, so none is ever
 * stopped for lack of quota. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"

/* All amounts are GPU-hours. */
typedef struct {
    double limit; /* with top-ups; INFINITY if the user has no quota */
    double used;  /* by jobs that have ended */
    double held;  /* by running jobs, to their limits */
} Quota;

double quota_limit(const Policy *policy, const Decisions *decisions, const char *user);

/* Returns what the job would be charged for an hour. */
double quota_rate(const Policy *policy, const Quota *quota, const Job *job);

/* Returns what the job would be charged if it ran to its time limit. */
double quota_cost(const Policy *policy, const Quota *quota, const Job *job);

bool quota_can_afford(const Quota *quota, double cost);

/* Refuses a job that would not fit even if the running jobs ended now, having used `spent`. */
bool quota_check(const Policy *policy, const Quota *quota, double spent, const Job *job,
                 GError **error);

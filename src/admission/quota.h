/* quota.h - a hard limit on a user's GPU-hours, which never decays.
 *
 * A job starts only if its whole time limit fits beside what is used and held, so none is ever
 * stopped for want of quota. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"

/* In GPU-hours. */
typedef struct {
    double limit; /* with top-ups; INFINITY if the user has no quota */
    double used;  /* by jobs that have ended */
    double held;  /* by running jobs, to their limits */
} Quota;

double quota_limit(const Policy *policy, const Decisions *decisions, const char *user);

/* What the job would be charged an hour, and to its time limit. */
double quota_rate(const Policy *policy, const Quota *quota, const Job *job);
double quota_cost(const Policy *policy, const Quota *quota, const Job *job);

bool quota_has_room(const Quota *quota, double cost);

/* Refuses a job that would not fit even if the running ones, which have `spent` so much already,
 * ended now. */
bool quota_check(const Policy *policy, const Quota *quota, double spent, const Job *job,
                 GError **error);

/* live_features.h - the learner's input for a job whose wait has been simulated.
 *
 * Features are stored, and those with another count are ignored. So when their meaning changes,
 * change LIVE_FEATURE_COUNT too. */
#pragma once

#include "forecast/learner.h"
#include "forecast/monte_carlo.h"

enum { LIVE_FEATURE_COUNT = 24 };

/* How much longer recent waits were than their simulations, as log_of_wait. */
typedef struct {
    double of_site, of_user;
} Lateness;

typedef struct {
    double waiting, running;
    double recent;     /* submitted within the last hour */
    double factor_sum; /* over the waiting jobs */
} UserCounts;

typedef struct {
    const SchedSnapshot *snapshot;
    UserCounts site;
    GHashTable *users; /* UserCounts, by name */
} JobCounts;

/* Counts the jobs of the site and of each user. The caller releases `users`. */
JobCounts job_counts_take(const SchedSnapshot *snapshot);

LearnerInput live_features_input(const JobCounts *counts, const Job *job, const WaitStats *stats,
                                 Lateness lateness);

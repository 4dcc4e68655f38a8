/* live_features.h - what the learner is told of a job whose wait has been simulated.
 *
 * The traits are stored. Those of another count are not read again, so change that with them. */
#pragma once

#include "forecast/learner.h"
#include "forecast/monte_carlo.h"

enum { LIVE_FEATURE_COUNT = 24 };

/* By how much recent waits outlasted their simulation, as log_of_wait. */
typedef struct {
    double of_site, of_user;
} Lateness;

typedef struct Tallies Tallies;

Tallies *tallies_take(const SchedSnapshot *snapshot);
void tallies_destroy(Tallies *tallies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tallies, tallies_destroy)

LearnerInput live_features_input(const Tallies *tallies, const Job *job, const WaitStats *spread,
                                 Lateness lateness);

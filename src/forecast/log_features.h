/* log_features.h - the learner's input for each job of a log, from the jobs that came before it.
 * The site's policy is not known. Times are seconds. */
#pragma once

#include "forecast/group_stats.h"
#include "forecast/learner.h"

typedef struct {
    Size size;
    double limit, submit;
    uint32_t user, partition, qos; /* any numbers that tell them apart */
} Arrival;

/* What simulations under EASY expect of a wait. */
typedef struct {
    double by_limits, by_past_runs;
} Expectation;

typedef struct LogFeatures LogFeatures;

/* `machine` is 0 where it is not known. */
LogFeatures *log_features_create(Size machine);
void log_features_destroy(LogFeatures *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogFeatures, log_features_destroy)

/* Fills in the input for a job, and queues it. Withdrawing or ending it frees the result. */
QueuedJob *log_features_submit(LogFeatures *site, const Arrival *arrival, LearnerInput *input,
                               Expectation *expectation);
void log_features_withdraw(QueuedJob *queued);
void log_features_start(LogFeatures *site, QueuedJob *queued, double now);
void log_features_end(LogFeatures *site, QueuedJob *queued, double now);

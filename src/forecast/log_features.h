/* log_features.h - a queue as an onlooker sees it, who knows its jobs but not its policy. From that
 * come the traits of each job that arrives. Times are seconds. */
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
void log_features_destroy(LogFeatures *log_features);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogFeatures, log_features_destroy)

/* Describes a job, and then queues it. The member lasts until it is withdrawn or ends. */
QueuedJob *log_features_submit(LogFeatures *log_features, const Arrival *arrival,
                               LearnerInput *input, Expectation *expectation);
void log_features_withdraw(LogFeatures *log_features, QueuedJob *queued);
void log_features_start(LogFeatures *log_features, QueuedJob *queued, double now);
void log_features_end(LogFeatures *log_features, QueuedJob *queued, double now);

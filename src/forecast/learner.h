/* learner.h - forecasts of waits from features, which improve with each wait that becomes known.
 *
 * Times are seconds, and never go back. A `guess` is the log_of_wait that a simulation expects. A
 * learner gets one always or never, and with them it learns their errors in place of the waits. */
#pragma once

#include "forecast/features.h"
#include "forecast/range.h"

#define NO_GUESS NAN

typedef struct {
    Features features;
    double guess;
    double weight;
} LearnerInput;

/* Returns the weight of one example, which falls with the number of its user's recent jobs. */
static inline double weight_in_burst(double jobs)
{
    return pow(MAX(jobs, 1), -0.65);
}

typedef struct Learner Learner;
typedef struct OpenExample OpenExample;

/* Returns a learner that remembers about the last `memory` examples. */
Learner *learner_create(int memory);
void learner_destroy(Learner *learner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Learner, learner_destroy)

/* Call this before a prediction, after noting everything that happened before `now`. */
void learner_advance(Learner *learner, double now);

/* Predicts the range of a wait. Returns false while it has learnt nothing. */
bool learner_predict(const Learner *learner, const LearnerInput *input, Range *range);

/* Adds an example for the wait that begins at `since`, and was forecast as `predicted`. */
OpenExample *learner_watch(Learner *learner, const LearnerInput *input, const Range *predicted,
                           double since);

/* Ends an example, because its job has started or has left the queue without starting. */
void learner_finish(Learner *learner, OpenExample *example, double when, bool has_started);

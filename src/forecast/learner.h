/* learner.h - forecasts of waits from traits, put right by each that comes true or does not.
 *
 * Times are seconds, and never go back. A `guess` is the log_of_wait that something else expects,
 * and then it is the error of such guesses that is learnt; a learner has one always or never. */
#pragma once

#include "forecast/features.h"
#include "forecast/range.h"

#define NO_GUESS NAN

typedef struct {
    Features features;
    double guess;
    double weight;
} LearnerInput;

/* Of one among a user's many recent jobs, which teach less each. */
static inline double weight_in_burst(double jobs)
{
    return pow(MAX(jobs, 1), -0.65);
}

typedef struct Learner Learner;
typedef struct OpenExample OpenExample;

/* It learns from about the last `memory` questions. */
Learner *learner_create(int memory);
void learner_destroy(Learner *learner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Learner, learner_destroy)

/* Call it before asking, once all that happened before `now` has been told. */
void learner_advance(Learner *learner, double now);

/* False while it has learnt nothing. */
bool learner_answer(const Learner *learner, const LearnerInput *input, Range *range);

/* Watches the wait that begins at `since`, for which `told` was forecast. */
OpenExample *learner_watch(Learner *learner, const LearnerInput *input, const Range *told,
                           double since);

/* The job has started, or has left the queue without. That is the end of the lesson. */
void learner_finish(Learner *learner, OpenExample *example, double when, bool has_started);

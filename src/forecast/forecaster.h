/* forecaster.h - forecasts for a queue whose policy is known. It simulates the queue, and a learner
 * corrects the result from past errors. Most errors come from later jobs that go first. */
#pragma once

#include "forecast/monte_carlo.h"
#include "model/forecast.h"

typedef struct Forecaster Forecaster;

Forecaster *forecaster_create(void);
void forecaster_destroy(Forecaster *forecaster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forecaster, forecaster_destroy)

/* Learns from a stored forecast again. Call it in the order in which they were made. */
void forecaster_recall(Forecaster *forecaster, const Forecast *forecast);

/* Notes a job that has started or ended. Call it once for each end, and in order. */
void forecaster_note(Forecaster *forecaster, const Job *job);

/* Returns the mean fraction of its time limit that a waiting job will run for. */
double forecaster_limit_fraction(const Forecaster *forecaster, const Job *job);

/* Returns when a running job will have run so long that the predictions are stale, or NEVER. */
Instant forecaster_next_overrun(const Forecaster *forecaster);

typedef struct {
    StartRange simulated, corrected; /* before and after the learner's correction */
    StartRange last;                 /* of an array's last task */
} Prediction;

/* Returns a Prediction for each of the snapshot's jobs from the index `first` on. With `kept`, the
 * jobs are real: it will learn from their waits, and adds the Forecasts that are worth storing. */
Prediction *forecaster_predict(Forecaster *forecaster, const SchedSnapshot *snapshot, guint first,
                               Budget budget, GPtrArray *kept);

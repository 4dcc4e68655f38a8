/* forecaster.h - forecasts for a queue whose policy is known: simulations of it, put right by what
 * a learner has seen of their errors. Those come mostly from jobs that arrive later and go first.
 */
#pragma once

#include "forecast/monte_carlo.h"
#include "model/forecast.h"

typedef struct Forecaster Forecaster;

Forecaster *forecaster_create(void);
void forecaster_destroy(Forecaster *forecaster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forecaster, forecaster_destroy)

/* Teaches it a stored forecast again. They come in the order that they were made. */
void forecaster_recall(Forecaster *forecaster, const Forecast *forecast);

/* Tells it of a job that has started or ended. Each end is told once, and in order. */
void forecaster_note(Forecaster *forecaster, const Job *job);

/* As runtime_model_limit_fraction. */
double forecaster_limit_fraction(const Forecaster *forecaster, const Job *job);

/* Returns when a running job will have run so long that the last survey is out of date, or NEVER.
 */
Instant forecaster_next_overrun(const Forecaster *forecaster);

typedef struct {
    StartRange simulated, told;
    StartRange last; /* of an array's last task */
} Prediction;

/* Returns one for each of the present's jobs from `first` on. With `kept`, the jobs are real: it
 * will learn from their waits, and adds the Forecasts that are worth storing. */
Prediction *forecaster_predict(Forecaster *forecaster, const SchedSnapshot *snapshot, guint first,
                               Budget budget, GPtrArray *kept);

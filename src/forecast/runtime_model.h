/* runtime_model.h - how long each user's jobs really run, to draw from in a simulation. */
#pragma once

#include "model/job.h"

typedef struct RuntimeModel RuntimeModel;

RuntimeModel *runtime_model_create(void);
void runtime_model_destroy(RuntimeModel *model);

/* Notes a run that has ended. Call it in the order of the ends. */
void runtime_model_note(RuntimeModel *model, const Job *job);

/* Finds the running jobs that have run far longer than their users' past runs. Until the next
 * call, jobs of their kinds are drawn longer too. Returns when the next is due, or NEVER. */
Instant runtime_model_find_overruns(RuntimeModel *model, const GPtrArray *jobs, Instant now);

/* Returns a hash of the job's user, size and limit. */
uint64_t runtime_model_kind_of(const Job *job);

/* Returns a whole run time for a job that has run for `elapsed`. It is longer than that, unless the
 * limit is reached. The same job and `draw` give the same result. */
Duration runtime_model_draw(const RuntimeModel *model, const Job *job, Duration elapsed, int draw);

/* The mean part of its limit that a job with no history runs for. */
#define DEFAULT_LIMIT_FRACTION 0.45

/* Returns the mean part of its limit that a waiting job will run for. */
double runtime_model_limit_fraction(const RuntimeModel *model, const Job *job);

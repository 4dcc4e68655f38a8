/* jobs.h - the transitions of a job, and what follows from each.
 *
 * Each function changes memory and the store's open transaction together. */
#pragma once

#include "engine/engine.h"

/* Takes ownership of a stored job that waits or runs, and gives it to the scheduler. */
void jobs_add(LocalEngine *local, Job *job, Instant now);

/* Applies an event to a job. If that ends the job, it is freed. */
bool local_apply_event(LocalEngine *local, Job *job, const JobEvent *event, GError **error);

/* Returns the record that stands for just `tasks` of the job's: a new one, unless that is all. */
Job *jobs_split(LocalEngine *local, Job *job, const char *tasks);

/* Queues the next attempt of a job that has ended. */
void jobs_requeue(LocalEngine *local, Job *job, Hold hold, Instant now);

/* Implements engine_import. */
bool jobs_import(Engine *engine, Job *job, const char *source);

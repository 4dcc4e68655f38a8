/* dependencies.h - when each job that waits for a time or for other jobs becomes eligible, within
 * a simulation.
 *
 * Every job is taken to end as its dependents need. A job is known by its index in `jobs`. */
#pragma once

#include "model/job.h"

typedef struct SimDependencies SimDependencies;

SimDependencies *sim_dependencies_create(const GPtrArray *jobs, Instant now);
void sim_dependencies_destroy(SimDependencies *graph);

/* Notes the start of a job, or of one of its tasks. */
void sim_dependencies_note_start(SimDependencies *graph, guint index, int64_t task, Instant time);

/* Notes the end of a job, or of one of its tasks. Ends need not come in order. */
void sim_dependencies_note_end(SimDependencies *graph, guint index, int64_t task, Instant time);

/* Notes the start and the end of all `count` tasks that a job has left, as if they ran together. */
void sim_dependencies_note_rest(SimDependencies *graph, guint index, int64_t count, Instant start,
                                Instant end);

/* Returns when the next job is known to become eligible, or NEVER. */
Instant sim_dependencies_next(const SimDependencies *graph);

/* Takes a job that is eligible by `now`, and sets `*index`. Returns false if there is none. */
bool sim_dependencies_release(SimDependencies *graph, Instant now, guint *index);

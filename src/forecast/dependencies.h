/* dependencies.h - within a simulation, when the jobs that wait for a time or for other jobs may
 * queue.
 *
 * Every job is taken to end as its dependents hope. Jobs are known by their place in a list. */
#pragma once

#include "model/job.h"

typedef struct SimDependencies SimDependencies;

SimDependencies *sim_dependencies_create(const GPtrArray *jobs, Instant now);
void sim_dependencies_destroy(SimDependencies *dependencies);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimDependencies, sim_dependencies_destroy)

/* The job, or one of its tasks, has started or ended. Ends need not come in order. */
void sim_dependencies_note_start(SimDependencies *dependencies, guint place, int64_t task,
                                 Instant time);
void sim_dependencies_note_end(SimDependencies *dependencies, guint place, int64_t task,
                               Instant time);

/* The same for all the `count` tasks that it has left, as if they ran together. */
void sim_dependencies_note_rest(SimDependencies *dependencies, guint place, int64_t count,
                                Instant start, Instant end);

/* When the next gate is known to open, or NEVER. */
Instant sim_dependencies_next(const SimDependencies *dependencies);

/* Gives a job whose gate opens by `now`; false if there is none. */
bool sim_dependencies_release(SimDependencies *dependencies, Instant now, guint *place);

/* chains.h - within a simulation, when the jobs that wait for a time or for other jobs may queue.
 *
 * Every job is taken to end as its dependents hope. Jobs are known by their place in a list. */
#pragma once

#include "model/job.h"

typedef struct Chains Chains;

Chains *chains_create(const GPtrArray *jobs, Instant now);
void chains_destroy(Chains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chains, chains_destroy)

/* The job, or one of its tasks, has started or ended. Ends need not come in order. */
void chains_note_start(Chains *chains, guint place, int64_t task, Instant time);
void chains_note_end(Chains *chains, guint place, int64_t task, Instant time);

/* The same for all the `count` tasks that it has left, as if they ran together. */
void chains_note_rest(Chains *chains, guint place, int64_t count, Instant start, Instant end);

/* When the next gate is known to open, or NEVER. */
Instant chains_next(const Chains *chains);

/* Gives a job whose gate opens by `now`; false if there is none. */
bool chains_release(Chains *chains, Instant now, guint *place);

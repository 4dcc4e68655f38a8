/* waiters.h - which waiting jobs must be reviewed again, and when.
 *
 * A job becomes dirty when a parent changes or its alarm rings, and eligibility.c then reviews it.
 * Reviewing a job that has changed or gone does no harm, so a watch is never taken back. */
#pragma once

#include "engine/local/state.h"

Waiters *waiters_create(void);
void waiters_destroy(Waiters *waiters);

/* Makes `job` dirty when the job `id` changes. `task` is as in Condition. */
void waiters_watch_parent(Waiters *waiters, const Job *job, int64_t id, int64_t task);

/* Makes `job` dirty at `time`. */
void waiters_set_alarm(Waiters *waiters, const Job *job, Instant time);
void waiters_mark_due(Waiters *waiters, Instant now);
Instant waiters_next_alarm(const Waiters *waiters);

/* Makes the next review check the job's own begin time, deadline, dependency and owner. */
void waiters_mark_dirty(Waiters *waiters, const Job *job);

/* Makes the next review check the jobs that depend on one that has started, changed or ended. */
void waiters_wake_dependents(LocalEngine *local, const Job *job);

/* Returns the set of the dirty jobs' ids, and forgets them. Returns NULL if there are none. */
GHashTable *waiters_take_dirty(Waiters *waiters);

/* Returns a copy of an array task that has ended since the last review, or NULL. */
Job *waiters_take_ended_task(Waiters *waiters);

/* Marks the jobs whose aftercorr may name `ended` as dirty, and returns the set of their ids. */
GHashTable *waiters_wake_paired(LocalEngine *local, const Job *ended);

/* dependencies.h - what a dependency's conditions say, given the jobs that they name.
 *
 * The store keeps every run, so it does not matter how long ago a parent ended. */
#pragma once

#include "engine/queries.h"

typedef enum { CONDITION_WAITS, CONDITION_MET, CONDITION_FAILED } ConditionState;

/* A condition that waits may change with the job `id` (and `task`, as in Condition), or at `time`.
 */
typedef struct {
    ConditionState state;
    int64_t id, task;
    Instant time;
} ConditionResult;

ConditionResult dependencies_evaluate(LocalEngine *local, const Job *job,
                                      const Condition *condition, Instant now);

/* Checks a new or edited job's dependency, and rewrites it in its usual form. */
bool dependencies_check(LocalEngine *local, Job *job, GError **error);

/* Implements engine_find_parent. */
Job *dependencies_find_parent(Engine *engine, const Job *job, const Condition *condition);

/* Whether the condition is an aftercorr between two arrays. */
bool dependencies_pairs_tasks(const Job *job, const Condition *condition);

/* Orders Jobs by owner, name and submission, so that a singleton follows the job it waits for. */
int dependencies_compare_names(const void *first, const void *second);

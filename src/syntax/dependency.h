/* dependency.h - what --dependency asks for, read from and written as Slurm's text.
 *
 * A job keeps the conditions that are not met yet, as squeue shows them:
 * "afterok:7_*(unfulfilled),after:9+5(failed)". */
#pragma once

#include "base/foreach.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    AFTER_START,
    AFTER_ANY,
    AFTER_OK,
    AFTER_NOT_OK,
    AFTER_SAME_TASK, /* aftercorr */
    SINGLETON,
} ConditionKind;

typedef struct {
    ConditionKind kind;
    int64_t id, task;
    int64_t minutes; /* AFTER_START only */
    bool has_failed;
} Condition;

typedef struct {
    GArray *conditions;
    bool needs_one; /* "?" stood between them, not "," */
} Dependency;

/* NULL, "" and "0" give no conditions. Clear the result even after a failure. */
bool dependency_parse(const char *text, Dependency *dependency, GError **error);

/* Returns the text that squeue shows; NULL if there are no conditions. */
char *dependency_format(const Dependency *dependency);

/* Returns Slurm's word, such as "afterok". */
const char *condition_word(ConditionKind kind);

void dependency_clear(Dependency *dependency);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dependency, dependency_clear)

#define FOR_EACH_CONDITION(condition, dependency)                                                  \
    FOR_EACH_ELEMENT(Condition, condition, (dependency)->conditions)

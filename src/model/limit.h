/* limit.h - a cap on what some running jobs may hold together.
 *
 * A job is under a list of limits (policy_limits_of), and starts only if it fits under each.
 * The scheduler treats every limit alike. The scope only says what a limit is called. */
#pragma once

#include "base/foreach.h"
#include "model/machine.h"

#define NO_CAP (INT64_C(1) << 60) /* more than anyone has, and safe to subtract from */

typedef enum { SCOPE_USER_IN_QOS, SCOPE_COUNT } LimitScope;

/* Jobs count against the same limit if its scope, its subject and its user are the same. */
typedef struct {
    LimitScope scope;
    const char *subject;    /* the name of what sets it, such as a QoS */
    const char *user;       /* NULL if several users share it */
    const int64_t *amounts; /* by Resource; NO_CAP where it sets none */
} Limit;

typedef struct {
    const char *key;                     /* in JSON */
    const char *noun;                    /* for its subject, in a message */
    const char *reasons[RESOURCE_COUNT]; /* Slurm's reasons for a job that waits for it */
    int refusals[RESOURCE_JOBS];         /* the ErrorCode for a job that is over it on its own */
} ScopeNames;

extern const ScopeNames limit_scopes[SCOPE_COUNT];

/* Finds the scope and the resource that have `code` among their refusals, or returns false. */
bool limit_find_refusal(int code, LimitScope *scope, Resource *resource);

/* Appends `limit` to an array of Limit, unless it caps nothing. */
void limits_add(GArray *limits, Limit limit);

/* Returns the largest amount of each resource that all of the limits allow. */
Resources limits_max_resources(const GArray *limits);

/* renames.h - carrying the store's records over to the names of a new policy.
 *
 * The store notes the names that the last policy had, and the renames that it declared. So each
 * rename is made once, in one transaction with its audit entry. A long history is too much for
 * that transaction, so it only records the work that is left, which goes on between requests and
 * after a restart. Reports wait for it. */
#pragma once

#include "daemon/daemon.h"

/* How a policy's names differ from those that the store knows. */
typedef struct {
    GArray *renames; /* the Renames that have not been made yet */
    GArray *likely;  /* Renames that it seems to mean, but does not declare */

    /* The notes before and after, which own the names above. */
    json_t *before, *after;
} RenamePlan;

RenamePlan *rename_plan_create(Store *store, const Policy *policy);
void rename_plan_destroy(RenamePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RenamePlan, rename_plan_destroy)

/* Returns a plan with only the likely renames that a start of the daemon has not made. */
RenamePlan *rename_plan_of_missed(Store *store);

/* What becomes of the likely renames, which `fatia doctor` reports for as long as they are kept. */
typedef enum { MISSED_ADD, MISSED_KEEP, MISSED_FORGET } MissedRule;

/* Writes the plan to the store. Once that is committed, the engine must be given the policy. */
void renames_write(Daemon *daemon, RenamePlan *plan, const Policy *policy, MissedRule rule,
                   const char *actor);

/* Logs the renames of a plan that has been committed. */
void renames_log(const RenamePlan *plan);

/* Renames a little more of the history, if that is due. */
void renames_turn(Daemon *daemon);

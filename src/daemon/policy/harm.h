/* harm.h - what a policy does to the jobs and records that were made under an earlier one:
 * jobs that can never start, caps that are lifted, and use that is lost to a rename. */
#pragma once

#include "daemon/policy/renames.h"

/* Adds a HealthCheck for each harm that `policy` would do in place of the one in force. If it is
 * the one in force, the harm that it has done counts too. */
bool policy_harm_predict(Daemon *daemon, const Policy *policy, const RenamePlan *plan,
                         GPtrArray *checks, GError **error);

/* Adds a HealthCheck for each harm that the policy in force is doing. */
bool policy_harm_check(Daemon *daemon, GPtrArray *checks, GError **error);

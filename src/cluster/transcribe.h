/* transcribe.h - Slurm's settings in the policy file's words, whether or not they make a valid one.
 */
#pragma once

#include "cluster/setup.h"
#include "policy/policy.h"

/* `own` is as for slurm_live_policy, or NULL. Beside Slurm's settings, a QoS may have "NeedsGrant",
 * and a user a "TopUp" to take off their quota. */
GString *transcribe_setup(const json_t *live, const Policy *own);

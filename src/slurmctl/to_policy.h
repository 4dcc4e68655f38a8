/* to_policy.h - Slurm's settings as the text of a policy file, which may not be valid. */
#pragma once

#include "slurmctl/config.h"

/* `own` is as for slurm_live_policy, or NULL. Beside Slurm's settings, a QoS may have "NeedsGrant",
 * and a user a "TopUp" to take off their quota. */
GString *config_to_policy(const json_t *live, const Policy *own);

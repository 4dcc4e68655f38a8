/* whoami_slurm.h - correcting the report of `fatia whoami` by what a cluster's Slurm allows. */
#pragma once

#include "base/json.h"

/* Replaces the accounts, partitions, QoS and refusal with Slurm's. If Slurm does not tell this
 * caller, the report stays as the policy has it, and "unconfirmed" says why. */
void whoami_ask_slurm(json_t *report);

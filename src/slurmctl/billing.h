/* billing.h - what Slurm bills for a job's TRES. */
#pragma once

#include "base/json.h"

/* `tres` is an object of amounts by Slurm's names, with "mem" in MiB. `weights` is a partition's
 * TRESBillingWeights, and `flags` is PriorityFlags; either may be "".
 *
 * Returns the billing of an hour, cut to a whole number as in sacct. Appends to `rates` an object
 * for each TRES that has a weight: its "tres", "amount" and "rate", with memory in GiB, and whether
 * it is "counted". Under MAX_TRES only the most expensive of a node's TRES is counted. */
double slurm_bill(const json_t *tres, const char *weights, const char *flags, json_t *rates);

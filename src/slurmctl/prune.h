/* prune.h - removing what a policy lacks, unless something that stays still needs it. */
#pragma once

#include "slurmctl/config.h"

/* Adds to `desired` the removal of whatever else is in the sections that the file has. Returns a
 * sentence for each thing that must stay, or NULL. */
char **slurm_prune(json_t *desired, const Policy *policy, const json_t *live);

/* Returns what pruning would remove, in a few words, or NULL if that is nothing. */
char *slurm_describe_surplus(const json_t *desired, const Policy *policy, const json_t *live);

/* read_config.h - reading a running cluster's configuration. */
#pragma once

#include "slurmctl/command.h"

json_t *slurm_read_config(GError **error);

/* Also reads what only an export or an undo needs: descriptions, comments, coordinators, WCKeys and
 * the other clusters of the slurmdbd. It fails if PrivateData hides any of the configuration from
 * the user who runs it. */
json_t *slurm_read_whole_config(GError **error);

/* Returns a partition with the settings of a line of slurm.conf, in their one spelling. */
json_t *read_config_partition_line(const json_t *pairs);

/* read_config.h - reading a running cluster's setup. */
#pragma once

#include "slurmctl/config.h"

json_t *slurm_read_config(GError **error);

/* Also reads what only an export or an undo needs: descriptions, comments, coordinators, WCKeys and
 * the other clusters of the slurmdbd. It fails if PrivateData hides any of the setup from the user
 * who runs it. */
json_t *slurm_read_whole_config(GError **error);

/* Returns a partition with the settings of a line of slurm.conf, in their one spelling. */
json_t *read_config_partition_line(const json_t *pairs);

/* "Key=value", or "Key = value", with `separator` after each. */
json_t *read_config_pairs(const char *text, const char *separator);

/* For read_accounts.c. The first puts a value into its one spelling. */
void read_config_value(json_t *item, const char *setting, const char *printed);
bool read_config_named(json_t *config, ConfigPart part, const char *const *argv,
                       const char *const *columns, GError **error);
bool read_config_accounts(json_t *config, GError **error);

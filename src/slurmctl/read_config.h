/* read_config.h - reading a running cluster's configuration. */
#pragma once

#include "slurmctl/config.h"

json_t *slurm_read_config(GError **error);

/* Also reads what only an export or an undo needs: descriptions, comments, coordinators, WCKeys and
 * the other clusters of the slurmdbd. It fails if PrivateData hides any of the configuration from
 * the user who runs it. */
json_t *slurm_read_whole_config(GError **error);

/* Returns a partition with the settings of a line of slurm.conf, in their one spelling. */
json_t *read_config_partition_line(const json_t *pairs);

/* Reads pairs like "Key=value", or "Key = value", with `separator` after each. */
json_t *read_config_pairs(const char *text, const char *separator);

/* Returns an object for each line of `scontrol show KIND NAME`. `name` may be NULL, for all. */
json_t *slurm_show(const char *kind, const char *name, GError **error);

/* Returns the settings of `scontrol show config`. */
json_t *slurm_show_config(GError **error);

/* Sets a value that a command has printed, in its one spelling. */
void read_config_value(json_t *item, const char *setting, const char *printed);

/* Adds an item for each row that the command prints. The first column has its name. */
bool read_config_named(json_t *config, ConfigPart part, const char *const *argv,
                       const char *const *columns, GError **error);

/* Adds the associations, QoS and users. */
bool read_config_accounts(json_t *config, GError **error);

/* apply.h - making changes in Slurm, through sacctmgr and scontrol. */
#pragma once

#include "slurmctl/config.h"

/* Skips the differences in slurm.conf. It goes on after a failure, and reports the first. Slurm may
 * answer one change with another, so read its configuration again afterwards. */
bool slurm_apply(const json_t *live, const GPtrArray *differences, GError **error);

/* Returns the commands that slurm_apply would run, each a GStrv, without those for reservations and
 * for waiting jobs. */
GPtrArray *slurm_list_commands(const json_t *live, const GPtrArray *differences);

/* apply.h - making differences go away, through sacctmgr and scontrol. */
#pragma once

#include "slurmctl/config.h"

/* Passes over those of slurm.conf. It goes on after a failure, and reports the first. Slurm may
 * answer one change with another, so survey again afterwards. */
bool slurm_apply(const json_t *live, const GPtrArray *differences, GError **error);

/* Returns the commands that slurm_apply would run, each a GStrv, without those for reservations and
 * for waiting jobs. */
GPtrArray *slurm_list_commands(const json_t *live, const GPtrArray *differences);

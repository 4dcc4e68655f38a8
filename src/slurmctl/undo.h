/* undo.h - a shell script that takes back what `apply` is about to do. */
#pragma once

#include "slurmctl/config.h"

/* `live` is from slurm_read_whole_config, and `pins` is as in effects.h. The script needs only
 * Slurm's commands. It skips what was never changed, so it serves after an interrupted `apply` too.
 * `include_step` is shell text that restores the include file. */
char *slurm_undo_script(const json_t *live, const GPtrArray *differences, const json_t *pins,
                        const char *include_step);

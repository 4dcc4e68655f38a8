/* conf.h - what must be in slurm.conf, as a file for it to include. */
#pragma once

#include "cluster/setup.h"

/* Its lines replace those of the same keys, so they keep what the wishes leave alone; and it keeps
 * the other lines that it had `before`, which may be NULL. */
char *slurm_write_conf(const json_t *live, const json_t *wished, const char *before);

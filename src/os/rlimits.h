/* rlimits.h - passing soft resource limits from one process to another, as text such as
 * "NOFILE=1024,CORE=0". The names are those of Slurm's --propagate. */
#pragma once

#include <glib.h>

/* Returns the caller's limits that `choice` names: a list such as "NOFILE,STACK", ALL or NONE. NULL
 * and "" mean ALL. Fails with ERROR_USAGE for an unknown name. */
char *rlimits_describe(const char *choice, GError **error);

/* Sets the caller's soft limits, each at most to its hard limit, and skips malformed ones. `limits`
 * may be NULL. It allocates nothing, so a low limit on memory cannot make it fail. */
void rlimits_apply(const char *limits);

/* node_fields.h - a node of the daemon's status report, spelt as Slurm spells it. */
#pragma once

#include "base/json.h"

/* `part` is "total" or "allocated". */
int64_t node_amount(const json_t *node, const char *part, const char *resource);

/* "mix", or in full "mixed". */
const char *node_state(const json_t *node, bool in_full);

/* "gpu:l40s:4,gpu:a100:2", of them all or of those in use. */
char *node_describe_gpus(const json_t *node, bool in_use);

/* Of this machine, which is the node. */
double node_load(void);
int64_t node_free_mib(void);

/* Whether reservations hold all of it now. */
bool node_is_reserved(const json_t *node);

/* node_fields.h - a node of the daemon's status report, spelt as Slurm spells it. */
#pragma once

#include "base/json.h"
#include "model/machine.h"

/* Returns the resources of a `part`, which is "total", "allocated" or "reserved". */
Resources node_resources(const json_t *node, const char *part);

/* Returns a state such as "mix", or in full "mixed". */
const char *node_state(const json_t *node, bool in_full);

/* Returns a list such as "gpu:l40s:4,gpu:a100:2", of all GPUs or only of those in use. */
char *node_describe_gpus(const json_t *node, bool in_use);

/* The load and the free memory are read from this machine, which is the node. */
double node_load(void);
int64_t node_free_mib(void);

/* Whether reservations hold all of it now. */
bool node_is_reserved(const json_t *node);

/* export.h - a cluster's configuration as a policy file. */
#pragma once

#include "model/decisions.h"
#include "slurmctl/config.h"

typedef struct {
    GString *text;
    Policy *policy;   /* of that text; NULL if nothing valid could be made of the cluster */
    char **omissions; /* what the format cannot express, a line each */
} Export;

/* What the decisions have put in Slurm is left out. Where the file would differ from the cluster,
 * it says to leave that alone. */
Export slurm_export(const json_t *live, const Decisions *decisions, Instant now);

/* Returns the policy for a scheduler, or NULL. It takes from `own` what only that knows: the zone,
 * the quotas and the expiries. */
Policy *slurm_live_policy(const json_t *live, const Policy *own);

void export_clear(Export *export);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Export, export_clear)

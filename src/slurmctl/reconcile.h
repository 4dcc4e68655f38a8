/* reconcile.h - keeping Slurm in step with what people decide and with the date, and with nothing
 * else.
 *
 * The baseline has each setting that was last put in Slurm for such a reason. If its desired value
 * has changed since, it is set again. If only its value in Slurm has changed, someone changed it by
 * hand, and that is drift. */
#pragma once

#include "model/decisions.h"
#include "slurmctl/config.h"

typedef struct {
    json_t *live;      /* afterwards */
    char **done;       /* the changes that were made, a line each */
    GPtrArray *checks; /* the drift, and what Slurm refused */
} Reconciliation;

/* Updates the configuration `baseline`. Fails if Slurm's configuration cannot be read. */
bool slurm_reconcile(const Policy *policy, const Decisions *decisions, Instant now,
                     json_t *baseline, Reconciliation *reconciliation, GError **error);

void reconciliation_clear(Reconciliation *reconciliation);

/* change_plan.h - what a policy would change in Slurm, and changing exactly that. */
#pragma once

#include "model/decisions.h"
#include "slurmctl/conf_files.h"

typedef struct {
    const Policy *policy;
    const Decisions *decisions; /* NULL if unknown; whatever they may have set then stays */
    bool prunes;
} ChangePlanRequest;

typedef struct {
    ChangePlanRequest request;
    json_t *live;     /* from slurm_read_whole_config */
    ConfFiles *files; /* NULL if `no_files` says why */
    GError *no_files;
    json_t *desired;
    GPtrArray *differences; /* everything that will change, with the side effects */
    json_t *pins;           /* as in effects.h */
    char **spared;          /* the changes that are left out, as the decisions are unknown */
    char **kept;            /* why pruning leaves some things */

    json_t *with_effects; /* what `differences` borrows from */
} ChangePlan;

/* Fails if Slurm cannot be read whole, or if the policy does not fit this cluster. */
ChangePlan *change_plan_create(const ChangePlanRequest *request, Instant now, GError **error);

void change_plan_destroy(ChangePlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChangePlan, change_plan_destroy)

bool change_plan_touches(const ChangePlan *plan, ConfigPart part);

/* Adds the new QoS. Call it before the include file is written: slurmctld does not start if that
 * names a QoS which is missing. */
bool change_plan_add_qos(const ChangePlan *plan, GError **error);

/* Makes the other changes, apart from those to slurm.conf. It never adds to them, whatever Slurm
 * shows meanwhile. `*unannounced` gets a line for each other difference that it finds afterwards,
 * even if it fails. */
bool change_plan_carry_out(const ChangePlan *plan, Instant now, char ***unannounced,
                           GError **error);

/* wishes.h - the setup that a policy and the decisions ask of Slurm. */
#pragma once

#include "base/phrase.h"
#include "cluster/setup.h"
#include "model/decisions.h"
#include "policy/policy.h"

/* `live` says what there is to leave alone, and to build on. With a `now` of 0 nobody has expired
 * yet. */
json_t *slurm_wishes(const Policy *policy, const Decisions *decisions, Instant now,
                     const json_t *live);

/* Adds the removal of whatever else is in the sections that the file has. */
void slurm_wish_away_the_rest(json_t *wished, const Policy *policy, const json_t *live);

/* Takes out what `slurm.leave_alone` names. */
void slurm_leave_alone(json_t *wished, const Policy *policy);

/* What pruning would remove, in a few words; NULL if nothing. */
char *slurm_describe_the_rest(const json_t *wished, const Policy *policy, const json_t *live);

/* For the files of this room. */
typedef struct {
    const Policy *policy;
    const Decisions *decisions;
    Instant now;
    const json_t *live;
    json_t *setup;
    bool has_gpus;
    Phrases *phrases;
} Wisher;

/* Slurm keeps the names of accounts and QoS in lower case, and by default those of users. */
const char *wisher_lower(const Wisher *wisher, const char *name);
const char *wisher_user(const Wisher *wisher, const char *name);

void wish_people(const Wisher *wisher); /* with their QoS */
void wish_reservations(const Wisher *wisher);

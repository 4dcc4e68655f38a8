/* desired.h - the configuration that a policy and the decisions ask of Slurm. */
#pragma once

#include "base/string_pool.h"
#include "model/decisions.h"
#include "slurmctl/config.h"

/* `live` says what there is to leave alone, and to build on. With a `now` of 0 nobody has expired
 * yet. */
json_t *slurm_desired_config(const Policy *policy, const Decisions *decisions, Instant now,
                             const json_t *live);

/* Fails if the policy names another cluster. */
bool slurm_check_cluster(const Policy *policy, const json_t *live, GError **error);

/* Fails if a partition of the policy has a node that Slurm lacks. */
bool slurm_check_nodes(const Policy *policy, const json_t *live, GError **error);

/* For a configuration that was computed without knowing the decisions. Takes out whatever would
 * undo a grant, a top-up or approved shares, if there were any, and returns what it took out. */
json_t *slurm_spare_decisions(json_t *desired, const Policy *policy, const json_t *live);

/* The rest is shared by the desired*.c files. */
typedef struct {
    const Policy *policy;
    const Decisions *decisions;
    Instant now;
    const json_t *live;
    json_t *config;
    bool has_gpus;
    StringPool *strings;
} DesiredBuilder;

/* Slurm keeps the names of accounts and QoS in lower case. */
static inline const char *desired_lower(const DesiredBuilder *builder, const char *name)
{
    return pool_keep(builder->strings, g_utf8_strdown(name, -1));
}

/* By default, Slurm keeps the names of users in lower case too. */
static inline const char *desired_user_name(const DesiredBuilder *builder, const char *name)
{
    const char *lower = desired_lower(builder, name);
    bool is_lowered = !config_find(builder->live, PART_USER, name) &&
                      config_find(builder->live, PART_USER, lower);
    return is_lowered ? lower : name;
}

void desired_accounts(const DesiredBuilder *builder); /* with their QoS */

/* Returns the name of the user's quota QoS. */
const char *desired_quota_qos(const DesiredBuilder *builder, const User *user);
bool user_has_quota(const Policy *policy, const User *user);
void desired_quotas(const DesiredBuilder *builder); /* after the QoS */

void desired_reservations(const DesiredBuilder *builder);

#include "slurmctl/unsupported.h"

#include "base/foreach.h"
#include "base/text.h"
#include "slurmctl/desired.h"
#include "slurmctl/reserved_gpus.h"

#include <string.h>

static void check_nodes(const Policy *policy, const json_t *live, GPtrArray *checks)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    bool keeps = false;
    bool fences = false;
    FOR_EACH(const Node, node, policy->nodes.all) {
        if (policy->has.nodes && !config_find(live, PART_NODE, node->name))
            g_ptr_array_add(missing, node->name);
        keeps |= node->keep_per_gpu.cpus || node->keep_per_gpu.memory;
        fences |= node->fence_gpus;
    }
    g_autofree char *names = text_list(missing);
    if (missing->len > 0)
        health_check_add(checks, "nodes", HEALTH_FAULT, "Copy 'nodes' from 'fatia policy export'.",
                         "Slurm has no node %s.", names);
    if (keeps)
        health_check_add(
            checks, "keep", HEALTH_OFF,
            "Send such jobs to a partition with 'gpus: false', and set its MaxCPUsPerNode.",
            "Slurm has no 'keep_per_gpu', so jobs can take the CPUs and memory that free "
            "GPUs need.");
    if (fences)
        health_check_add(checks, "fence", HEALTH_OFF,
                         "Limit logins to the nodes with pam_slurm_adopt.",
                         "Slurm has no 'fence_gpus'.");
}

/* Reports the first funded node some of whose GPUs cannot be reserved. */
static void check_gpu_parts(const Policy *policy, const json_t *live, GPtrArray *checks)
{
    FOR_EACH(const Funding, funding, policy->funding) {
        const json_t *node = funding->node ? config_find(live, PART_NODE, funding->node) : NULL;
        g_autoptr(json_t) types = slurm_gpu_types(item_get(node, "Gres"));
        FOR_EACH_MEMBER(type, count, types) {
            g_autoptr(GError) error = NULL;
            if (slurm_check_gpu_node(live, funding->node, type, &error))
                continue;
            health_check_add(
                checks, "gpu parts", HEALTH_OFF, NULL,
                "On %s, whole nodes or cores can be reserved, but not some of a node's "
                "GPUs: %s.",
                funding->node, error->message);
            return;
        }
    }
}

static bool slurm_has(const json_t *live, ConfigPart part, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return config_find(live, part, part == PART_PARTITION ? name : lower);
}

static void check_renames(const Policy *policy, const json_t *live, GPtrArray *checks)
{
    static const struct {
        ConfigPart part;
        const char *loss;
    } kinds[] = {
        [NAME_ACCOUNT] = {PART_ACCOUNT, "its fair-share usage or its jobs"},
        [NAME_QOS] = {PART_QOS, "its jobs, so they do not count against the new caps"},
        [NAME_PARTITION] = {PART_PARTITION, "its jobs"},
    };
    g_autoptr(GArray) renames = policy_renames(policy);
    FOR_EACH_RENAME(rename, renames)
        if (slurm_has(live, kinds[rename->kind].part, rename->old_name) &&
            g_ascii_strcasecmp(rename->old_name, rename->new_name) != 0)
            health_check_add(
                checks, "renames", HEALTH_PARTLY,
                "Move its waiting jobs with 'scontrol update'. Once its jobs have ended, "
                "run 'fatia policy apply --prune' and 'fatia policy reload'.",
                "Slurm cannot rename %s %s: %s does not get %s.", name_kind_words[rename->kind],
                rename->old_name, rename->new_name, kinds[rename->kind].loss);
}

/* Finds renames without 'formerly': a user's account has given way to one that Slurm lacks. */
static void check_likely_renames(const Policy *policy, const json_t *live, GPtrArray *checks)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const Account, account, policy->accounts.all) {
        g_hash_table_add(seen, g_ascii_strdown(account->name, -1));
        FOR_EACH(const char, name, account->former_names)
            g_hash_table_add(seen, g_ascii_strdown(name, -1));
    }
    FOR_EACH(const User, user, policy->users.all) {
        const char *old = item_get(config_find(live, PART_USER, user->name), "DefaultAccount");
        if (*old && !g_str_equal(old, ROOT) && !slurm_has(live, PART_ACCOUNT, user->account) &&
            g_hash_table_add(seen, g_strdup(old)))
            health_check_add(
                checks, "renames", HEALTH_PARTLY, "Keep the old name, or add 'formerly'.",
                "Account %s seems to be renamed to %s, which will not get its fair-share "
                "usage or its jobs.",
                old, user->account);
    }
}

void slurm_find_unsupported(const Policy *policy, const json_t *live, GPtrArray *checks)
{
    check_nodes(policy, live, checks);
    if (policy->funding->len > 0)
        health_check_add(checks, "reserving", HEALTH_PARTLY, NULL,
                         "Caps also apply inside a reservation, and reserving part of a node "
                         "reserves no memory. "
                         "The rules apply to requests made through Fatia, but not to an "
                         "administrator's scontrol.");
    check_gpu_parts(policy, live, checks);
    check_renames(policy, live, checks);
    check_likely_renames(policy, live, checks);
    if (policy_makes_promises(policy))
        health_check_add(
            checks, "promises", HEALTH_OFF,
            "Set 'priority.promise_after: unlimited', and perhaps a higher weight for age.",
            "Slurm promises no start, so other jobs can overtake a job for ever.");
    if (policy->unknown_users == UNKNOWN_USERS_OWN_ACCOUNT)
        health_check_add(checks, "strangers", HEALTH_OFF, "List everyone under 'users'.",
                         "Slurm makes no account for a user whom the policy does not list.");
    if (policy_has_quotas(policy))
        health_check_add(
            checks, "quotas", HEALTH_PARTLY, NULL,
            "Each quota is a QoS with the caps of its holder's default one, and the holder "
            "can use no other.");
}

void slurm_check_health(const json_t *live, const char *user, GPtrArray *checks)
{
    g_autofree char *as_slurm_user = g_strconcat(user, "(", NULL);
    g_autofree char *fix =
        g_strdup_printf("sacctmgr add user %s account=root fairshare=0 adminlevel=admin", user);
    if (json_is_at(config_find(live, PART_USER, user), "AdminLevel", "Administrator") ||
        g_str_has_prefix(config_fact(live, "SlurmUser"), as_slurm_user))
        health_check_add(checks, "admin", HEALTH_OK, NULL,
                         "fatiad's user, %s, is a Slurm administrator.", user);
    else
        health_check_add(
            checks, "admin", HEALTH_FAULT, fix,
            "fatiad's user, %s, is not a Slurm administrator, so it can change nothing, and "
            "may not see every job.",
            user);

    const char *gatherer = config_fact(live, "JobAcctGatherType");
    if (!*gatherer || g_str_has_suffix(gatherer, "/none"))
        health_check_add(
            checks, "use", HEALTH_OFF, "Set JobAcctGatherType=jobacct_gather/cgroup.",
            "Slurm measures no job's CPU time or memory, so reports have no efficiency.");
    else
        health_check_add(checks, "use", HEALTH_PARTLY, NULL,
                         "A job's CPU time and peak memory are known once it has ended.");
    health_check_add(
        checks, "gpu use", HEALTH_OFF, NULL,
        "GPUs are not measured, so there are no alerts for idle GPUs or stalled jobs.");
    if (!strstr(config_fact(live, "TaskPlugin"), "cgroup"))
        health_check_add(checks, "confining", HEALTH_OFF,
                         "Set TaskPlugin=task/cgroup, and ConstrainDevices=yes in cgroup.conf.",
                         "Slurm does not confine jobs to their memory and GPUs.");
    health_check_add(
        checks, "refusals", HEALTH_PARTLY, NULL,
        "Slurm accepts a few jobs that can never run, and its refusals do not state the "
        "limit; 'fatia when' with the same options does.");
    health_check_add(checks, "crashes", HEALTH_PARTLY, NULL,
                     "slurmctld can lose a job that it accepted in the 5 s before it crashed.");
}

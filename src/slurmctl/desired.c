#include "slurmctl/desired.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/size.h"
#include "slurmctl/parse.h"

#include <inttypes.h>
#include <string.h>

static void set_fairshare(const Policy *policy, json_t *conf)
{
    Algorithm algorithm = policy->fairshare.algorithm;
    item_mark(conf, "PriorityFlags", "DEPTH_OBLIVIOUS", algorithm == ALGORITHM_DEPTH_OBLIVIOUS);
    item_mark(conf, "PriorityFlags", "NO_FAIR_TREE",
              algorithm == ALGORITHM_CLASSIC || algorithm == ALGORITHM_DEPTH_OBLIVIOUS);
    item_set_duration(conf, "PriorityDecayHalfLife", policy->fairshare.half_life);
}

static void set_priority(const Policy *policy, json_t *conf)
{
    const Factors *weights = &policy->priority.weights;
    bool is_multifactor = policy->priority.order == ORDER_MULTIFACTOR;
    item_set(conf, "PriorityType", "priority/%s", is_multifactor ? "multifactor" : "basic");
    if (!is_multifactor)
        return;
    item_set_duration(conf, "PriorityMaxAge", policy->priority.max_age);
    item_set(conf, "PriorityWeightFairShare", "%.0f", weights->fairshare);
    item_set(conf, "PriorityWeightAge", "%.0f", weights->age);
    item_set(conf, "PriorityWeightQOS", "%.0f", weights->qos);
    item_set(conf, "PriorityWeightJobSize", "%.0f", weights->size);
}

static bool has_weights(const json_t *conf)
{
    FOR_EACH_MEMBER(setting, value, conf)
        if (g_str_has_prefix(setting, "PriorityWeight") && !json_is_at(conf, setting, "0"))
            return json_is_at(conf, "PriorityType", "priority/multifactor");
    return false;
}

/* A section that the file lacks gets its defaults only where Slurm has nothing of its own. */
static void add_conf(const DesiredBuilder *builder)
{
    const Policy *policy = builder->policy;
    const json_t *live = config_find(builder->live, PART_CONF, SLURM_CONF);
    json_t *conf = config_add(builder->config, PART_CONF, SLURM_CONF);
    if (policy->has.priority || !has_weights(live))
        set_priority(policy, conf);
    if (policy->priority.order == ORDER_MULTIFACTOR &&
        (policy->has.fairshare || !has_weights(live)))
        set_fairshare(policy, conf);
    if (policy->has.kill_wait)
        item_set(conf, "KillWait", "%" PRId64, policy->kill_wait / SECOND);
    if (policy->has.partitions)
        item_set(conf, "EnforcePartLimits",
                 json_is_at(live, "EnforcePartLimits", "ANY") ? "ANY" : "ALL");
    if (builder->has_gpus)
        item_mark(conf, "AccountingStorageTRES", "gres/gpu", true);
    /* Without the users in the file, this would shut everybody out. With "safe", a job starts only
     * if its quota lasts to its limit. */
    for (const char *const *rule = (const char *[]){"associations", "limits", "qos", "safe", NULL};
         policy->has.users && *rule; rule++)
        item_mark(conf, "AccountingStorageEnforce", *rule, true);
}

static const char *find_missing_node(const Policy *policy, const Partition *partition,
                                     const json_t *live)
{
    FOR_EACH(const Node, node, partition->nodes)
        if (policy->has.nodes && !config_find(live, PART_NODE, node->name))
            return node->name;
    return NULL;
}

bool slurm_check_nodes(const Policy *policy, const json_t *live, GError **error)
{
    FOR_EACH(const Partition, partition, policy->partitions.all) {
        const char *missing = find_missing_node(policy, partition, live);
        if (policy->has.partitions && missing &&
            !slurm_is_left_alone(policy, PART_PARTITION, partition->name, "Nodes"))
            return fail(error, ERROR_FAILED,
                        "partition %s has the node %s, which Slurm lacks; add it to slurm.conf, or "
                        "copy 'nodes' from 'fatia policy export'",
                        partition->name, missing);
    }
    return true;
}

bool slurm_check_cluster(const Policy *policy, const json_t *live, GError **error)
{
    const char *cluster = config_fact(live, "ClusterName");
    return !policy->has.cluster || g_ascii_strcasecmp(cluster, policy->cluster) == 0 ||
           fail(error, ERROR_FAILED,
                "the policy is for cluster %s, and this is %s; use the right file, or correct its "
                "'cluster'",
                policy->cluster, cluster);
}

/* In a file without `nodes`, a partition has all of Slurm's. */
static void set_nodes(const DesiredBuilder *builder, const Partition *partition, json_t *item)
{
    if (find_missing_node(builder->policy, partition, builder->live))
        return;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    if (builder->policy->has.nodes)
        FOR_EACH(const Node, node, partition->nodes)
            g_ptr_array_add(names, node->name);
    else
        FOR_EACH_MEMBER(name, node, config_part(builder->live, PART_NODE))
            g_ptr_array_add(names, (char *)name);
    item_set_names(item, "Nodes", names);
}

/* No update can remove a default time, but the maximum time has the same effect. */
static void set_default_time(const Partition *partition, const json_t *live, json_t *item)
{
    const char *max_time = item_get(item, "MaxTime");
    if (partition->default_time && partition->default_time < partition->max_time)
        item_set_duration(item, "DefaultTime", partition->default_time);
    else if (*item_get(live, "DefaultTime"))
        item_set(item, "DefaultTime", "%s", *max_time ? max_time : "UNLIMITED");
    else
        item_set(item, "DefaultTime", "%s", "");
}

static void add_partition(const DesiredBuilder *builder, const Partition *partition)
{
    const Policy *policy = builder->policy;
    const json_t *live = config_find(builder->live, PART_PARTITION, partition->name);
    json_t *item = config_add(builder->config, PART_PARTITION, partition->name);
    set_nodes(builder, partition, item);
    item_set(item, "Default", "%s", partition == policy->default_partition ? "YES" : "");
    item_set_duration(item, "MaxTime", partition->max_time);
    set_default_time(partition, live, item);
    int64_t memory = policy->has.nodes || partition->default_memory_per_cpu
                         ? partition_memory_per_cpu(partition, partition->nodes->pdata[0])
                         : GIB;
    item_set(item, "DefMemPerCPU", "%" PRId64, memory / MIB);

    g_autoptr(GPtrArray) accounts = g_ptr_array_new(); /* not every version admits those below */
    FOR_EACH(const Account, account, policy->accounts.all)
        if (partition->accounts->len && policy_partition_admits(policy, partition, account->name))
            g_ptr_array_add(accounts, (char *)desired_lower(builder, account->name));
    item_set_names(item, "AllowAccounts", accounts);

    bool bars_gpus = !partition->has_gpus && builder->has_gpus;
    if (bars_gpus || json_is_at(live, "QoS", NO_GPUS_QOS))
        item_set(item, "QoS", "%s", bars_gpus ? NO_GPUS_QOS : "");
    if (bars_gpus) {
        json_t *qos = config_add(builder->config, PART_QOS, NO_GPUS_QOS);
        item_set_entry(qos, "MaxTRES", "gres/gpu", "0");
        item_mark(qos, "Flags", "DenyOnLimit", true);
    }
}

/* Slurm keeps its own weights unless the file has billing, or has quotas, which are counted in the
 * file's billing. A new partition is billed as the others are. */
static void set_billing(const DesiredBuilder *builder)
{
    const Policy *policy = builder->policy;
    bool is_described = policy->has.billing || policy_has_quotas(policy);
    const char *own = NULL;
    FOR_EACH_MEMBER(name, item, is_described ? NULL : config_part(builder->live, PART_PARTITION))
        if (!own && !json_is_at(item, "TRESBillingWeights", "CPU=1"))
            own = item_get(item, "TRESBillingWeights");
    g_autofree char *weights = spell_billing(policy->billing.cpu, policy->billing.memory_gb,
                                             builder->has_gpus ? policy->billing.gpu : 0);
    if (!own && !policy->has.partitions)
        FOR_EACH_MEMBER(name, item, config_part(builder->live, PART_PARTITION))
            config_add(builder->config, PART_PARTITION, name);
    FOR_EACH_MEMBER(name, item, config_part(builder->config, PART_PARTITION))
        if (!own || !config_find(builder->live, PART_PARTITION, name))
            item_set(item, "TRESBillingWeights", "%s", own ? own : weights);
}

json_t *slurm_desired_config(const Policy *policy, const Decisions *decisions, Instant now,
                             const json_t *live)
{
    g_autoptr(StringPool) strings = string_pool_create();
    DesiredBuilder builder = {.policy = policy,
                              .decisions = decisions,
                              .now = now,
                              .live = live,
                              .config = config_create(),
                              .strings = strings};
    FOR_EACH_MEMBER(name, node, config_part(live, PART_NODE))
        builder.has_gpus |= strstr(item_get(node, "Gres"), "gpu:") != NULL;
    add_conf(&builder);
    desired_accounts(&builder);
    if (policy->has.partitions)
        FOR_EACH(const Partition, partition, policy->partitions.all)
            add_partition(&builder, partition);
    set_billing(&builder);
    desired_quotas(&builder);
    desired_reservations(&builder);
    return builder.config;
}

static void spare(json_t *desired, json_t *spared, ConfigPart part, const char *name,
                  const char *setting)
{
    json_t *item = config_find(desired, part, name);
    if (!json_object_get(item, setting))
        return;
    item_set(config_add(spared, part, name), setting, "%s", item_get(item, setting));
    json_object_del(item, setting);
}

static void spare_grants(json_t *desired, json_t *spared, const Policy *policy, const json_t *live)
{
    FOR_EACH(const Qos, qos, policy->qos.all) {
        g_autofree char *lower = g_utf8_strdown(qos->name, -1);
        g_autofree char *setting = g_strconcat("QOS ", lower, NULL);
        FOR_EACH_MEMBER(name, member, qos->needs_grant ? config_part(desired, PART_MEMBER) : NULL)
            if (*item_get(config_find(live, PART_MEMBER, name), setting) &&
                !*item_get(member, setting) &&
                !g_str_has_prefix(item_get(member, "DefaultQOS"), QUOTA_QOS_PREFIX))
                spare(desired, spared, PART_MEMBER, name, setting);
    }
}

/* Approved shares are large numbers, and also scale the shares of users beside those accounts. */
static void spare_shares(json_t *desired, json_t *spared, const json_t *live)
{
    int64_t total = 0;
    g_autoptr(GHashTable) beside = g_hash_table_new(NULL, NULL);
    FOR_EACH_MEMBER(name, account, config_part(live, PART_ACCOUNT)) {
        total += slurm_count(item_get(account, "Fairshare"));
        g_hash_table_add(beside, config_parent(live, PART_ACCOUNT, name));
        if (json_is_at(account, "Fairshare", "parent"))
            g_hash_table_add(beside, account);
    }
    if (total < MIN_SHARES / 2) /* some accounts may have gone since the approval */
        return;
    for (ConfigPart part = PART_ACCOUNT; part <= PART_MEMBER; part++)
        FOR_EACH_MEMBER(name, item, config_part(live, part))
            if (g_hash_table_contains(beside, config_parent(live, part, name)))
                spare(desired, spared, part, name, "Fairshare");
}

json_t *slurm_spare_decisions(json_t *desired, const Policy *policy, const json_t *live)
{
    json_t *spared = config_create();
    spare_grants(desired, spared, policy, live);
    spare_shares(desired, spared, live);
    FOR_EACH_MEMBER(name, qos, config_part(live, PART_QOS))
        if (g_str_has_prefix(name, QUOTA_QOS_PREFIX) && *item_get(qos, "GrpTRESMins billing"))
            spare(desired, spared, PART_QOS, name, "GrpTRESMins billing");
    return spared;
}

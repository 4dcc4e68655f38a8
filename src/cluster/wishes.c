#include "cluster/wishes.h"

#include "base/each.h"
#include "base/size.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

const char *wisher_lower(const Wisher *wisher, const char *name)
{
    return phrase_keep(wisher->phrases, g_utf8_strdown(name, -1));
}

const char *wisher_user(const Wisher *wisher, const char *name)
{
    const char *lower = wisher_lower(wisher, name);
    bool is_lowered =
        !setup_find(wisher->live, PART_USER, name) && setup_find(wisher->live, PART_USER, lower);
    return is_lowered ? lower : name;
}

static void wish_fairshare(const Policy *policy, json_t *conf)
{
    Algorithm algorithm = policy->fairshare.algorithm;
    item_mark(conf, "PriorityFlags", "DEPTH_OBLIVIOUS", algorithm == ALGORITHM_DEPTH_OBLIVIOUS);
    if (algorithm != ALGORITHM_DEPTH_OBLIVIOUS) /* which implies it */
        item_mark(conf, "PriorityFlags", "NO_FAIR_TREE", algorithm == ALGORITHM_CLASSIC);
    item_set_duration(conf, "PriorityDecayHalfLife", policy->fairshare.half_life);
}

static void wish_priority(const Policy *policy, json_t *conf)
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
static void wish_conf(const Wisher *wisher)
{
    const Policy *policy = wisher->policy;
    const json_t *live = setup_find(wisher->live, PART_CONF, SLURM_CONF);
    json_t *conf = setup_add(wisher->setup, PART_CONF, SLURM_CONF);
    if (policy->has.priority || !has_weights(live))
        wish_priority(policy, conf);
    if (policy->priority.order == ORDER_MULTIFACTOR &&
        (policy->has.fairshare || !has_weights(live)))
        wish_fairshare(policy, conf);
    if (policy->has.kill_wait)
        item_set(conf, "KillWait", "%" PRId64, policy->kill_wait / SECOND);
    if (policy->has.partitions)
        item_set(conf, "EnforcePartLimits",
                 json_is_at(live, "EnforcePartLimits", "ANY") ? "ANY" : "ALL");
    if (wisher->has_gpus)
        item_mark(conf, "AccountingStorageTRES", "gres/gpu", true);
    /* Without the users in the file, this would shut everybody out. With "safe", a job starts only
     * if its quota lasts to its limit. */
    for (const char *const *rule = (const char *[]){"associations", "limits", "qos", "safe", NULL};
         policy->has.users && *rule; rule++)
        item_mark(conf, "AccountingStorageEnforce", *rule, true);
}

/* A file that was written for another machine gets the whole cluster. */
static void wish_nodes(const Wisher *wisher, const Partition *partition, json_t *item)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    FOR_EACH(const Node, node, partition->nodes)
        if (wisher->policy->has.nodes && setup_find(wisher->live, PART_NODE, node->name))
            g_ptr_array_add(names, node->name);
    if (names->len == 0)
        FOR_EACH_MEMBER(name, node, setup_part(wisher->live, PART_NODE))
            g_ptr_array_add(names, (char *)name);
    item_set_names(item, "Nodes", names);
}

static void wish_partition(const Wisher *wisher, const Partition *partition)
{
    const Policy *policy = wisher->policy;
    const json_t *live = setup_find(wisher->live, PART_PARTITION, partition->name);
    json_t *item = setup_add(wisher->setup, PART_PARTITION, partition->name);
    wish_nodes(wisher, partition, item);
    item_set(item, "Default", "%s", partition == policy->default_partition ? "YES" : "");
    item_set_duration(item, "MaxTime", partition->max_time);
    item_set_duration(item, "DefaultTime",
                      partition->default_time < partition->max_time ? partition->default_time : 0);
    int64_t memory = policy->has.nodes || partition->default_memory_per_cpu
                         ? partition_memory_per_cpu(partition, partition->nodes->pdata[0])
                         : GIB;
    item_set(item, "DefMemPerCPU", "%" PRId64, memory / MIB);

    g_autoptr(GPtrArray) accounts = g_ptr_array_new(); /* not every version admits those below */
    FOR_EACH(const Account, account, policy->accounts.all)
        if (partition->accounts->len && policy_partition_admits(policy, partition, account->name))
            g_ptr_array_add(accounts, (char *)wisher_lower(wisher, account->name));
    item_set_names(item, "AllowAccounts", accounts);

    bool bars_gpus = !partition->has_gpus && wisher->has_gpus;
    if (bars_gpus || json_is_at(live, "QoS", NO_GPUS_QOS))
        item_set(item, "QoS", "%s", bars_gpus ? NO_GPUS_QOS : "");
    if (bars_gpus) {
        json_t *qos = setup_add(wisher->setup, PART_QOS, NO_GPUS_QOS);
        item_set_entry(qos, "MaxTRES", "gres/gpu", "0");
        item_mark(qos, "Flags", "DenyOnLimit", true);
    }
}

/* As in wish_conf, but a quota is reckoned in the file's billing. A new partition is billed as the
 * others are. */
static void wish_billing(const Wisher *wisher)
{
    const Policy *policy = wisher->policy;
    bool is_described = policy->has.billing || policy_has_quotas(policy);
    const char *own = NULL;
    FOR_EACH_MEMBER(name, item, is_described ? NULL : setup_part(wisher->live, PART_PARTITION))
        if (!own && !json_is_at(item, "TRESBillingWeights", "CPU=1"))
            own = item_get(item, "TRESBillingWeights");
    g_autofree char *weights = spell_billing(policy->billing.cpu, policy->billing.memory_gb,
                                             wisher->has_gpus ? policy->billing.gpu : 0);
    FOR_EACH_MEMBER(name, item,
                    own || policy->has.partitions ? NULL : setup_part(wisher->live, PART_PARTITION))
        setup_add(wisher->setup, PART_PARTITION, name);
    FOR_EACH_MEMBER(name, item, setup_part(wisher->setup, PART_PARTITION))
        if (!own || !setup_find(wisher->live, PART_PARTITION, name))
            item_set(item, "TRESBillingWeights", "%s", own ? own : weights);
}

/* A label stands for those that go on from it, too. */
static bool is_left_alone(const Policy *policy, Part part, const char *name, const char *setting)
{
    g_autofree char *label = setup_label(part, name, setting);
    FOR_EACH(const char, head, policy->slurm.leave_alone)
        if (g_str_has_prefix(label, head) && strchr(".", label[strlen(head)]))
            return true;
    return false;
}

void slurm_leave_alone(json_t *wished, const Policy *policy)
{
    for (Part part = PART_CONF; policy->slurm.leave_alone->len && part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, setup_part(wished, part)) {
            FOR_EACH_MEMBER(setting, value, item)
                if (is_left_alone(policy, part, name, setting))
                    json_object_del(item, setting);
            if (is_left_alone(policy, part, name, NULL))
                json_object_del(setup_part(wished, part), name);
        }
}

json_t *slurm_wishes(const Policy *policy, const Decisions *decisions, Instant now,
                     const json_t *live)
{
    g_autoptr(Phrases) phrases = phrases_create();
    Wisher wisher = {policy, decisions, now, live, setup_create(), .phrases = phrases};
    FOR_EACH_MEMBER(name, node, setup_part(live, PART_NODE))
        wisher.has_gpus |= strstr(item_get(node, "Gres"), "gpu:") != NULL;
    wish_conf(&wisher);
    wish_people(&wisher);
    if (policy->has.partitions)
        FOR_EACH(const Partition, partition, policy->partitions.all)
            wish_partition(&wisher, partition);
    wish_billing(&wisher);
    wish_reservations(&wisher);
    return wisher.setup;
}

/* An administrator stays, since fatiad's own user is one. A user who goes takes their memberships
 * along. */
static bool must_stay(const json_t *wished, const json_t *live, Part part, const char *name)
{
    g_autofree char *user = g_strndup(name, strcspn(name, " "));
    g_autofree char *kind = g_strconcat("ByPartition ", part_names[part], NULL);
    if (*item_get_entry(setup_find(live, PART_FACTS, SLURM_CONF), kind, name))
        return true; /* it has what no policy can describe */
    switch (part) {
    case PART_QOS:
        return g_str_equal(name, "normal");
    case PART_MEMBER:
        return !json_is_object(setup_find(wished, PART_USER, user)) || g_str_equal(user, ROOT);
    case PART_USER:
        return *item_get(setup_find(live, part, name), "AdminLevel");
    default:
        return part == PART_ACCOUNT && g_str_equal(name, ROOT);
    }
}

void slurm_wish_away_the_rest(json_t *wished, const Policy *policy, const json_t *live)
{
    const bool is_described[PART_COUNT] = {
        [PART_QOS] = policy->has.qos,
        [PART_ACCOUNT] = policy->has.accounts && policy->has.users,
        [PART_MEMBER] = policy->has.users,
        [PART_USER] = policy->has.users,
        [PART_PARTITION] = policy->has.partitions,
    };
    for (Part part = 0; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, setup_part(live, part))
            if (is_described[part] && !setup_find(wished, part, name) &&
                !must_stay(wished, live, part, name))
                json_object_set_new(setup_part(wished, part), name, json_null());
}

char *slurm_describe_the_rest(const json_t *wished, const Policy *policy, const json_t *live)
{
    g_autoptr(json_t) pruned = json_deep_copy(wished);
    slurm_wish_away_the_rest(pruned, policy, live);
    slurm_leave_alone(pruned, policy);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (Part part = 0; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, setup_part(pruned, part))
            if (!setup_find(wished, part, name))
                g_ptr_array_add(names, setup_describe_item(part, name));
    return names->len ? text_list(names) : NULL;
}

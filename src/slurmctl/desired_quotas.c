/* desired_quotas.c - a QoS for each holder of a quota.
 *
 * Only a QoS keeps a total that does not decay, and it keeps one for all who use it. So each holder
 * gets their own in place of their default one, which is its base. It has every setting of the
 * base, and is named wherever a partition or another QoS names the base. */
#include "admission/quota.h"
#include "base/foreach.h"
#include "slurmctl/desired.h"
#include "slurmctl/parse.h"

const char *desired_quota_qos(const DesiredBuilder *builder, const User *user)
{
    return desired_lower(builder, pool_printf(builder->strings, QUOTA_QOS_PREFIX "%s", user->name));
}

bool user_has_quota(const Policy *policy, const User *user)
{
    return user->quota.gpu_hours >= 0 && policy->billing.gpu > 0 && !g_str_equal(user->name, ROOT);
}

/* A file without `qos` does not say which is the default, so Slurm does. NULL once the quota has
 * taken that place. */
static const char *find_base(const DesiredBuilder *builder, const User *user)
{
    const Policy *policy = builder->policy;
    if (policy->has.qos)
        return desired_lower(builder, policy_default_qos(policy, user->name, user->account)->name);
    const char *account = desired_lower(builder, user->account);
    const json_t *member = config_find(
        builder->live, PART_MEMBER,
        pool_printf(builder->strings, "%s %s", desired_user_name(builder, user->name), account));
    const char *base = association_default_qos(
        member ? member : config_find(builder->live, PART_ACCOUNT, account));
    if (g_str_equal(base, desired_quota_qos(builder, user)))
        return NULL;
    return *base ? base : "normal";
}

/* Returns the QoS as it will be after `apply`. */
static json_t *future_qos(const DesiredBuilder *builder, const char *name)
{
    g_autoptr(json_t) desired = json_deep_copy(config_find(builder->config, PART_QOS, name));
    FOR_EACH_MEMBER(setting, value, desired)
        if (slurm_is_left_alone(builder->policy, PART_QOS, name, setting))
            json_object_del(desired, setting);
    return item_merge(config_find(builder->live, PART_QOS, name), desired);
}

/* A total that decays in the base is not copied, since it would never decay in the quota's QoS. */
static bool is_copied(const json_t *base, const char *setting)
{
    if (setting_is_in(setting, "GrpTRESMins") || g_str_equal(setting, "GrpWall"))
        return *item_get(base, "Flags NoDecay");
    return !g_str_equal(setting, "Description") && !g_str_equal(setting, "Flags PartitionQOS");
}

static void copy_base(const json_t *base, const json_t *live, json_t *qos)
{
    FOR_EACH_MEMBER(setting, value, live)
        if (is_copied(base, setting))
            item_set(qos, setting, "%s", "");
    FOR_EACH_MEMBER(setting, value, base)
        if (is_copied(base, setting))
            json_object_set(qos, setting, value);
}

static void add_quota_qos(const DesiredBuilder *builder, const User *user, json_t *bases)
{
    const Policy *policy = builder->policy;
    const char *name = desired_quota_qos(builder, user);
    const char *base_name = find_base(builder, user);
    json_t *qos = config_add(builder->config, PART_QOS, name);
    if (base_name) {
        g_autoptr(json_t) base = future_qos(builder, base_name);
        copy_base(base, config_find(builder->live, PART_QOS, name), qos);
        item_set(bases, name, "%s", base_name);
    }
    double hours = MAX(quota_limit(policy, builder->decisions, user->name), 0);
    item_mark(qos, "Flags", "DenyOnLimit", true);
    item_mark(qos, "Flags", "NoDecay", true);
    item_set_entry(qos, "GrpTRESMins", "billing",
                   pool_printf(builder->strings, "%.0f", hours * 60 * policy->billing.gpu));
}

static void set_preemption(const DesiredBuilder *builder, const char *name, const json_t *bases)
{
    g_autoptr(json_t) qos = item_merge(config_find(builder->live, PART_QOS, name),
                                       config_find(builder->config, PART_QOS, name));
    g_autofree char *preempted = item_marked(qos, "Preempt");
    FOR_EACH_MEMBER(quota, base, *preempted ? bases : NULL) {
        bool preempts = *item_get_entry(qos, "Preempt", json_string_value(base));
        if (preempts || *item_get_entry(qos, "Preempt", quota))
            item_mark(config_add(builder->config, PART_QOS, name), "Preempt", quota, preempts);
    }
}

static void set_partition_qos_list(const DesiredBuilder *builder, const char *partition,
                                   const char *setting, const json_t *bases)
{
    const char *before = item_get(config_find(builder->live, PART_PARTITION, partition), setting);
    g_autoptr(json_t) list = json_object();
    FOR_EACH_ITEM(entry, before)
        item_mark(list, "QOS", entry, true);
    FOR_EACH_MEMBER(quota, base, bases)
        item_mark(list, "QOS", quota, *item_get_entry(list, "QOS", json_string_value(base)));
    g_autofree char *after = item_marked(list, "QOS");
    /* An empty AllowQos would admit every QoS. */
    if (!g_str_equal(before, after) && (*after || g_str_equal(setting, "DenyQos")))
        item_set(config_add(builder->config, PART_PARTITION, partition), setting, "%s", after);
}

void desired_quotas(const DesiredBuilder *builder)
{
    g_autoptr(json_t) bases = json_object(); /* by the name of the quota's QoS */
    FOR_EACH(const User, user, builder->policy->users.all)
        if (user_has_quota(builder->policy, user))
            add_quota_qos(builder, user, bases);
    if (json_object_size(bases) == 0)
        return;
    FOR_EACH_MEMBER(name, qos, config_part(builder->live, PART_QOS))
        set_preemption(builder, name, bases);
    FOR_EACH_MEMBER(name, base, bases)
        if (!config_find(builder->live, PART_QOS, name))
            set_preemption(builder, name, bases);
    FOR_EACH_MEMBER(name, partition, config_part(builder->live, PART_PARTITION)) {
        set_partition_qos_list(builder, name, "AllowQos", bases);
        set_partition_qos_list(builder, name, "DenyQos", bases);
    }
}

#include "slurmctl/prune.h"

#include "base/foreach.h"
#include "base/text.h"
#include "slurmctl/command.h"
#include "slurmctl/desired.h"

#include <string.h>

typedef struct {
    json_t *after;   /* the cluster with the desired changes, before anything is removed */
    json_t *surplus; /* the items that may still be removed */
    char **reasons;
    bool has_kept; /* in this round */
} Pruner;

static json_t *list_described(const Policy *policy)
{
    g_autoptr(StringPool) strings = string_pool_create();
    const DesiredBuilder namer = {.strings = strings};
    json_t *described = config_create();
    FOR_EACH(const Qos, qos, policy->qos.all)
        config_add(described, PART_QOS, desired_lower(&namer, qos->name));
    FOR_EACH(const Account, account, policy->accounts.all)
        config_add(described, PART_ACCOUNT, desired_lower(&namer, account->name));
    FOR_EACH(const User, user, policy->users.all) {
        g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, user->name);
        config_add(described, PART_USER, desired_lower(&namer, user->name));
        FOR_EACH(const char, account, accounts)
            config_add(described, PART_MEMBER,
                       desired_lower(&namer, pool_printf(strings, "%s %s", user->name, account)));
    }
    return described;
}

static bool is_described(const Policy *policy, const json_t *described, ConfigPart part,
                         const char *name)
{
    g_autofree char *lower = g_utf8_strdown(name, -1);
    if (part == PART_PARTITION)
        return name_table_find(&policy->partitions, name);
    return config_find(described, part, lower);
}

/* An administrator stays, since fatiad's own user is one. */
static bool always_stays(const json_t *live, ConfigPart part, const char *name)
{
    if (part == PART_QOS)
        return g_str_equal(name, "normal");
    if (part == PART_MEMBER)
        return g_str_has_prefix(name, ROOT " ");
    return part != PART_PARTITION &&
           (g_str_equal(name, ROOT) || *item_get(config_find(live, part, name), "AdminLevel"));
}

static json_t *list_surplus(const Policy *policy, const json_t *described, const json_t *live)
{
    const bool has_section[PART_COUNT] = {
        [PART_QOS] = policy->has.qos,
        [PART_ACCOUNT] = policy->has.accounts && policy->has.users,
        [PART_MEMBER] = policy->has.users,
        [PART_USER] = policy->has.users,
        [PART_PARTITION] = policy->has.partitions,
    };
    json_t *surplus = config_create();
    for (ConfigPart part = 0; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, has_section[part] ? config_part(live, part) : NULL)
            if (!is_described(policy, described, part, name) && !always_stays(live, part, name) &&
                !slurm_is_left_alone(policy, part, name, NULL))
                config_add(surplus, part, name);
    return surplus;
}

static bool is_fatias_own(ConfigPart part, const char *name)
{
    return part == PART_QOS &&
           (g_str_equal(name, NO_GPUS_QOS) || g_str_has_prefix(name, QUOTA_QOS_PREFIX));
}

/* `reason` completes "X stays, since"; NULL says nothing. */
static void keep(Pruner *pruner, ConfigPart part, const char *name, const char *reason)
{
    if (!config_find(pruner->surplus, part, name))
        return;
    g_autofree char *what = config_describe_item(part, name);
    if (reason && !is_fatias_own(part, name))
        strv_add_printf(&pruner->reasons, "The %s stays, since %s.", what, reason);
    json_object_del(config_part(pruner->surplus, part), name);
    pruner->has_kept = true;
}

/* A reservation has a "-" before each name that it shuts out. */
static void keep_all(Pruner *pruner, ConfigPart part, const char *names, const char *reason)
{
    FOR_EACH_ITEM(name, names)
        keep(pruner, part, name + (*name == '-'), reason);
}

/* A quota's QoS is in these lists only because Fatia put it there. */
static void keep_admitted(Pruner *pruner, const char *names, const char *reason)
{
    g_auto(GStrv) list = g_strsplit(names, ",", -1);
    for (char **name = list; *name; name++)
        if (!g_str_has_prefix(*name, QUOTA_QOS_PREFIX) || name == list)
            keep(pruner, PART_QOS, *name, reason);
}

/* Slurm removes a QoS from every list, and an association whose list is then empty inherits one. */
static void keep_qos_of(Pruner *pruner, const json_t *association, const char *what)
{
    g_autofree char *as_default = g_strdup_printf("it is the default of %s", what);
    keep(pruner, PART_QOS, association_default_qos(association), as_default);
    FOR_EACH_MEMBER(setting, value, association)
        if (setting_is_in(setting, "QOS") &&
            !config_find(pruner->surplus, PART_QOS, setting + strlen("QOS ")))
            return;
    g_autofree char *open = item_marked(association, "QOS");
    g_autofree char *as_last = g_strdup_printf("%s would be left with no QoS", what);
    keep_all(pruner, PART_QOS, open, as_last);
}

static void keep_needs_of(Pruner *pruner, ConfigPart part, const char *name, const json_t *item)
{
    g_autofree char *what = config_describe_item(part, name);
    g_autofree char *named = g_strdup_printf("%s names it", what);
    g_autofree char *used = g_strdup_printf("Slurm has %s", what);
    g_auto(GStrv) words = g_strsplit(name, " ", -1);
    if (part_is_association(part))
        keep_qos_of(pruner, item, what);
    if (part == PART_ACCOUNT) {
        g_autofree char *coordinators = item_marked(item, "Coordinators");
        g_autofree char *coordinates = g_strdup_printf("they coordinate %s", what);
        keep(pruner, PART_ACCOUNT, item_get(item, "Parent"), used);
        keep_all(pruner, PART_USER, coordinators, coordinates);
    } else if (part == PART_MEMBER || part == PART_PARTITION_MEMBER) {
        keep(pruner, PART_USER, words[0], used);
        keep(pruner, PART_ACCOUNT, words[1], used);
    } else if (part == PART_PARTITION) {
        keep(pruner, PART_QOS, item_get(item, "QoS"), named);
        keep_admitted(pruner, item_get(item, "AllowQos"), named);
        keep_admitted(pruner, item_get(item, "DenyQos"), named);
        keep_all(pruner, PART_ACCOUNT, item_get(item, "AllowAccounts"), named);
        keep_all(pruner, PART_ACCOUNT, item_get(item, "DenyAccounts"), named);
        keep(pruner, PART_PARTITION, item_get(item, "Alternate"), named);
    } else if (part == PART_RESERVATION) {
        g_autofree char *qos = item_marked(item, "QOS");
        keep_all(pruner, PART_USER, item_get(item, "Users"), named);
        keep_all(pruner, PART_ACCOUNT, item_get(item, "Accounts"), named);
        keep_all(pruner, PART_QOS, qos, named);
        keep(pruner, PART_PARTITION, item_get(item, "PartitionName"), named);
    }
    if (part == PART_PARTITION_MEMBER) {
        g_autofree char *own = g_strdup(item_get(config_own(pruner->after, part, name), "QOS"));
        keep_all(pruner, PART_QOS, g_strdelimit(own, "+", '-'), named);
        keep(pruner, PART_PARTITION, words[2], used);
    }
}

/* A user who is not in the file goes with all their memberships, or stays with all. */
static void keep_memberships(Pruner *pruner, const Policy *policy, const json_t *described)
{
    FOR_EACH_MEMBER(name, item, config_part(pruner->surplus, PART_MEMBER)) {
        g_autofree char *user = g_strndup(name, strcspn(name, " "));
        const char *default_account =
            item_get(config_find(pruner->after, PART_USER, user), "DefaultAccount");
        if (!config_find(pruner->surplus, PART_USER, user) &&
            (!is_described(policy, described, PART_USER, user) ||
             g_str_equal(name + strlen(user) + 1, default_account)))
            keep(pruner, PART_MEMBER, name, NULL);
    }
}

/* The partitions of other clusters cannot be seen from here, and slurmctld does not start without
 * the QoS that one names. */
static void keep_for_unseen_partitions(Pruner *pruner)
{
    const json_t *facts = config_find(pruner->after, PART_FACTS, SLURM_CONF);
    g_autofree char *in_files = item_marked(facts, "QosInFiles");
    g_autofree char *others = item_marked(facts, "OtherCluster");
    g_autofree char *shared = g_strdup_printf(
        "cluster %s shares it; if nothing there names it, remove it with sacctmgr", others);
    FOR_EACH_MEMBER(name, qos, *others ? config_part(pruner->surplus, PART_QOS) : NULL)
        keep(pruner, PART_QOS, name, shared);
    keep_all(
        pruner, PART_QOS, in_files,
        "a partition's line in slurm.conf still names it; make Slurm read the include file first");
}

/* Slurm ends the jobs of a partition that slurm.conf lacks. A quota's jobs move to another QoS. */
static void keep_for_jobs(Pruner *pruner)
{
    const json_t *facts = config_find(pruner->after, PART_FACTS, SLURM_CONF);
    g_autofree char *partitions = item_marked(facts, "BusyPartition");
    g_autofree char *members = item_marked(facts, "BusyMember");
    keep_all(pruner, PART_PARTITION, partitions, "it has jobs");
    keep_all(pruner, PART_MEMBER, members, "they have jobs there");
    FOR_EACH_MEMBER(name, qos, config_part(pruner->surplus, PART_QOS))
        if (!is_fatias_own(PART_QOS, name) && *item_get_entry(facts, "BusyQos", name))
            keep(pruner, PART_QOS, name, "it has jobs");
}

static void drop_pruned_qos(json_t *desired, const Pruner *pruner, const char *partition,
                            const char *setting)
{
    const char *before = item_get(config_find(pruner->after, PART_PARTITION, partition), setting);
    g_autoptr(json_t) list = json_object();
    FOR_EACH_ITEM(name, before)
        item_mark(list, "QOS", name, !config_find(pruner->surplus, PART_QOS, name));
    g_autofree char *after = item_marked(list, "QOS");
    if (!g_str_equal(before, after))
        item_set(config_add(desired, PART_PARTITION, partition), setting, "%s", after);
}

char **slurm_prune(json_t *desired, const Policy *policy, const json_t *live)
{
    g_autoptr(json_t) described = list_described(policy);
    g_autoptr(json_t) surplus = list_surplus(policy, described, live);
    g_autoptr(json_t) after = config_merge(live, desired);
    Pruner pruner = {after, surplus};
    keep_for_jobs(&pruner);
    do {
        pruner.has_kept = false;
        keep_memberships(&pruner, policy, described);
        for (ConfigPart part = PART_COUNT - 1; part >= PART_ACCOUNT; part--)
            FOR_EACH_MEMBER(name, item, config_part(after, part))
                if (!config_find(surplus, part, name))
                    keep_needs_of(&pruner, part, name, item);
    } while (pruner.has_kept);
    keep_for_unseen_partitions(&pruner);

    FOR_EACH_MEMBER(name, partition, config_part(after, PART_PARTITION)) {
        drop_pruned_qos(desired, &pruner, name, "AllowQos");
        drop_pruned_qos(desired, &pruner, name, "DenyQos");
    }
    for (ConfigPart part = 0; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(surplus, part))
            json_object_set_new(config_part(desired, part), name, json_null());
    return pruner.reasons;
}

char *slurm_describe_surplus(const json_t *desired, const Policy *policy, const json_t *live)
{
    g_autoptr(json_t) pruned = json_deep_copy(desired);
    g_strfreev(slurm_prune(pruned, policy, live));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (ConfigPart part = 0; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(pruned, part)) {
            g_autofree char *user = g_strndup(name, strcspn(name, " "));
            bool goes_with_user =
                part == PART_MEMBER && json_is_null(config_find(pruned, PART_USER, user));
            if (json_is_null(item) && !json_is_null(config_find(desired, part, name)) &&
                !goes_with_user)
                g_ptr_array_add(names, config_describe_item(part, name));
        }
    return names->len ? text_list(names) : NULL;
}

#include "slurmctl/effects.h"

#include "slurmctl/parse.h"

#include <string.h>

enum { MAX_DEPTH = 64 }; /* of accounts; it ends the walk if the moves make a loop */

static bool is_inherited(ConfigPart part, const char *setting)
{
    if (setting_is_in(setting, "Coordinators"))
        return part == PART_ACCOUNT;
    return setting_is_qos_choice(setting) || g_str_has_prefix(setting, "Max") ||
           g_str_has_prefix(setting, "Min") || g_str_equal(setting, "Priority");
}

/* Gives an association the settings that it would show under that parent. */
static void inherit(ConfigPart part, json_t *item, const json_t *own, const json_t *parent)
{
    const char *list = item_get(own, "QOS");
    bool has_own_list = *list && !strchr("+-", *list);
    FOR_EACH_MEMBER(setting, value, item)
        if (is_inherited(part, setting))
            item_set(item, setting, "%s", "");
    FOR_EACH_MEMBER(setting, value, parent)
        if (is_inherited(part, setting) && !(has_own_list && setting_is_in(setting, "QOS")))
            item_set(item, setting, "%s", json_string_value(value));
    FOR_EACH_MEMBER(setting, value, own)
        if (is_inherited(part, setting))
            item_set(item, setting, "%s", json_string_value(value));
    FOR_EACH_ITEM(name, list)
        item_mark(item, "QOS", name + strspn(name, "+-"), *name != '-');
}

typedef struct {
    const json_t *live;
    json_t *moved;    /* a copy of `live` with the new parents, and the new accounts */
    json_t *affected; /* the items of `moved` that have inherited again */
} AccountTree;

/* Returns whether the association is new, has moved, or is below one that has. */
static bool inherit_again(const AccountTree *tree, ConfigPart part, const char *name, int depth)
{
    json_t *item = config_find(tree->moved, part, name);
    const json_t *parent = config_parent(tree->moved, part, name);
    if (config_find(tree->affected, part, name))
        return true;
    if (!parent || depth == MAX_DEPTH)
        return false;
    g_auto(GStrv) words = g_strsplit(name, " ", -1);
    const char *parent_name = part == PART_ACCOUNT ? item_get(item, "Parent") : words[1];
    bool has_moved = part == PART_ACCOUNT &&
                     !json_is_at(config_find(tree->live, part, name), "Parent", parent_name);
    if (!inherit_again(tree, PART_ACCOUNT, parent_name, depth + 1) && !has_moved)
        return false;
    inherit(part, item, config_own(tree->live, part, name), parent);
    json_object_set(config_part(tree->affected, part), name, item);
    return true;
}

static void pin(const json_t *live, json_t *wanted, json_t *pinned)
{
    g_autofree char *open = item_marked(live, "QOS");
    g_autoptr(json_t) after = item_merge(live, wanted);
    item_set(pinned, "QOS", "%s", open);
    item_set(pinned, "DefaultQOS", "%s", association_default_qos(live));
    if (!*item_get(live, "DefaultQOS"))
        item_set(wanted, "DefaultQOS", "%s", association_default_qos(after));
}

static void add_inheritance(const json_t *live, json_t *desired, json_t *pins, json_t *effects)
{
    g_autoptr(json_t) moved = json_deep_copy(live);
    g_autoptr(json_t) affected = config_create();
    FOR_EACH_MEMBER(name, account, config_part(desired, PART_ACCOUNT))
        if (*item_get(account, "Parent"))
            item_set(config_add(moved, PART_ACCOUNT, name), "Parent", "%s",
                     item_get(account, "Parent"));
    const AccountTree tree = {live, moved, affected};
    for (ConfigPart part = PART_ACCOUNT; part <= PART_PARTITION_MEMBER; part++)
        FOR_EACH_MEMBER(name, before, config_part(live, part)) {
            json_t *wanted = config_find(desired, part, name);
            if (!inherit_again(&tree, part, name, 0))
                continue;
            bool holds_qos = item_has_qos_choice(wanted);
            FOR_EACH_MEMBER(setting, value, config_find(moved, part, name)) {
                if (g_str_equal(json_string_value(value), item_get(before, setting)))
                    continue;
                if (holds_qos && setting_is_qos_choice(setting))
                    pin(before, wanted, config_add(pins, part, name));
                else
                    json_object_set(config_add(effects, part, name), setting, value);
            }
        }
}

/* A QoS that is removed leaves every list. */
static void add_qos_removals(const json_t *live, json_t *desired, json_t *effects)
{
    const json_t *configs[] = {live, desired, effects};
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++)
        for (ConfigPart part = PART_QOS; part <= PART_PARTITION_MEMBER; part++)
            FOR_EACH_MEMBER(name, item, config_part(configs[i], part))
                FOR_EACH_MEMBER(setting, value, item) {
                    if (!setting_is_in(setting, part == PART_QOS ? "Preempt" : "QOS") ||
                        !json_is_null(config_find(desired, PART_QOS, strchr(setting, ' ') + 1)))
                        continue;
                    if (configs[i] == desired && *json_string_value(value))
                        json_object_del(item, setting);
                    else
                        item_set(config_add(effects, part, name), setting, "%s", "");
                }
}

static bool changes(const json_t *live, const json_t *wanted, const char *setting)
{
    return *item_get(wanted, setting) && !json_is_at(live, setting, item_get(wanted, setting));
}

static void add_partition_effects(const json_t *live, json_t *desired, json_t *effects)
{
    FOR_EACH_MEMBER(name, wanted, config_part(desired, PART_PARTITION)) {
        const json_t *before = config_find(live, PART_PARTITION, name);
        /* With both lists, Slurm ignores this one, and each of its commands prints an error. */
        if (changes(before, wanted, "AllowAccounts"))
            item_set(wanted, "DenyAccounts", "%s", "");
        if (changes(before, wanted, "Nodes"))
            item_set(config_add(effects, PART_PARTITION, name), "NodeSets", "%s", "");
        if (changes(before, wanted, "DefMemPerCPU"))
            item_set(config_add(effects, PART_PARTITION, name), "DefMemPerNode", "%s", "");
        if (changes(before, wanted, "Default"))
            FOR_EACH_MEMBER(other, item, config_part(live, PART_PARTITION))
                if (*item_get(item, "Default"))
                    item_set(config_add(effects, PART_PARTITION, other), "Default", "%s", "");
    }
}

json_t *slurm_add_effects(const json_t *live, json_t *desired, json_t *pins)
{
    g_autoptr(json_t) effects = config_create();
    add_inheritance(live, desired, pins, effects);
    add_qos_removals(live, desired, effects);
    add_partition_effects(live, desired, effects);
    json_t *all = json_deep_copy(desired);
    for (ConfigPart part = 0; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(effects, part))
            if (!json_is_null(config_find(all, part, name)))
                json_object_update(config_add(all, part, name), item);
    return all;
}

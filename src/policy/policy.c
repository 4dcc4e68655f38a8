/* policy.c - queries on a policy. */
#include "policy/policy.h"

#include "base/foreach.h"
#include "base/size.h"
#include "base/text.h"

#include <string.h>

void *name_table_find(const NameTable *table, const char *name)
{
    return name ? g_hash_table_lookup(table->by_name, name) : NULL;
}

GPtrArray *name_table_names(const NameTable *table)
{
    GPtrArray *names = g_ptr_array_sized_new(table->all->len);
    FOR_EACH(char *, name, table->all)
        g_ptr_array_add(names, *name);
    return names;
}

void *name_table_find_renamed(const NameTable *table, const char *name)
{
    void *found = name_table_find(table, name);
    if (!found && name && table->by_former_name)
        found = g_hash_table_lookup(table->by_former_name, name);
    return found;
}

char *name_table_current_name(const NameTable *table, const char *name)
{
    char **found = name_table_find_renamed(table, name);
    return found ? *found : (char *)name;
}

const NameTable *policy_name_table(const Policy *policy, NameKind kind)
{
    const NameTable *const all[] = {[NAME_ACCOUNT] = &policy->accounts,
                                    [NAME_QOS] = &policy->qos,
                                    [NAME_PARTITION] = &policy->partitions,
                                    [NAME_NODE] = &policy->nodes};
    return all[kind];
}

GArray *policy_renames(const Policy *policy)
{
    GArray *renames = g_array_new(FALSE, FALSE, sizeof(Rename));
    for (NameKind kind = 0; kind < NAME_NODE; kind++) {
        const NameTable *table = policy_name_table(policy, kind);
        g_autoptr(GList) names =
            g_list_sort(g_hash_table_get_keys(table->by_former_name), (GCompareFunc)strcmp);
        for (const GList *at = names; at; at = at->next)
            g_array_append_vals(
                renames, &(Rename){kind, at->data, name_table_current_name(table, at->data)}, 1);
    }
    return renames;
}

char *name_table_suggest(const NameTable *table, const char *name)
{
    if (name_table_find_renamed(table, name) != name_table_find(table, name))
        return g_strdup_printf("it is now called '%s'", name_table_current_name(table, name));
    g_autoptr(GPtrArray) names = name_table_names(table);
    return text_suggest(name, names);
}

bool names_contain(const GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func((GPtrArray *)names, name, g_str_equal, NULL);
}

GPtrArray *policy_accounts_of(const Policy *policy, const char *user)
{
    GPtrArray *accounts = g_ptr_array_new();
    const User *listed = name_table_find(&policy->users, user);
    if (listed) {
        g_ptr_array_add(accounts, listed->account);
        FOR_EACH(char, account, listed->also)
            if (!names_contain(accounts, account))
                g_ptr_array_add(accounts, account);
    } else if (strcmp(user, ROOT) == 0 || (policy->unknown_users == UNKNOWN_USERS_OWN_ACCOUNT &&
                                           !name_table_find_renamed(&policy->accounts, user))) {
        /* An unlisted user who has the name of an account does not join it. */
        g_ptr_array_add(accounts, (char *)user);
    }
    return accounts;
}

int64_t user_shares_in(const User *user, const char *account)
{
    if (g_str_equal(user->account, account))
        return user->shares;
    const NamedCount *other = name_table_find(&user->also_shares, account);
    return other ? other->count : 1;
}

bool policy_account_is_in(const Policy *policy, const char *account, const char *group)
{
    for (const Account *at = name_table_find(&policy->accounts, account); at;
         at = name_table_find(&policy->accounts, at->parent))
        if (g_str_equal(at->name, group))
            return true;
    return false;
}

bool policy_is_member(const Policy *policy, const char *user, const char *group)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, user);
    FOR_EACH(const char, account, accounts)
        if (policy_account_is_in(policy, account, group))
            return true;
    FOR_EACH_MEMBER(account, unused, json_object_get(policy->partition_members, user))
        if (policy_account_is_in(policy, account, group))
            return true;
    return false;
}

const GPtrArray *policy_managers_of(const Policy *policy, const char *account)
{
    for (const Account *at = name_table_find(&policy->accounts, account); at;
         at = name_table_find(&policy->accounts, at->parent))
        if (at->managers->len > 0)
            return at->managers;
    return NULL;
}

bool policy_partition_admits(const Policy *policy, const Partition *partition, const char *account)
{
    FOR_EACH(const char, group, partition->accounts)
        if (policy_account_is_in(policy, account, group))
            return true;
    return partition->accounts->len == 0;
}

/* Takes the list and the default, each from the nearest that has one: the user, the account, or a
 * parent. `names` is NULL if none has a list. */
static QosChoice qos_choice(const Policy *policy, const char *user, const char *account)
{
    const User *listed = name_table_find(&policy->users, user);
    QosChoice choice = listed ? listed->qos : (QosChoice){0};
    if (choice.names && choice.names->len == 0)
        choice.names = NULL;
    for (const Account *at = name_table_find(&policy->accounts, account); at;
         at = name_table_find(&policy->accounts, at->parent)) {
        if (!choice.names && at->qos.names->len > 0)
            choice.names = at->qos.names;
        if (!choice.default_name)
            choice.default_name = at->qos.default_name;
    }
    return choice;
}

bool policy_opens_qos(const Policy *policy, const Qos *qos, const char *user, const char *account)
{
    const GPtrArray *names = qos_choice(policy, user, account).names;
    return names ? names_contain(names, qos->name) : !qos->needs_grant;
}

const Qos *policy_default_qos(const Policy *policy, const char *user, const char *account)
{
    QosChoice choice = qos_choice(policy, user, account);
    const char *name = choice.default_name ? choice.default_name : policy->default_qos->name;
    bool is_open = !choice.names || names_contain(choice.names, name);
    return name_table_find(&policy->qos, is_open ? name : choice.names->pdata[0]);
}

GArray *policy_limits_of(const Policy *policy, const char *user, const char *account,
                         const char *qos)
{
    GArray *limits = g_array_new(FALSE, FALSE, sizeof(Limit));
    const Qos *found = name_table_find(&policy->qos, qos);
    if (found)
        limits_add(limits, (Limit){SCOPE_USER_IN_QOS, found->name, user, found->per_user});
    return limits;
}

bool policy_is_admin(const Policy *policy, const char *user)
{
    return strcmp(user, ROOT) == 0 || names_contain(policy->admins, user);
}

Factors policy_weights(const Policy *policy)
{
    Factors weights = policy->priority.weights;
    if (policy->fairshare.algorithm == ALGORITHM_GROUP_FIRST && weights.fairshare > 0)
        weights.age = 0;
    return weights;
}

bool policy_makes_promises(const Policy *policy)
{
    return policy->priority.order == ORDER_MULTIFACTOR &&
           policy->priority.promise_after < UNLIMITED;
}

bool policy_has_other_rates(const Policy *policy)
{
    FOR_EACH(const Partition, partition, policy->partitions.all)
        if (partition->has_own_rates)
            return true;
    return false;
}

bool policy_has_quotas(const Policy *policy)
{
    FOR_EACH(const User, user, policy->users.all)
        if (user->quota.gpu_hours >= 0)
            return true;
    return false;
}

Resources policy_site_size(const Policy *policy)
{
    Resources size = {0};
    FOR_EACH(const Node, node, policy->nodes.all)
        size = resources_add(size, node->machine.size);
    return size;
}

Resources node_usable(const Node *node, bool uses_gpus)
{
    Resources usable = node->machine.size;
    if (!uses_gpus) {
        usable.cpus -= node->keep_per_gpu.cpus * usable.gpus;
        usable.memory -= node->keep_per_gpu.memory * usable.gpus;
        usable.gpus = 0;
    }
    return usable;
}

const char *node_group_type(const Node *node, int group)
{
    return node->machine.gpus[__builtin_ctzll(node->gpu_groups[group])].type;
}

int64_t partition_memory_per_cpu(const Partition *partition, const Node *node)
{
    const Resources *size = &node->machine.size;
    return partition->default_memory_per_cpu
               ? partition->default_memory_per_cpu
               : CLAMP(size->memory / MAX(size->cpus, 1) / MIB * MIB, MIB, GIB);
}

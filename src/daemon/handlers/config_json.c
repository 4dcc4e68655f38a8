/* config_json.c - the policy in force as JSON, as far as sacctmgr and scontrol show it. */
#include "daemon/handlers/handler.h"

static json_t *shares_to_json(int64_t shares)
{
    return shares == SHARES_OF_PARENT ? json_null() : json_integer(shares);
}

static json_t *qos_choice_to_json(const Policy *policy, const char *user, const char *account)
{
    json_t *open = json_array();
    FOR_EACH(const Qos, qos, policy->qos.all)
        if (policy_opens_qos(policy, qos, user, account))
            json_array_append_new(open, json_of_text(qos->name));
    return JSON_OF({"open", open},
                   {"default", json_of_text(policy_default_qos(policy, user, account)->name)});
}

static void add_account(json_t *accounts, const Policy *policy, const char *name,
                        const char *parent, int64_t shares)
{
    JSON_SET(accounts,
             {name, JSON_OF({"parent", json_of_text(parent)}, {"shares", shares_to_json(shares)},
                            {"qos", qos_choice_to_json(policy, NULL, name)})});
}

/* Adds the Associations of the share tree, which has the shares in force, to tables by name.
 * `user_names` gets the users in the order of the tree. */
static void index_tree(const Association *at, GHashTable *accounts, GHashTable *users,
                       GPtrArray *user_names)
{
    if (!at->user) {
        g_hash_table_insert(accounts, at->account, (Association *)at);
    } else {
        if (!g_hash_table_contains(users, at->user)) {
            g_hash_table_insert(users, at->user, g_ptr_array_new());
            g_ptr_array_add(user_names, at->user);
        }
        g_ptr_array_add(g_hash_table_lookup(users, at->user), (Association *)at);
    }
    FOR_EACH(const Association, child, at->children)
        index_tree(child, accounts, users, user_names);
}

/* Also adds the user's own account to `all_accounts`, if the policy does not list it.
 * `associations` may be NULL. */
static void add_user(json_t *users, json_t *all_accounts, const Policy *policy, const char *name,
                     const GPtrArray *associations)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, name);
    if (accounts->len == 0)
        return;
    json_t *choices = json_array();
    json_t *shares = json_object();
    FOR_EACH(const char, account, accounts) {
        json_array_append_new(choices, qos_choice_to_json(policy, name, account));
        json_object_set_new(shares, account, json_integer(1));
        if (!g_str_equal(account, ROOT) && !name_table_find(&policy->accounts, account))
            add_account(all_accounts, policy, account, ROOT, 1);
    }
    if (associations)
        FOR_EACH(const Association, at, associations)
            json_object_set_new(shares, at->account, shares_to_json(at->shares));
    JSON_SET(users, {name, JSON_OF({"accounts", json_of_names(accounts)}, {"qos", choices},
                                   {"shares", shares},
                                   {"admin", json_boolean(policy_is_admin(policy, name))})});
}

static void set_accounts_and_users(Context *ctx)
{
    const Policy *policy = ctx->live_policy;
    g_autoptr(GHashTable) by_account = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) by_user =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    index_tree(engine_shares(ctx->engine), by_account, by_user, names);
    if (!g_hash_table_contains(by_user,
                               ctx->caller_name)) /* The caller may not be in the tree yet. */
        g_ptr_array_add(names, ctx->caller->name);

    json_t *accounts = json_object();
    add_account(accounts, policy, ROOT, NULL, 1);
    FOR_EACH(const Account, account, policy->accounts.all) {
        const Association *at = g_hash_table_lookup(by_account, account->name);
        add_account(accounts, policy, account->name, account->parent ? account->parent : ROOT,
                    at ? at->shares : account->shares);
    }
    json_t *users = json_object();
    FOR_EACH(const char, name, names)
        add_user(users, accounts, policy, name, g_hash_table_lookup(by_user, name));
    JSON_SET(ctx->report, {"accounts", accounts}, {"users", users});
}

bool handle_config(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    const Policy *policy = ctx->live_policy;
    json_t *qos_list = json_array();
    FOR_EACH(const Qos, qos, policy->qos.all)
        json_array_append_new(qos_list, qos_to_json(policy, qos));
    json_t *grants = json_array();
    FOR_EACH(const Grant, grant, engine_decisions(daemon->engine)->grants)
        if (grant_state(grant, date_of(ctx->now, policy->zone)) == GRANT_GRANTED)
            json_array_append_new(grants, JSON_OF({"user", json_of_text(grant->user)},
                                                  {"qos", json_of_text(grant->qos)}));
    int64_t memory_per_cpu =
        partition_memory_per_cpu(policy->default_partition, policy->nodes.all->pdata[0]);
    JSON_SET(ctx->report,
             {"file", json_of_text(daemon->policy_is_required ? daemon->policy_path : NULL)},
             {"kill_wait_seconds", json_of_duration(policy->kill_wait)},
             {"tmp_dir", json_of_text(policy->tmp_dir)},
             {"algorithm", json_string(algorithm_name(policy->fairshare.algorithm))},
             {"half_life_seconds", json_of_duration(policy->fairshare.half_life)},
             {"multifactor", json_boolean(policy->priority.order == ORDER_MULTIFACTOR)},
             {"max_age_seconds", json_of_duration(policy->priority.max_age)},
             {"weights", weights_to_json(policy)},
             {"backfill_depth", json_integer(policy->priority.backfill_depth)},
             {"default_memory_per_cpu_bytes", json_integer(memory_per_cpu)}, {"qos", qos_list},
             {"grants", grants});
    set_accounts_and_users(ctx);
    return true;
}

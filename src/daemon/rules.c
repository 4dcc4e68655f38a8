/* rules.c - the policy in force as JSON, as far as sacctmgr and scontrol show it. */
#include "base/each.h"
#include "daemon/report.h"

static json_t *report_qos(const Policy *policy, const Qos *qos)
{
    json_t *caps = json_object();
    for (Resource resource = 0; resource < RESOURCE_COUNT; resource++)
        if (qos->per_user[resource] != NO_CAP)
            json_object_set_new(caps, resource_key(resource),
                                json_integer(qos->per_user[resource]));
    return json_pack("{so sb sb sI sf so so}", "name", json_of_text(qos->name), "default",
                     qos == policy->default_qos, "needs_grant", qos->needs_grant, "priority",
                     (json_int_t)qos->priority, "usage_factor", qos->usage_factor,
                     "max_time_seconds", json_of_duration(qos->max_time), "per_user", caps);
}

static json_t *report_shares(int64_t shares)
{
    return shares == SHARES_OF_PARENT ? json_null() : json_integer(shares);
}

static void add_account(json_t *report, const char *name, const char *parent, int64_t shares)
{
    json_object_set_new(
        json_object_get(report, "accounts"), name,
        json_pack("{so so}", "parent", json_of_text(parent), "shares", report_shares(shares)));
}

/* Someone whom the policy does not list may have an account of their own. */
static void add_user(json_t *report, const Policy *policy, const char *name)
{
    const User *user = named_find(&policy->users, name);
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, name);
    if (accounts->len == 0)
        return;
    json_t *names = json_array();
    FOR_EACH(const char, account, accounts) {
        json_array_append_new(names, json_of_text(account));
        if (!json_object_get(json_object_get(report, "accounts"), account))
            add_account(report, account, ROOT, 1);
    }
    json_object_set_new(json_object_get(report, "users"), name,
                        json_pack("{so so sb}", "accounts", names, "shares",
                                  report_shares(user ? user->shares : 1), "admin",
                                  policy_is_admin(policy, name)));
}

static void add_users_below(json_t *report, const Policy *policy, const Association *at)
{
    if (at->user)
        add_user(report, policy, at->user);
    FOR_EACH(const Association, child, at->children)
        add_users_below(report, policy, child);
}

Message *handle_rules(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    const Policy *policy = daemon->policy;
    json_t *report = report_create(policy);
    json_object_update_new(
        report,
        json_pack("{so so so ss so sb so so sI sI s[] s{} s{}}", "file",
                  json_of_text(daemon->policy_is_required ? daemon->policy_path : NULL),
                  "kill_wait_seconds", json_of_duration(policy->kill_wait), "tmp_dir",
                  json_of_text(policy->tmp_dir), "algorithm",
                  algorithm_name(policy->fairshare.algorithm), "half_life_seconds",
                  json_of_duration(policy->fairshare.half_life), "multifactor",
                  policy->priority.order == ORDER_MULTIFACTOR, "max_age_seconds",
                  json_of_duration(policy->priority.max_age), "weights",
                  report_factors(&policy->priority.weights), "backfill_depth",
                  (json_int_t)policy->priority.backfill_depth, "default_memory_per_cpu_bytes",
                  (json_int_t)partition_memory_per_cpu(policy->default_partition,
                                                       policy->nodes.all->pdata[0]),
                  "qos", "accounts", "users"));
    FOR_EACH(const Qos, qos, policy->qos.all)
        json_array_append_new(json_object_get(report, "qos"), report_qos(policy, qos));
    add_account(report, ROOT, NULL, 1);
    FOR_EACH(const Account, account, policy->accounts.all)
        add_account(report, account->name, account->parent ? account->parent : ROOT,
                    account->shares);
    add_users_below(report, policy, engine_shares(daemon->engine));
    add_user(report, policy, caller->name);
    return report_reply(report);
}

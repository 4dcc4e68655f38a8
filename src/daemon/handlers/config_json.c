/* config_json.c - the policy in force as JSON, as far as sacctmgr and scontrol show it; and the
 * decisions, for Slurm. */
#include "base/error.h"
#include "base/foreach.h"
#include "daemon/handlers/handler.h"
#include "os/clock.h"
#include "store/mirror.h"

static json_t *report_shares(int64_t shares)
{
    return shares == SHARES_OF_PARENT ? json_null() : json_integer(shares);
}

static json_t *report_qos_choice(const Policy *policy, const char *user, const char *account)
{
    json_t *open = json_array();
    FOR_EACH(const Qos, qos, policy->qos.all)
        if (policy_opens_qos(policy, qos, user, account))
            json_array_append_new(open, json_of_text(qos->name));
    return json_pack("{so so}", "open", open, "default",
                     json_of_text(policy_default_qos(policy, user, account)->name));
}

static void add_account(json_t *report, const Policy *policy, const char *name, const char *parent,
                        int64_t shares)
{
    json_object_set_new(json_object_get(report, "accounts"), name,
                        json_pack("{so so so}", "parent", json_of_text(parent), "shares",
                                  report_shares(shares), "qos",
                                  report_qos_choice(policy, NULL, name)));
}

/* Someone whom the policy does not list may have an account of their own. */
static void add_user(json_t *report, const Policy *policy, const char *name)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, name);
    if (accounts->len == 0)
        return;
    json_t *names = json_array();
    json_t *choices = json_array();
    json_t *shares = json_object();
    FOR_EACH(const char, account, accounts) {
        json_array_append_new(names, json_of_text(account));
        json_array_append_new(choices, report_qos_choice(policy, name, account));
        json_object_set_new(shares, account, json_integer(1));
        if (!json_object_get(json_object_get(report, "accounts"), account))
            add_account(report, policy, account, ROOT, 1);
    }
    json_object_set_new(json_object_get(report, "users"), name,
                        json_pack("{so so so sb}", "accounts", names, "qos", choices, "shares",
                                  shares, "admin", policy_is_admin(policy, name)));
}

/* With the shares that are in force, which an approval may have made other than the file's. */
static void add_users_below(json_t *report, const Policy *policy, const Association *at)
{
    json_t *users = json_object_get(report, "users");
    if (at->user && !json_object_get(users, at->user))
        add_user(report, policy, at->user);
    json_t *entry = at->user ? json_object_get(json_object_get(users, at->user), "shares")
                             : json_object_get(json_object_get(report, "accounts"), at->account);
    if (entry)
        json_object_set_new(entry, at->user ? at->account : "shares", report_shares(at->shares));
    FOR_EACH(const Association, child, at->children)
        add_users_below(report, policy, child);
}

bool handle_config(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    const Caller *caller = ctx->client;
    const Policy *policy = engine_policy(daemon->engine);
    json_t *report = ctx->report;
    json_object_update_new(
        report,
        json_pack("{so so so ss so sb so so sI sI s[] s{} s{}}", "file",
                  json_of_text(daemon->policy_is_required ? daemon->policy_path : NULL),
                  "kill_wait_seconds", json_of_duration(policy->kill_wait), "tmp_dir",
                  json_of_text(policy->tmp_dir), "algorithm",
                  algorithm_name(policy->fairshare.algorithm), "half_life_seconds",
                  json_of_duration(policy->fairshare.half_life), "multifactor",
                  policy->priority.order == ORDER_MULTIFACTOR, "max_age_seconds",
                  json_of_duration(policy->priority.max_age), "weights", weights_to_json(policy),
                  "backfill_depth", (json_int_t)policy->priority.backfill_depth,
                  "default_memory_per_cpu_bytes",
                  (json_int_t)partition_memory_per_cpu(policy->default_partition,
                                                       policy->nodes.all->pdata[0]),
                  "qos", "accounts", "users"));
    FOR_EACH(const Qos, qos, policy->qos.all)
        json_array_append_new(json_object_get(report, "qos"), qos_to_json(policy, qos));
    add_account(report, policy, ROOT, NULL, 1);
    FOR_EACH(const Account, account, policy->accounts.all)
        add_account(report, policy, account->name, account->parent ? account->parent : ROOT,
                    account->shares);
    add_users_below(report, policy, engine_shares(daemon->engine));
    if (!json_object_get(json_object_get(report, "users"), caller->name))
        add_user(report, policy, caller->name);
    json_t *grants = json_array();
    FOR_EACH(const Grant, grant, engine_decisions(daemon->engine)->grants)
        if (grant_state(grant, date_of(clock_now(), policy->zone)) == GRANT_GRANTED)
            json_array_append_new(grants, json_pack("{so so}", "user", json_of_text(grant->user),
                                                    "qos", json_of_text(grant->qos)));
    json_object_set_new(report, "grants", grants);
    return true;
}

bool handle_decisions(Context *ctx, GError **error)
{
    g_autoptr(Decisions) decisions = store_decisions_for_slurm(ctx->store, error);
    if (!decisions)
        return false;
    ctx->records = g_byte_array_new();
    decisions_write(ctx->records, decisions);
    return true;
}

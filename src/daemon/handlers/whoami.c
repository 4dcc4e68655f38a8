/* whoami.c - what the policy and the decisions give one user, and the accounts' storage. */
#include "admission/admit.h"
#include "admission/reservation_access.h"
#include "daemon/handlers/handler.h"
#include "daemon/handlers/reservation_json.h"

static json_t *report_storage(const Account *account)
{
    if (!account || !account->storage.path)
        return json_null();
    int64_t size = account->storage.size;
    return json_pack("{so so so}", "account", json_of_text(account->name), "path",
                     json_of_text(account->storage.path), "size_bytes",
                     size ? json_integer(size) : json_null());
}

static json_t *report_account(const Context *ctx, const char *name, bool is_default)
{
    const Policy *policy = ctx->policy;
    const Account *account = name_table_find(&policy->accounts, name);
    json_t *partitions = json_array();
    FOR_EACH(const Partition, partition, policy->partitions.all)
        if (policy_partition_admits(policy, partition, name))
            json_array_append_new(partitions, json_of_text(partition->name));
    Date ends = account ? account->ends : 0;
    return json_pack("{so sb sb so sb so so so}", "name", json_of_text(name), "default", is_default,
                     "project", account && account->is_project, "ends", date_to_json(ends), "ended",
                     ends && ends < ctx->today, "managers",
                     names_to_json(policy_managers_of(policy, name)), "partitions", partitions,
                     "storage", report_storage(account));
}

static json_t *report_access(const Context *ctx, const Qos *qos, const char *user)
{
    const Grant *held = decisions_grant(ctx->decisions, user, qos->name, GRANT_GRANTED, ctx->today);
    const Grant *latest = held;
    FOR_EACH(const Grant, grant, ctx->decisions->grants)
        if (!held && g_str_equal(grant->user, user) && g_str_equal(grant->qos, qos->name))
            latest = grant;
    json_t *report = qos_to_json(ctx->policy, qos);
    const User *listed = name_table_find(&ctx->policy->users, user);
    const char *account = listed ? listed->account : NULL;
    bool is_default = qos == policy_default_qos(ctx->policy, user, account);
    bool is_barred = !is_default && !auth_may_choose_qos(ctx, user);
    json_object_set_new(report, "default", json_boolean(is_default));
    json_object_set_new(
        report, "allowed",
        json_boolean(!is_barred && (held || policy_opens_qos(ctx->policy, qos, user, account))));
    json_object_set_new(report, "grant",
                        qos->needs_grant && latest ? grant_to_json(ctx, latest) : json_null());
    return report;
}

static json_t *report_own_reservations(const Context *ctx, const char *user)
{
    json_t *list = json_array();
    FOR_EACH(const Reservation, reservation, ctx->decisions->reservations)
        if (reservation_state(reservation, ctx->now) <= RESERVATION_ACTIVE &&
            reservation_is_for_user(engine_policy(ctx->daemon->engine), reservation, user))
            json_array_append_new(list, reservation_to_json(ctx->policy, reservation, ctx->now));
    return list;
}

bool handle_whoami(Context *ctx, GError **error)
{
    const Policy *policy = ctx->policy;
    const char *name = arg_user(ctx, error);
    if (!name)
        return false;
    const User *user = name_table_find(&policy->users, name);
    user = user ? user : &(User){0};
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, name);
    g_autoptr(GError) refusal = NULL;
    admit_user(policy, name, ctx->now, &refusal);

    json_t *report = ctx->report;
    json_object_update_new(
        report,
        json_pack("{so sb so so so so so sb so so so s[] s[] s[]}", "user", json_of_text(name),
                  "admin", name == ctx->caller ? ctx->is_admin : policy_is_admin(policy, name),
                  "account", json_of_text(accounts->len ? accounts->pdata[0] : NULL), "supervisor",
                  json_of_text(user->supervisor), "responsible", json_of_text(user->responsible),
                  "purpose", json_of_text(user->purpose), "expires", date_to_json(user->expires),
                  "expired", user->expires && user->expires < ctx->today, "refusal",
                  json_of_text(refusal ? refusal->message : NULL), "quota",
                  quota_to_json(ctx, name), "reservations", report_own_reservations(ctx, name),
                  "accounts", "manages", "qos"));
    json_object_set_new(report, "engine",
                        json_string(policy->engine == ENGINE_SLURM ? "slurm" : "local"));
    FOR_EACH(const char, account, accounts)
        json_array_append_new(json_object_get(report, "accounts"),
                              report_account(ctx, account, account_index == 0));
    FOR_EACH(const Account, account, policy->accounts.all)
        if (names_contain(account->managers, name))
            json_array_append_new(json_object_get(report, "manages"), json_of_text(account->name));
    FOR_EACH(const Qos, qos, policy->qos.all)
        json_array_append_new(json_object_get(report, "qos"), report_access(ctx, qos, name));
    return true;
}

/* The client measures them, with its user's own rights and time. */
bool handle_storage(Context *ctx, GError **error)
{
    const Policy *policy = ctx->policy;
    const char *name = arg_word(ctx, 0);
    const Account *named = name_table_find(&policy->accounts, name);
    if (name && !viewer_sees_account(ctx->viewer, name))
        return fail(
            error, ERROR_FAILED,
            "there is no account '%s' among those that you may see; 'fatia whoami' lists yours",
            name);
    if (name && !named) {
        g_autofree char *advice = name_table_suggest(&policy->accounts, name);
        return fail(error, ERROR_FAILED, "there is no account '%s'; %s", name, advice);
    }
    json_t *list = json_array();
    FOR_EACH(const Account, account, policy->accounts.all)
        if (account->storage.path &&
            (named ? account == named
                   : ctx->is_admin || names_contain(account->managers, ctx->caller) ||
                         policy_is_member(policy, ctx->caller, account->name)))
            json_array_append_new(list, report_storage(account));
    json_object_set_new(ctx->report, "storage", list);
    return true;
}

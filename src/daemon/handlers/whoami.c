/* whoami.c - what the policy and the decisions give one user: accounts, QoS and storage. */
#include "admission/admit.h"
#include "admission/reservation_access.h"
#include "daemon/auth/visibility.h"
#include "daemon/handlers/reservation.h"

/* The client measures the folder, with the rights of its own user. */
static json_t *storage_to_json(const Account *account)
{
    if (!account || !account->storage.path)
        return json_null();
    int64_t size = account->storage.size;
    return JSON_OF({"account", json_of_text(account->name)},
                   {"path", json_of_text(account->storage.path)},
                   {"size_bytes", size ? json_integer(size) : json_null()});
}

static json_t *account_to_json(const Context *ctx, const char *name, bool is_default)
{
    const Policy *policy = ctx->policy;
    const Account *account = name_table_find(&policy->accounts, name);
    json_t *partitions = json_array();
    FOR_EACH(const Partition, partition, policy->partitions.all)
        if (!viewer_hides(ctx->viewer, PRIVATE_PARTITIONS) &&
            policy_partition_admits(policy, partition, name))
            json_array_append_new(partitions, json_of_text(partition->name));
    Date ends = account ? account->ends : 0;
    return JSON_OF({"name", json_of_text(name)}, {"default", json_boolean(is_default)},
                   {"project", json_boolean(account && account->is_project)},
                   {"ends", date_to_json(ends)}, {"ended", json_boolean(ends && ends < ctx->today)},
                   {"managers", json_of_names(policy_managers_of(policy, name))},
                   {"partitions", partitions}, {"storage", storage_to_json(account)});
}

static json_t *qos_access_to_json(const Context *ctx, const Qos *qos, const char *user)
{
    const Grant *held = decisions_grant(ctx->decisions, user, qos->name, GRANT_GRANTED, ctx->today);
    const Grant *latest = held;
    FOR_EACH(const Grant, grant, ctx->decisions->grants)
        if (!held && g_str_equal(grant->user, user) && g_str_equal(grant->qos, qos->name))
            latest = grant;
    const User *listed = name_table_find(&ctx->policy->users, user);
    const char *account = listed ? listed->account : NULL;
    bool is_default = qos == policy_default_qos(ctx->policy, user, account);
    bool is_barred = !is_default && !auth_may_choose_qos(ctx, user);
    bool is_allowed = !is_barred && (held || policy_opens_qos(ctx->policy, qos, user, account));
    return JSON_SET(
        qos_to_json(ctx->policy, qos), {"default", json_boolean(is_default)},
        {"allowed", json_boolean(is_allowed)},
        {"grant", qos->needs_grant && latest ? grant_to_json(ctx, latest) : json_null()});
}

bool handle_whoami(Context *ctx, GError **error)
{
    const Policy *policy = ctx->policy;
    const char *name = arg_user(ctx, error);
    if (!name)
        return false;
    const User *user = name_table_find(&policy->users, name);
    const User unlisted = {0};
    if (!user)
        user = &unlisted;
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, name);
    g_autoptr(GError) refusal = NULL;
    admit_user(policy, name, ctx->now, &refusal);

    json_t *account_list = json_array();
    FOR_EACH(const char, account, accounts)
        json_array_append_new(account_list, account_to_json(ctx, account, account_index == 0));
    json_t *managed = json_array();
    FOR_EACH(const Account, account, policy->accounts.all)
        if (names_contain(account->managers, name))
            json_array_append_new(managed, json_of_text(account->name));
    json_t *qos_list = json_array();
    FOR_EACH(const Qos, qos, policy->qos.all)
        json_array_append_new(qos_list, qos_access_to_json(ctx, qos, name));
    json_t *reservations = json_array();
    FOR_EACH(const Reservation, reservation, ctx->decisions->reservations)
        if (reservation_state(reservation, ctx->now) <= RESERVATION_ACTIVE &&
            reservation_is_for_user(ctx->live_policy, reservation, name) &&
            caller_sees_reservation(ctx->daemon, ctx->caller, reservation))
            json_array_append_new(reservations, reservation_to_json(policy, reservation, ctx->now));
    bool is_admin = name == ctx->caller_name ? ctx->is_admin : policy_is_admin(policy, name);
    JSON_SET(ctx->report, {"user", json_of_text(name)}, {"admin", json_boolean(is_admin)},
             {"account", json_of_text(accounts->len ? accounts->pdata[0] : NULL)},
             {"supervisor", json_of_text(user->supervisor)},
             {"responsible", json_of_text(user->responsible)},
             {"purpose", json_of_text(user->purpose)}, {"expires", date_to_json(user->expires)},
             {"expired", json_boolean(user->expires && user->expires < ctx->today)},
             {"refusal", json_of_text(refusal ? refusal->message : NULL)},
             {"quota", quota_to_json(ctx, name)}, {"reservations", reservations},
             {"accounts", account_list}, {"manages", managed}, {"qos", qos_list},
             {"engine", json_string(policy->engine == ENGINE_SLURM ? "slurm" : "local")});
    return true;
}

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
    if (name && !named)
        return refuse_name(&policy->accounts, "account", name, error);
    json_t *list = context_add_list(ctx, "storage");
    FOR_EACH(const Account, account, policy->accounts.all)
        if (account->storage.path &&
            (named ? account == named
                   : ctx->is_admin || names_contain(account->managers, ctx->caller_name) ||
                         policy_is_member(policy, ctx->caller_name, account->name)))
            json_array_append_new(list, storage_to_json(account));
    return true;
}

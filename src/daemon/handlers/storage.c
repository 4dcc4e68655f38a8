/* storage.c - the accounts' folders. The client measures them, with its user's own rights. */
#include "daemon/handlers/handler.h"

json_t *storage_to_json(const Account *account)
{
    if (!account || !account->storage.path)
        return json_null();
    int64_t size = account->storage.size;
    return JSON_OF({"account", json_of_text(account->name)},
                   {"path", json_of_text(account->storage.path)},
                   {"size_bytes", size ? json_integer(size) : json_null()});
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
            json_array_append_new(list, storage_to_json(account));
    json_object_set_new(ctx->report, "storage", list);
    return true;
}

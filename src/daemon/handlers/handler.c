#include "daemon/handlers/handler.h"

#include "base/text.h"
#include "daemon/auth/directory.h"
#include "protocol/report.h"

#include <inttypes.h>

Context context_create(Daemon *daemon, const Caller *caller, const AlertContext *alerts)
{
    return (Context){.daemon = daemon,
                     .engine = daemon->engine,
                     .policy = daemon->policy,
                     .live_policy = engine_policy(daemon->engine),
                     .store = daemon->store,
                     .caller_name = caller->name,
                     .is_admin = caller_is_admin(daemon, caller),
                     .now = alerts->now,
                     .today = date_of(alerts->now, daemon->policy->zone),
                     .alerts = alerts,
                     .caller = caller,
                     .viewer = caller->viewer,
                     .report = json_reply_create(daemon)};
}

Message *context_reply(const Context *ctx)
{
    if (ctx->records)
        return report_reply_write(ctx->report, ctx->records);
    return json_reply(json_incref(ctx->report));
}

void context_clear(Context *ctx)
{
    json_decref(ctx->report);
    g_clear_pointer(&ctx->records, g_byte_array_unref);
    g_clear_pointer(&ctx->current_shares, g_array_unref);
}

json_t *context_add_list(Context *ctx, const char *key)
{
    json_t *list = json_array();
    json_object_set_new(ctx->report, key, list);
    return list;
}

const char *arg_word(const Context *ctx, guint index)
{
    return command_request_argument(ctx->command, index);
}

const char *arg_option(const Context *ctx, const char *name)
{
    return command_request_text(ctx->command, name);
}

bool arg_date(const Context *ctx, const char *name, Date *date, GError **error)
{
    g_autofree char *text = g_strdup(command_request_option(ctx->command, name));
    if (!text)
        return true;
    bool is_tomorrow = g_ascii_strcasecmp(g_strstrip(text), "tomorrow") == 0;
    if (is_tomorrow || g_ascii_strcasecmp(text, "today") == 0) {
        *date = ctx->today + is_tomorrow;
        return true;
    }
    if (date_parse(text, date, error))
        return true;
    g_prefix_error(error, "--%s: ", name);
    return false;
}

bool arg_period(const Context *ctx, Period *period, GError **error)
{
    Date from = 0;
    Date to = 0;
    if (!arg_date(ctx, "from", &from, error) || !arg_date(ctx, "to", &to, error))
        return false;
    GTimeZone *zone = ctx->policy->zone;
    *period = (Period){from ? date_start(from, zone) : 0, to ? date_start(to + 1, zone) : NEVER};
    return !to || from <= to || fail(error, ERROR_USAGE, "--from is after --to; swap them");
}

bool arg_count(const Context *ctx, const char *name, int64_t min, int64_t max, int64_t *count,
               GError **error)
{
    const char *text = command_request_option(ctx->command, name);
    return !text || g_ascii_string_to_signed(text, 10, min, max, count, NULL) ||
           fail(error, ERROR_USAGE,
                "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name, min,
                max, text);
}

bool arg_find_user(const Context *ctx, const char *name, bool *is_known, GError **error)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(ctx->policy, name);
    UserIds ids = {.exists = name_table_find(&ctx->policy->users, name) != NULL};
    if (!ids.exists && accounts->len > 0 &&
        !directory_find_user(ctx->daemon->directory, ctx->caller->connected_at, name, &ids, error))
        return false;
    *is_known = ids.exists;
    return true;
}

bool arg_check_user(const Context *ctx, const char *name, GError **error)
{
    if (!name)
        return fail(error, ERROR_USAGE, "name the user");
    bool is_known = false;
    if (!arg_find_user(ctx, name, &is_known, error))
        return false;
    if (is_known)
        return true;
    g_autofree char *advice = ctx->policy->users.all->len > 0
                                  ? name_table_suggest(&ctx->policy->users, name)
                                  : g_strdup("check the spelling");
    return fail(error, ERROR_FAILED, "there is no user '%s' here; %s", name, advice);
}

bool refuse_name(const NameTable *table, const char *kind, const char *name, GError **error)
{
    g_autofree char *advice = name_table_suggest(table, name);
    return fail(error, ERROR_FAILED, "there is no %s '%s'; %s", kind, name, advice);
}

bool auth_may_choose_qos(const Context *ctx, const char *user)
{
    return ctx->daemon->local || isinf(quota_limit(ctx->policy, ctx->decisions, user));
}

bool auth_may_see(const Context *ctx, const char *user)
{
    const User *listed = name_table_find(&ctx->policy->users, user);
    const GPtrArray *managers = listed ? policy_managers_of(ctx->policy, listed->account) : NULL;
    if (!viewer_sees_user(ctx->viewer, PRIVATE_USERS | PRIVATE_USAGE, user))
        return false;
    return ctx->is_admin || g_str_equal(user, ctx->caller_name) ||
           (managers && names_contain(managers, ctx->caller_name)) ||
           (listed && (g_strcmp0(listed->supervisor, ctx->caller_name) == 0 ||
                       g_strcmp0(listed->responsible, ctx->caller_name) == 0));
}

const char *arg_user(const Context *ctx, GError **error)
{
    const char *user = arg_word(ctx, 0) ? arg_word(ctx, 0) : arg_option(ctx, "user");
    if (!user || g_str_equal(user, ctx->caller_name))
        return ctx->caller_name;
    if (!viewer_sees_user(ctx->viewer, PRIVATE_USERS | PRIVATE_USAGE, user))
        return fail_null(error, ERROR_DENIED,
                         "Slurm's PrivateData hides other users from you; ask an admin");
    if (!arg_check_user(ctx, user, error))
        return NULL;
    if (auth_may_see(ctx, user))
        return user;
    return fail_null(
        error, ERROR_DENIED,
        "only %s, those responsible for them, their group's managers and the admins may see that",
        user);
}

void audit_record(const Context *ctx, AuditEntry entry, const char *detail, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(detail);
    entry.time = ctx->now;
    entry.actor = (char *)ctx->caller_name;
    entry.action = ctx->command->name;
    entry.detail = text;
    if (!entry.reason)
        entry.reason = (char *)arg_option(ctx, "reason");
    store_add_audit(ctx->store, &entry);
}

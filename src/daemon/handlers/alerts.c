/* alerts.c - reading one's alerts, clearing them, and testing their delivery. */
#include "daemon/handlers/handler.h"
#include "text/alert_text.h"

enum { DEFAULT_LIMIT = 50, MAX_LIMIT = 10000, SINGLE_TESTS = 5 };

bool handle_alerts(Context *ctx, GError **error)
{
    const char *user = arg_option(ctx, "user") ? arg_option(ctx, "user") : ctx->caller_name;
    int64_t limit = DEFAULT_LIMIT;
    if (!ctx->is_admin && !g_str_equal(user, ctx->caller_name))
        return fail(error, ERROR_DENIED, "only an admin may read another user's alerts");
    if (!arg_count(ctx, "limit", 1, MAX_LIMIT, &limit, error))
        return false;
    g_autoptr(GPtrArray) found = store_inbox(
        ctx->store, user, command_request_option(ctx->command, "all"), limit + 1, error);
    if (!found)
        return false;
    Locale locale = {.language = ENGLISH, .now = ctx->now, .zone = ctx->policy->zone};
    json_t *alerts = json_array();
    for (guint i = MIN(found->len, limit); i-- > 0;) {
        const Alert *alert = found->pdata[i];
        json_array_append_new(alerts, JSON_SET(alert_to_json(&locale, alert),
                                               {"cleared", json_boolean(alert->is_cleared)}));
    }
    JSON_SET(ctx->report, {"user", json_of_text(user)}, {"alerts", alerts},
             {"has_earlier", json_boolean(found->len > limit)});
    return true;
}

bool handle_alerts_clear(Context *ctx, GError **error)
{
    JSON_SET(ctx->report,
             {"cleared", json_integer(store_count_uncleared(ctx->store, ctx->caller_name))});
    store_clear_inbox(ctx->store, ctx->caller_name);
    return true;
}

bool handle_alerts_test(Context *ctx, GError **error)
{
    alert_raise(ctx->alerts, &(AlertSpec){.wording = "test",
                                          .values = {WITH_TEXT("user", ctx->caller_name)},
                                          .user = ctx->caller_name,
                                          .singles = SINGLE_TESTS});
    JSON_SET(ctx->report, {"mail", json_boolean(ctx->policy->alerts.mail.url)},
             {"webhook", json_boolean(ctx->policy->alerts.webhook.url)});
    return true;
}

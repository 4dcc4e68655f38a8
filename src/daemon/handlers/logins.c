/* logins.c - giving out the dashboard's logins, and ending them. */
#include "daemon/auth/directory.h"
#include "daemon/auth/sessions.h"
#include "daemon/handlers/handler.h"
#include "daemon/web_supervisor.h"

bool handle_login(Context *ctx, GError **error)
{
    const char *url = web_supervisor_url(ctx->daemon->web_supervisor, error);
    bool wants_token = command_request_option(ctx->command, "token");
    if (!url)
        return false;
    LoginKind kind = wants_token ? LOGIN_SESSION : LOGIN_LINK;
    json_object_update_new(ctx->report,
                           login_issue(ctx->daemon, kind, ctx->caller_name, ctx->caller->uid));
    const char *token = json_text_at(ctx->report, "token");
    g_autofree char *link = wants_token ? NULL : g_strconcat(url, "/login?token=", token, NULL);
    JSON_SET(ctx->report, {"url", json_of_text(url)}, {"link", json_of_text(link)});
    return true;
}

bool handle_login_redeem(Context *ctx, GError **error)
{
    g_autoptr(Login) link = login_find(ctx->daemon, arg_word(ctx, 0), LOGIN_LINK);
    if (!link)
        return fail(error, ERROR_LOGIN,
                    "that link has been used or has expired; 'fatia login' gives another");
    store_drop_login(ctx->store, link->digest);
    json_object_update_new(ctx->report,
                           login_issue(ctx->daemon, LOGIN_SESSION, link->user, link->uid));
    return true;
}

bool handle_logout(Context *ctx, GError **error)
{
    const char *user = arg_word(ctx, 0) ? arg_word(ctx, 0) : ctx->caller_name;
    if (!ctx->is_admin && !g_str_equal(user, ctx->caller_name))
        return fail(error, ERROR_DENIED, "only an admin may log out another user");
    int64_t ended = store_drop_logins(ctx->store, user);
    UserIds ids = {.exists = ended > 0 || g_str_equal(user, ctx->caller_name)};
    if (!ids.exists &&
        !directory_find_user(ctx->daemon->directory, ctx->caller->connected_at, user, &ids, error))
        return false;
    if (!ids.exists && !arg_check_user(ctx, user, error))
        return false;
    json_object_set_new(ctx->report, "ended", json_integer(ended));
    g_autofree char *subject = g_strconcat("user ", user, NULL);
    if (!g_str_equal(user, ctx->caller_name))
        audit_record(ctx, (AuditEntry){.subject = subject, .concerns = (char *)user},
                     "every login to the dashboard");
    return true;
}

bool handle_session(Context *ctx, GError **error)
{
    JSON_SET(ctx->report, {"user", json_of_text(ctx->caller_name)},
             {"admin", json_boolean(ctx->is_admin)},
             {"alerts", json_integer(store_count_uncleared(ctx->store, ctx->caller_name))},
             {"notice", json_of_text(ctx->policy->web.notice)});
    return true;
}

bool handle_session_end(Context *ctx, GError **error)
{
    store_drop_login(ctx->store, ctx->caller->login);
    return true;
}

bool handle_metrics_token(Context *ctx, GError **error)
{
    json_object_update_new(ctx->report, login_issue(ctx->daemon, LOGIN_METRICS, "", 0));
    audit_record(ctx, (AuditEntry){.subject = "metrics"}, "a new token, in place of any other");
    return true;
}

#include "daemon/handlers/handler.h"

#include "daemon/auth/directory.h"
#include "daemon/auth/redact.h"
#include "daemon/handlers/reservation_json.h"
#include "daemon/tracker/tracker.h"
#include "engine/reservations.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_TEXT_LENGTH = 4096, MAX_TEXTS = 256 };

/* The yearly shares make sense only with every account, and with its past use. */
#define WITHOUT_SHARES (PRIVATE_ALL & ~(PRIVATE_USAGE | PRIVATE_ACCOUNTS))

typedef struct {
    const char *name;
    Handler *handler;
    const char *admins_only; /* what only they may do */
    bool needs_socket;       /* or one token would beget others, and never expire */
    unsigned honours;        /* the PrivateKinds that it keeps private; see daemon/auth/redact.h */
    bool names_reservation;  /* in its first word */
    bool is_reader;          /* see find_read_only_handler */
} HandlerEntry;

static const HandlerEntry commands[] = {
    {"whoami", handle_whoami, .honours = PRIVATE_ALL},
    {"storage", handle_storage, .honours = PRIVATE_ALL},
    {"job", handle_job, .honours = PRIVATE_ALL},
    {"jobs", handle_jobs, .honours = PRIVATE_ALL},
    {"top", handle_top, .honours = PRIVATE_ALL},
    {"login", handle_login, .needs_socket = true, .honours = PRIVATE_ALL},
    {"login redeem", handle_login_redeem, .honours = PRIVATE_ALL},
    {"logout", handle_logout, .honours = PRIVATE_ALL},
    {"session", handle_session, .honours = PRIVATE_ALL},
    {"session end", handle_session_end, .honours = PRIVATE_ALL},
    {"admin metrics-token", handle_metrics_token, "make the token for metrics", true},
    {"alerts", handle_alerts, .honours = PRIVATE_ALL},
    {"alerts clear", handle_alerts_clear, .honours = PRIVATE_ALL},
    {"alerts test", handle_alerts_test, .honours = PRIVATE_ALL},
    {"policy show", handle_policy_show, .honours = PRIVATE_ALL},
    {"policy check", handle_policy_check, "have fatiad check its policy", true},
    {"audit", handle_audit, .honours = PRIVATE_ALL},
    {"grant request", handle_grant_request, .honours = PRIVATE_ALL},
    {"grant add", handle_grant_add, "give a grant; ask for one with 'fatia grant request'"},
    {"grant deny", handle_grant_deny, "deny a grant"},
    {"grant revoke", handle_grant_revoke, "revoke a grant"},
    {"grant list", handle_grant_list, .honours = PRIVATE_ALL},
    {"quota", handle_quota, .honours = PRIVATE_ALL},
    {"quota add", handle_quota_add, "top up a quota; ask one"},
    {"quota list", handle_quota_list, .honours = PRIVATE_ALL},
    {"shares propose", handle_shares_propose, .honours = WITHOUT_SHARES},
    {"shares adjust", handle_shares_adjust, "adjust the yearly shares"},
    {"shares approve", handle_shares_approve, "approve the yearly shares"},
    {"shares list", handle_shares_list, .honours = WITHOUT_SHARES},
    {"reservation request", handle_reservation_request, .honours = PRIVATE_ALL},
    {"reservation approve", handle_reservation_approve, .honours = PRIVATE_ALL,
     .names_reservation = true},
    {"reservation reject", handle_reservation_reject, .honours = PRIVATE_ALL,
     .names_reservation = true},
    {"reservation renew", handle_reservation_renew, .honours = PRIVATE_ALL,
     .names_reservation = true},
    {"reservation release", handle_reservation_release, .honours = PRIVATE_ALL,
     .names_reservation = true},
    {"reservation revoke", handle_reservation_revoke,
     "revoke a reservation; its holders can use 'fatia reservation release'"},
    {"reservation show", handle_reservation_show, .honours = PRIVATE_ALL,
     .names_reservation = true},
    {"reservation list", handle_reservation_list, .honours = PRIVATE_ALL},
    {"reservation funding", handle_reservation_funding, .honours = PRIVATE_ALL},
    {"admin maintenance", handle_maintenance, "plan maintenance"},
    {"admin withhold", handle_withhold, "withhold a GPU"},
    {"admin resume", handle_resume, "give a GPU back"},
    {"share history", handle_share_history, .honours = PRIVATE_ALL, .is_reader = true},
    {"forecast", handle_accuracy, .honours = PRIVATE_ALL, .is_reader = true},
};

static bool check_size(char *const *texts, GError **error)
{
    for (size_t i = 0; texts && texts[i]; i++)
        if (i == MAX_TEXTS || strlen(texts[i]) > MAX_TEXT_LENGTH)
            return fail(error, ERROR_USAGE, "give at most %d arguments, of up to %d bytes each",
                        MAX_TEXTS, MAX_TEXT_LENGTH);
    return true;
}

static const HandlerEntry *find_command(const CommandRequest *request)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (g_strcmp0(commands[i].name, request->name) == 0)
            return &commands[i];
    return NULL;
}

Handler *find_read_only_handler(const CommandRequest *request, const Caller *caller)
{
    const HandlerEntry *command = find_command(request);
    if (!command || caller->is_scraper || !check_size(request->args, NULL) ||
        !check_size(request->options, NULL) ||
        !redact_check_route(caller->viewer, command->honours, NULL))
        return NULL;
    bool is_dry_proposal =
        command->handler == handle_shares_propose && command_request_option(request, "dry-run");
    return command->is_reader || is_dry_proposal ? command->handler : NULL;
}

/* A hidden reservation gets the same answer as one that does not exist. */
static bool check_reservation(const Context *ctx, GError **error)
{
    if (!(viewer_hidden(ctx->viewer) & PRIVATE_RESERVATIONS))
        return true;
    const Reservation *reservation = decisions_reservation(ctx->decisions, arg_word(ctx, 0));
    g_autoptr(json_t) report =
        reservation ? reservation_details_to_json(ctx, reservation, false) : NULL;
    return (report && redact_shows_reservation(ctx->daemon, ctx->client, report)) ||
           fail(error, ERROR_NO_SUCH_THING,
                "there is no such reservation among those that you may see; 'fatia reservation "
                "list' gives their ids");
}

static bool check_command(const Context *ctx, const HandlerEntry *command, GError **error)
{
    if (!command)
        return fail(error, ERROR_USAGE,
                    "this fatiad has no such command; restart it after an upgrade");
    if ((ctx->client->login && command->needs_socket) ||
        (ctx->client->is_scraper && command->handler != handle_top))
        return fail(error, ERROR_DENIED, "that cannot be done with this token");
    if (command->admins_only && !ctx->is_admin)
        return fail(error, ERROR_DENIED, "only an admin may %s", command->admins_only);
    return redact_check_route(ctx->viewer, command->honours, error) &&
           (!command->names_reservation || check_reservation(ctx, error));
}

Message *handle_command(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_auto(CommandRequest) request = {0};
    if (!record_read(&body, command_request_fields, &request, error) ||
        !check_size(request.args, error) || !check_size(request.options, error))
        return NULL;
    g_autoptr(Decisions) decisions =
        engine_read_decisions(daemon->store, engine_policy(daemon->engine), error);
    g_autoptr(json_t) report = json_reply_create(daemon);
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    Instant now = alerts.now;
    Context ctx = {daemon,
                   daemon->policy,
                   daemon->store,
                   decisions,
                   &request,
                   caller->name,
                   caller_is_admin(daemon, caller),
                   now,
                   date_of(now, daemon->policy->zone),
                   &alerts,
                   caller,
                   report,
                   .viewer = caller->viewer};
    const HandlerEntry *command = find_command(&request);
    if (!decisions || !check_command(&ctx, command, error) || !command->handler(&ctx, error) ||
        !store_commit(daemon->store, error))
        return NULL;
    if (ctx.affects_jobs) {
        engine_reload_decisions(daemon->engine);
        tracker_invalidate(daemon->tracker);
        daemon->has_decided = true;
        if (!engine_capabilities(daemon->engine).runs_jobs && !engine_is_syncing(daemon->engine))
            json_object_set_new(report, "delayed", json_true());
    }
    return json_reply(g_steal_pointer(&report));
}

static const char *unless_blank(const char *text)
{
    return text && text[strspn(text, " \t\r\n")] ? text : NULL;
}

const char *arg_word(const Context *ctx, guint index)
{
    char **words = ctx->command->args;
    return words && index < g_strv_length(words) ? unless_blank(words[index]) : NULL;
}

const char *arg_option(const Context *ctx, const char *name)
{
    return unless_blank(command_request_option(ctx->command, name));
}

bool arg_require(const Context *ctx, GError **error, ...)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    va_list names;
    va_start(names, error);
    for (const char *name; (name = va_arg(names, const char *));)
        if (!arg_option(ctx, name))
            g_string_append_printf(missing, "%s--%s", missing->len ? ", " : "", name);
    va_end(names);
    return missing->len == 0 || fail(error, ERROR_USAGE, "give %s; see 'fatia %s --help'",
                                     missing->str, ctx->command->name);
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

bool arg_count(const Context *ctx, const char *name, int64_t least, int64_t most, int64_t *count,
               GError **error)
{
    const char *text = command_request_option(ctx->command, name);
    return !text || g_ascii_string_to_signed(text, 10, least, most, count, NULL) ||
           fail(error, ERROR_USAGE,
                "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'", name, least,
                most, text);
}

bool arg_find_user(const Context *ctx, const char *name, bool *is_known, GError **error)
{
    g_autoptr(GPtrArray) accounts = policy_accounts_of(ctx->policy, name);
    UserIds ids = {.exists = name_table_find(&ctx->policy->users, name) != NULL};
    if (!ids.exists && accounts->len > 0 &&
        !directory_find_user(ctx->daemon->directory, ctx->client->connected_at, name, &ids, error))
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

bool auth_may_choose_qos(const Context *ctx, const char *user)
{
    return engine_capabilities(ctx->daemon->engine).quota_spans_qos ||
           isinf(quota_limit(ctx->policy, ctx->decisions, user));
}

bool auth_may_see(const Context *ctx, const char *user)
{
    const User *listed = name_table_find(&ctx->policy->users, user);
    const GPtrArray *managers = listed ? policy_managers_of(ctx->policy, listed->account) : NULL;
    if (!viewer_sees_user(ctx->viewer, PRIVATE_USERS | PRIVATE_USAGE, user))
        return false;
    return ctx->is_admin || g_str_equal(user, ctx->caller) ||
           (managers && names_contain(managers, ctx->caller)) ||
           (listed && (g_strcmp0(listed->supervisor, ctx->caller) == 0 ||
                       g_strcmp0(listed->responsible, ctx->caller) == 0));
}

const char *arg_user(const Context *ctx, GError **error)
{
    const char *user = arg_word(ctx, 0) ? arg_word(ctx, 0) : arg_option(ctx, "user");
    if (!user || g_str_equal(user, ctx->caller))
        return ctx->caller;
    if (!viewer_sees_user(ctx->viewer, PRIVATE_USERS | PRIVATE_USAGE, user)) {
        fail(error, ERROR_DENIED, "Slurm's PrivateData hides other users from you; ask an admin");
        return NULL;
    }
    if (!arg_check_user(ctx, user, error))
        return NULL;
    if (auth_may_see(ctx, user))
        return user;
    fail(error, ERROR_DENIED,
         "only %s, whoever answers for them, their group's managers and the admins may see that",
         user);
    return NULL;
}

void audit_record(const Context *ctx, AuditEntry entry, const char *detail, ...)
{
    va_list arguments;
    va_start(arguments, detail);
    g_autofree char *text = g_strdup_vprintf(detail, arguments);
    va_end(arguments);
    entry.time = ctx->now;
    entry.actor = (char *)ctx->caller;
    entry.action = ctx->command->name;
    entry.detail = text;
    entry.reason = entry.reason ? entry.reason : (char *)arg_option(ctx, "reason");
    store_add_audit(ctx->store, &entry);
}

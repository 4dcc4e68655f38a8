#include "daemon/call.h"

#include "daemon/auth/password_login.h"
#include "daemon/auth/redact.h"
#include "daemon/auth/visibility.h"
#include "daemon/forecast/service.h"
#include "daemon/handlers/messages.h"
#include "daemon/report_worker.h"
#include "daemon/tracker/tracker.h"
#include "engine/snapshot.h"

#include <string.h>

enum {
    MAX_STRINGS = 300000, /* Each takes 40 bytes once it is read, though it may be sent as one. */
    MAX_ARGUMENTS = 256,
    MAX_ARGUMENT_LENGTH = 4096,
};

static const MessageRule message_rules[MESSAGE_KIND_COUNT] = {
    [MESSAGE_SUBMIT] = {handle_submit, .changes_jobs = true, .needs_local_engine = true},
    [MESSAGE_CHANGE] = {handle_change, .changes_jobs = true, .start = change_in_slurm,
                        .allows_token = true, .filters_private = PRIVATE_ALL},
    [MESSAGE_DRAIN] = {handle_drain, .changes_jobs = true, .needs_local_engine = true},
    [MESSAGE_DRY_RUN] = {handle_dry_run, .prepare = prepare_dry_run, .is_dry_run = true,
                         .filters_private = PRIVATE_ALL},
    [MESSAGE_WHEN] = {handle_dry_run, .prepare = prepare_dry_run, .is_dry_run = true,
                      .filters_private = PRIVATE_ALL},
    [MESSAGE_AWAIT_START] = {handle_list, .needs_local_engine = true},
    [MESSAGE_SCRIPT] = {handle_script, .needs_local_engine = true},
    [MESSAGE_LIST] = {handle_list, .prepare = prepare_list, .filters_private = PRIVATE_ALL},
    [MESSAGE_AWAIT] = {handle_list, .needs_local_engine = true},
    [MESSAGE_IMPORT] = {handle_import, .changes_jobs = true, .filters_private = PRIVATE_ALL},
    [MESSAGE_HISTORY] = {handle_history, .filters_private = PRIVATE_USERS | PRIVATE_ACCOUNTS |
                                                            PRIVATE_RESERVATIONS},
    [MESSAGE_COMMAND] = {.filters_private = PRIVATE_ALL},
    [MESSAGE_LOG_IN] = {.start = password_login_start, .filters_private = PRIVATE_ALL},
};

/* How each command is answered, in the order of `commands`. */
static const struct CommandRule {
    Handler *handle;
    unsigned filters_private;
    bool is_on_worker;
} command_rules[] = {
#define COMMAND(name, daemon, client, ...) {daemon},
#define ON_LOOP(handler, filters_private) handler, filters_private, false
#define ON_WORKER(handler, filters_private) handler, filters_private, true
#define IN_CLIENT NULL
#include "protocol/commands.def"
};

/* A zero byte ends each string of a list. Only an import has many numbers to confuse with them. */
static bool has_too_many_strings(const Message *request)
{
    if (request->len <= MAX_STRINGS || message_kind(request) == MESSAGE_IMPORT)
        return false;
    guint zeros = 0;
    for (guint i = 0; i < request->len; i++)
        zeros += request->data[i] == 0;
    return zeros > MAX_STRINGS;
}

static bool check_token(const Caller *caller, Access access, GError **error)
{
    bool is_allowed =
        caller->is_scraper ? access == ACCESS_METRICS : !caller->login || access != ACCESS_SOCKET;
    return is_allowed || fail(error, ERROR_DENIED, "that cannot be done with this token");
}

static bool check_size(char *const *texts, GError **error)
{
    for (size_t i = 0; texts && texts[i]; i++)
        if (i == MAX_ARGUMENTS || strlen(texts[i]) > MAX_ARGUMENT_LENGTH)
            return fail(error, ERROR_USAGE, "give at most %d arguments, of up to %d bytes each",
                        MAX_ARGUMENTS, MAX_ARGUMENT_LENGTH);
    return true;
}

static bool check_command(Call *call, GError **error)
{
    CommandRequest *given = &call->arguments;
    if (!message_read(call->request, command_request_fields, given, error) ||
        !check_size(given->args, error) || !check_size(given->options, error))
        return false;
    const Command *command = call->command = command_find(given->name);
    if (!command || !command_rules[command - commands].handle)
        return fail(error, ERROR_USAGE,
                    "this fatiad has no such command; restart it after an upgrade");
    if ((command->flags & CMD_NAMES_JOB) && given->args && given->args[0])
        call->job = g_ascii_strtoll(given->args[0], NULL, 10);
    return check_token(call->caller, command->access, error);
}

bool call_check(Call *call, GError **error)
{
    MessageKind kind = message_kind(call->request);
    const MessageRule *rule = call->rule = kind < MESSAGE_KIND_COUNT ? &message_rules[kind] : NULL;
    bool is_command = kind == MESSAGE_COMMAND;
    Access access = rule && rule->allows_token ? ACCESS_LOGIN : ACCESS_SOCKET;
    if (!is_command && !check_token(call->caller, access, error))
        return false;
    if (!rule || !(rule->handle || rule->start || is_command))
        return fail(error, ERROR_FAILED,
                    "this fatiad knows no such request; restart it after an upgrade");
    if (rule->needs_local_engine && !call->daemon->local)
        return fail(error, ERROR_FAILED, NOT_OUR_JOBS);
    if (has_too_many_strings(call->request))
        return fail(error, ERROR_FAILED,
                    "the request has over %d arguments and variables; give fewer", MAX_STRINGS);
    if (kind == MESSAGE_AWAIT || kind == MESSAGE_AWAIT_START)
        call->job = request_job_id(message_body(call->request));
    return !is_command || check_command(call, error);
}

ForecastRequest *call_order_forecast(const Call *call)
{
    if (call->rule->prepare)
        return call->rule->prepare(call->daemon, call->caller, call->request);
    if (!call->command)
        return NULL;
    const Job *job = engine_find(call->daemon->engine, call->job);
    bool may_start =
        job && job->state == JOB_PENDING && !job->hold && job->eligibility < ELIGIBLE_NEVER;
    if (may_start || (call->command->flags & CMD_NEEDS_FORECAST))
        return forecast_service_ask_queue(call->daemon->forecast_service);
    return NULL;
}

/* A hidden reservation gets the same answer as one that does not exist. */
static bool check_reservation(const Context *ctx, GError **error)
{
    if (!(viewer_hidden(ctx->viewer) & PRIVATE_RESERVATIONS))
        return true;
    const Reservation *reservation = decisions_reservation(ctx->decisions, arg_word(ctx, 0));
    return (reservation &&
            caller_sees_reservation_details(ctx->daemon, ctx->caller, reservation)) ||
           fail(error, ERROR_NO_SUCH_THING,
                "there is no such reservation among those that you may see; 'fatia reservation "
                "list' gives their ids");
}

static bool run_on_loop(Context *ctx, Handler *handle, unsigned flags, GError **error)
{
    Daemon *daemon = ctx->daemon;
    g_autoptr(Decisions) copy = NULL;
    if ((flags & CMD_NEEDS_DECISIONS) &&
        !(copy = engine_read_decisions(ctx->store, ctx->live_policy, error)))
        return false;
    ctx->decisions = copy;
    if ((flags & CMD_NAMES_RESERVATION) && !check_reservation(ctx, error))
        return false;
    if (!handle(ctx, error))
        return false;
    if (flags & CMD_WRITES)
        return engine_commit(daemon->engine, error);
    return (flags & CMD_IGNORES_STORE_FAULT) || store_check(ctx->store, error);
}

static bool run_command(Call *call, GError **error)
{
    Daemon *daemon = call->daemon;
    const Command *command = call->command;
    const struct CommandRule *rule = &command_rules[command - commands];
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    g_auto(Context) ctx = context_create(daemon, call->caller, &alerts);
    ctx.command = &call->arguments;
    if (command->admins_only && !ctx.is_admin)
        return fail(error, ERROR_DENIED, "only an admin may %s", command->admins_only);
    if (!redact_check_request(ctx.viewer, rule->filters_private, error) ||
        !command_check(command, ctx.command, error))
        return false;
    if (rule->is_on_worker || ((command->flags & CMD_DRY_RUN_ON_WORKER) &&
                               command_request_option(ctx.command, "dry-run"))) {
        call->pending = report_worker_start(&ctx, rule->handle, command->flags);
        return true;
    }
    if (!run_on_loop(&ctx, rule->handle, command->flags, error))
        return false;

    if (ctx.affects_jobs) {
        engine_reload_decisions(daemon->engine);
        tracker_invalidate(daemon->tracker);
        if (!daemon->local && !mirror_is_syncing(daemon->mirror))
            json_object_set_new(ctx.report, "delayed", json_true());
    }
    call->affects_jobs = ctx.affects_jobs;
    call->reservation = ctx.decided_reservation;
    if (ctx.after_commit)
        call->pending = ctx.after_commit(&ctx);
    else
        call->reply = context_reply(&ctx);
    return true;
}

bool call_run(Call *call, GError **error)
{
    if (call->command)
        return run_command(call, error);
    call->reply =
        call->rule->handle(call->daemon, call->caller, message_body(call->request), error);
    return call->reply != NULL;
}

void call_clear(Call *call)
{
    g_clear_pointer(&call->request, g_byte_array_unref);
    command_request_clear(&call->arguments);
    g_clear_pointer(&call->reply, g_byte_array_unref);
    if (call->pending)
        call->pending->release(call->pending);
}

#include "daemon/command_dispatch.h"

#include "daemon/auth/redact.h"
#include "daemon/auth/visibility.h"
#include "daemon/decisions_cache.h"
#include "daemon/forecast/service.h"
#include "daemon/report_worker.h"
#include "daemon/routes.h"
#include "daemon/tracker/tracker.h"
#include "engine/reservations.h"

#include <string.h>

enum { MAX_TEXT_LENGTH = 4096, MAX_TEXTS = 256 };

typedef struct {
    Handler *handler;
    unsigned honours;
    bool is_on_worker;
} Binding;

/* These are in the order of `commands`. */
static const Binding bindings[] = {
#define COMMAND(name, daemon, client, ...) {daemon},
#define ON_LOOP(handler, honours) handler, honours, false
#define ON_WORKER(handler, honours) handler, honours, true
#define IN_CLIENT NULL
#include "protocol/commands.def"
};

static const Binding *binding_of(const Command *command)
{
    return &bindings[command - commands];
}

static bool check_size(char *const *texts, GError **error)
{
    for (size_t i = 0; texts && texts[i]; i++)
        if (i == MAX_TEXTS || strlen(texts[i]) > MAX_TEXT_LENGTH)
            return fail(error, ERROR_USAGE, "give at most %d arguments, of up to %d bytes each",
                        MAX_TEXTS, MAX_TEXT_LENGTH);
    return true;
}

const Command *command_dispatch_read(const Caller *caller, const Message *message,
                                     CommandRequest *request, GError **error)
{
    if (!message_read(message, command_request_fields, request, error) ||
        !check_size(request->args, error) || !check_size(request->options, error))
        return NULL;
    const Command *command = command_find(request->name);
    if (!command || !binding_of(command)->handler) {
        fail(error, ERROR_USAGE, "this fatiad has no such command; restart it after an upgrade");
        return NULL;
    }
    return route_check_access(caller, command->access, error) ? command : NULL;
}

int64_t command_dispatch_job_id(const Command *command, const CommandRequest *request)
{
    bool names_job = (command->flags & CMD_NAMES_JOB) && request->args && request->args[0];
    return names_job ? g_ascii_strtoll(request->args[0], NULL, 10) : 0;
}

ForecastRequest *command_dispatch_prepare(Daemon *daemon, const Command *command,
                                          const CommandRequest *request)
{
    const Job *job = engine_find(daemon->engine, command_dispatch_job_id(command, request));
    bool may_start =
        job && job->state == JOB_PENDING && !job->hold && job->eligibility < ELIGIBLE_NEVER;
    if (may_start || (command->flags & CMD_NEEDS_FORECAST))
        return forecast_service_ask_queue(daemon->forecast_service);
    return NULL;
}

static bool check_permission(const Context *ctx, const Command *command, GError **error)
{
    if (command->admins_only && !ctx->is_admin)
        return fail(error, ERROR_DENIED, "only an admin may %s", command->admins_only);
    return redact_check_route(ctx->viewer, binding_of(command)->honours, error);
}

/* A hidden reservation gets the same answer as one that does not exist. */
static bool check_reservation(const Context *ctx, GError **error)
{
    if (!(viewer_hidden(ctx->viewer) & PRIVATE_RESERVATIONS))
        return true;
    const Reservation *reservation = decisions_reservation(ctx->decisions, arg_word(ctx, 0));
    return (reservation &&
            caller_sees_reservation_details(ctx->daemon, ctx->client, reservation)) ||
           fail(error, ERROR_NO_SUCH_THING,
                "there is no such reservation among those that you may see; 'fatia reservation "
                "list' gives their ids");
}

static bool runs_on_worker(const Command *command, const CommandRequest *request)
{
    return binding_of(command)->is_on_worker ||
           ((command->flags & CMD_DRY_RUN_ON_WORKER) && command_request_option(request, "dry-run"));
}

static bool run_on_loop(Context *ctx, const Command *command, GError **error)
{
    Daemon *daemon = ctx->daemon;
    g_autoptr(Decisions) copy = NULL;
    if (command->flags & CMD_NEEDS_DECISIONS) {
        if (command->flags & CMD_WRITES) {
            copy = engine_read_decisions(ctx->store, ctx->live_policy, error);
            ctx->decisions = copy;
        } else {
            ctx->decisions = decisions_cache_get(daemon->decisions_cache, daemon, error);
        }
        if (!ctx->decisions)
            return false;
    }
    if ((command->flags & CMD_NAMES_RESERVATION) && !check_reservation(ctx, error))
        return false;
    if (!binding_of(command)->handler(ctx, error))
        return false;
    if (command->flags & CMD_WRITES)
        return engine_commit(daemon->engine, error);
    return (command->flags & CMD_IGNORES_STORE_FAULT) || store_check(ctx->store, error);
}

static void apply_decision(Context *ctx)
{
    Engine *engine = ctx->daemon->engine;
    engine_reload_decisions(engine);
    tracker_invalidate(ctx->daemon->tracker);
    if (!engine_local(engine) && !mirror_is_syncing(engine_mirror(engine)))
        json_object_set_new(ctx->report, "delayed", json_true());
}

bool command_dispatch_run(Daemon *daemon, const Caller *caller, const CommandRequest *request,
                          CommandResult *result, GError **error)
{
    const Command *command = command_find(request->name);
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    g_auto(Context) ctx = context_create(daemon, caller, &alerts);
    ctx.command = request;
    *result = (CommandResult){0};
    if (!check_permission(&ctx, command, error) || !command_check(command, request, error))
        return false;
    if (runs_on_worker(command, request)) {
        result->pending = report_worker_start(&ctx, binding_of(command)->handler, command->flags);
        return true;
    }
    if (!run_on_loop(&ctx, command, error))
        return false;
    if (ctx.affects_jobs)
        apply_decision(&ctx);
    result->affects_jobs = ctx.affects_jobs;
    result->decided_reservation = ctx.decided_reservation;
    if (ctx.after_commit)
        result->pending = ctx.after_commit(&ctx);
    else
        result->reply = context_reply(&ctx);
    return true;
}

#include "daemon/dispatch.h"

#include "base/error.h"
#include "daemon/auth/directory.h"
#include "daemon/auth/redact.h"
#include "daemon/auth/sessions.h"
#include "daemon/command_dispatch.h"
#include "daemon/decisions_cache.h"
#include "daemon/handlers/messages.h"
#include "daemon/handlers/reservation.h"
#include "daemon/routes.h"
#include "daemon/web_supervisor.h"
#include "os/clock.h"

struct Dispatcher {
    Daemon *daemon;
    GQueue changes, questions;
};

typedef struct {
    GList link;
    GQueue *queue;
    Daemon *daemon;
    Connection *connection;
    Caller *caller;
    const MessageRoute *route;
    Message *request;
    const Command *command; /* It is NULL unless the request is a MESSAGE_COMMAND. */
    CommandRequest command_request;
    Duration asked_at;
    int64_t job;         /* that it waits for, or asks why of */
    int64_t reservation; /* that Slurm must confirm before the reply is sent, or 0 */
    bool is_parked;
    bool is_login_checked;
    AsyncReply *pending;
    Message *reply; /* which waits for the commit, or until a decision is in force */
} Call;

static void call_destroy(Call *call)
{
    g_queue_unlink(call->queue, &call->link);
    g_byte_array_unref(call->request);
    command_request_clear(&call->command_request);
    g_clear_pointer(&call->reply, g_byte_array_unref);
    if (call->pending)
        call->pending->release(call->pending);
    g_free(call);
}

static void call_reply(Call *call, Message *reply)
{
    connection_reply(call->connection,
                     redact_reply(call->daemon, call->caller, call->request, reply));
    call_destroy(call);
}

static bool is_kind(const Call *call, MessageKind kind)
{
    return message_kind(call->request) == kind;
}

/* A copy of the request, or of the one that came with a token. */
static Message *open_request(Daemon *daemon, Connection *connection, const Message *sent,
                             GError **error)
{
    if (message_kind(sent) != MESSAGE_WITH_TOKEN)
        return g_byte_array_append(g_byte_array_new(), sent->data, sent->len);
    Caller *caller = connection_caller(connection);
    g_autoptr(Message) request = login_unwrap(daemon, sent, caller, error);
    return request && connection_use_pass_to(connection_use(connection), caller->uid, error)
               ? g_steal_pointer(&request)
               : NULL;
}

static void *on_request(void *context, Connection *connection, const Message *sent)
{
    Dispatcher *dispatcher = context;
    Daemon *daemon = dispatcher->daemon;
    Caller *caller = connection_caller(connection);
    g_autoptr(GError) error = NULL;
    g_autoptr(Message) request = open_request(daemon, connection, sent, &error);
    const MessageRoute *route = request ? route_find(daemon, caller, request, &error) : NULL;
    g_auto(CommandRequest) command_request = {0};
    const Command *command = NULL;
    if (route && message_kind(request) == MESSAGE_COMMAND)
        command = command_dispatch_read(caller, request, &command_request, &error);
    if (!route || error) {
        connection_refuse(connection, error);
        return NULL;
    }
    /* A change that Slurm must make waits for its answer, as a question does. */
    bool is_change = route->changes_jobs && (!route->start || engine_local(daemon->engine));
    Call *call = g_new(Call, 1);
    *call = (Call){.link.data = call,
                   .queue = is_change ? &dispatcher->changes : &dispatcher->questions,
                   .daemon = daemon,
                   .connection = connection,
                   .caller = caller,
                   .route = route,
                   .request = g_steal_pointer(&request),
                   .command = command,
                   .command_request = command_request,
                   .asked_at = clock_uptime()};
    command_request = (CommandRequest){0};
    if (command)
        call->job = command_dispatch_job_id(command, &call->command_request);
    else if (is_kind(call, MESSAGE_AWAIT) || is_kind(call, MESSAGE_AWAIT_START))
        call->job = request_job_id(message_body(call->request));
    g_queue_push_tail_link(call->queue, &call->link);
    return call;
}

static void on_gone(void *item)
{
    Call *call = item;
    if (is_kind(call, MESSAGE_AWAIT_START))
        change_abandon(call->daemon, call->caller, call->job);
    call_destroy(call);
}

Dispatcher *dispatch_create(Daemon *daemon)
{
    daemon->decisions_cache = decisions_cache_create();
    return g_memdup2(&(Dispatcher){daemon}, sizeof(Dispatcher));
}

void dispatch_destroy(Dispatcher *dispatcher)
{
    while (dispatcher->changes.head)
        call_destroy(dispatcher->changes.head->data);
    while (dispatcher->questions.head)
        call_destroy(dispatcher->questions.head->data);
    g_clear_pointer(&dispatcher->daemon->decisions_cache, decisions_cache_destroy);
    g_free(dispatcher);
}

ConnectionHandlers dispatch_handlers(Dispatcher *dispatcher)
{
    return (ConnectionHandlers){on_request, on_gone, dispatcher};
}

/* False while the system is asked about the user of a login. A refusal ends the call. */
static bool passes_login_check(Call *call)
{
    g_autoptr(GError) error = NULL;
    if (!call->is_login_checked)
        call->is_login_checked =
            login_check_request(call->daemon, call->caller, call->command, &call->command_request,
                                call->asked_at, &error);
    if (!error)
        return call->is_login_checked;
    call_reply(call, message_create_error(error));
    return false;
}

/* Finds what is hidden from the caller at this moment. A refusal ends the call. */
static bool passes_privacy_check(Call *call)
{
    Daemon *daemon = call->daemon;
    Caller *caller = call->caller;
    g_clear_pointer(&caller->viewer, viewer_release);
    if (!caller_is_admin(daemon, caller))
        caller->viewer = mirror_viewer(engine_mirror(daemon->engine), caller->name, caller->uid);
    g_autoptr(GError) error = NULL;
    if (redact_check_route(caller->viewer, call->route->honours, &error))
        return true;
    call_reply(call, message_create_error(error));
    return false;
}

/* Does the work if the user's allowance lets it, and charges them. That may end the call. */
static void work_within_limits(Call *call, void work(Call *))
{
    UserLimits *user_limits = connection_use(call->connection)->user_limits;
    if (!user_limits_begin_work(user_limits))
        return;
    work(call);
    user_limits_end_work(user_limits);
}

/* A refusal changes nothing, so it is sent at once, which ends the call. A call that waits for the
 * user directory stays, and is handled again. */
static void refuse_unless_pending(Call *call, const GError *error)
{
    if (error->domain != DIRECTORY_PENDING)
        call_reply(call, message_create_error(error));
}

static bool handle(Call *call)
{
    g_autoptr(GError) error = NULL;
    call->reply =
        call->route->handle(call->daemon, call->caller, message_body(call->request), &error);
    if (call->reply)
        return true;
    refuse_unless_pending(call, error);
    return false;
}

static void make_change(Call *call)
{
    if (passes_privacy_check(call))
        handle(call);
}

static void offer_change(void *call, void *unused)
{
    if (passes_login_check(call))
        work_within_limits(call, make_change);
}

static void acknowledge(void *item, void *failure)
{
    Call *call = item;
    if (call->reply)
        call_reply(call, failure ? message_create_error(failure) : g_steal_pointer(&call->reply));
}

void dispatch_changes(Dispatcher *dispatcher)
{
    g_autoptr(GError) error = NULL;
    g_queue_foreach(&dispatcher->changes, offer_change, NULL);
    engine_commit(dispatcher->daemon->engine, &error);
    g_queue_foreach(&dispatcher->changes, acknowledge, error);
}

/* For a job to start or end; or for news, so that `fatia why` right after Slurm's sbatch finds
 * the job. */
static bool awaits_engine(const Call *call)
{
    Engine *engine = call->daemon->engine;
    if (call->command)
        return mirror_is_fetching(engine_mirror(engine), call->job, call->asked_at);
    return mirror_is_fetching(engine_mirror(engine), 0, call->asked_at) ||
           (call->job && engine_is_active(engine, call->job) &&
            !(is_kind(call, MESSAGE_AWAIT_START) &&
              local_is_launched(engine_local(engine), call->job)));
}

/* A client that is turned away asks again a second later. */
static void park(Call *call)
{
    call->is_parked |= connection_use_may_wait(connection_use(call->connection));
    if (call->is_parked)
        return;
    g_autoptr(GError) error =
        g_error_new(FATIA_ERROR, ERROR_UNREACHABLE, "too many of your commands are waiting");
    call_reply(call, message_create_error(error));
}

/* So that `fatia login` right after a start gets its link. */
static bool awaits_dashboard(const Call *call)
{
    return call->command && (call->command->flags & CMD_MAKES_LOGIN) &&
           web_supervisor_is_starting(call->daemon->web_supervisor);
}

static bool awaits_forecast(const Call *call)
{
    const ForecastRequest *forecast_request = call->caller->forecast_request;
    return forecast_request ? !forecast_request->is_answered
                            : call->route->is_dry_run &&
                                  !connection_use_begin_dry_run(connection_use(call->connection));
}

static void collect(Call *call)
{
    Message *reply = call->pending->collect(call->pending);
    if (reply && call->pending->file) {
        connection_reply_with_file(call->connection, reply, *call->pending->file);
        call_destroy(call);
    } else if (reply) {
        call_reply(call, reply);
    }
}

static ForecastRequest *order_forecast(const Call *call)
{
    if (call->command)
        return command_dispatch_prepare(call->daemon, call->command, &call->command_request);
    if (call->route->prepare)
        return call->route->prepare(call->daemon, call->caller, message_body(call->request));
    return NULL;
}

/* The reply to a decision waits until Slurm has it. */
static void run_command(Call *call)
{
    g_autoptr(GError) error = NULL;
    CommandResult result;
    if (!command_dispatch_run(call->daemon, call->caller, &call->command_request, &result,
                              &error)) {
        refuse_unless_pending(call, error);
        return;
    }
    call->reservation = result.decided_reservation;
    if (result.pending)
        call->pending = result.pending;
    else if (result.affects_jobs && mirror_is_syncing(engine_mirror(call->daemon->engine)))
        call->reply = result.reply;
    else
        call_reply(call, result.reply);
}

/* Answers a question, or starts the work that the answer must wait for. */
static void answer(Call *call)
{
    Daemon *daemon = call->daemon;
    Caller *caller = call->caller;
    const MessageRoute *route = call->route;
    Cursor body = message_body(call->request);
    if (!passes_privacy_check(call))
        return;
    if (route->start && (call->pending = route->start(daemon, caller, body))) {
        collect(call);
        return;
    }
    engine_refresh(daemon->engine);
    engine_commit(daemon->engine, NULL);
    if (!passes_privacy_check(call)) /* that may have brought in newer jobs, and newer rules */
        return;
    if (!caller->forecast_request && (caller->forecast_request = order_forecast(call)))
        return;
    if (call->command)
        run_command(call);
    else if (handle(call))
        call_reply(call, g_steal_pointer(&call->reply));
}

static void advance_question(void *item, void *unused)
{
    Call *call = item;
    if (!passes_login_check(call))
        return;
    if (call->reply) {
        if (!mirror_is_syncing(engine_mirror(call->daemon->engine)))
            call_reply(call, reservation_confirm(call->daemon, call->caller, call->reservation,
                                                 g_steal_pointer(&call->reply)));
    } else if (awaits_engine(call)) {
        park(call);
    } else if (call->pending) {
        collect(call);
    } else if (!awaits_dashboard(call) && !awaits_forecast(call)) {
        work_within_limits(call, answer);
    }
}

void dispatch_queries(Dispatcher *dispatcher)
{
    g_queue_foreach(&dispatcher->questions, advance_question, NULL);
}

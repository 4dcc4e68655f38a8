#include "daemon/dispatch.h"

#include "base/error.h"
#include "daemon/auth/directory.h"
#include "daemon/auth/redact.h"
#include "daemon/auth/sessions.h"
#include "daemon/call.h"
#include "daemon/handlers/messages.h"
#include "daemon/handlers/reservation.h"
#include "daemon/web_supervisor.h"
#include "os/clock.h"

static void call_destroy(Call *call)
{
    if (call->queue)
        g_queue_unlink(call->queue, &call->link);
    call_clear(call);
    g_free(call);
}

/* Takes ownership of `reply`, and destroys the call. */
static void send_reply(Call *call, Message *reply)
{
    connection_reply(call->connection,
                     redact_reply(call->daemon, call->caller, call->request, reply));
    call_destroy(call);
}

/* Sends the error at once, since a refusal changes nothing, and destroys the call. But a call that
 * waits for the user directory stays, and is run again. Returns false. */
static bool refuse(Call *call, const GError *error)
{
    if (error->domain != DIRECTORY_PENDING)
        send_reply(call, message_create_error(error));
    return false;
}

/* Copies the request. One that comes with a token is unwrapped, and counts as its user's. */
static bool take_request(Call *call, const Message *sent, GError **error)
{
    if (message_kind(sent) != MESSAGE_WITH_TOKEN) {
        call->request = g_byte_array_append(g_byte_array_new(), sent->data, sent->len);
        return true;
    }
    call->request = login_unwrap(call->daemon, sent, call->caller, error);
    return call->request &&
           connection_use_pass_to(connection_use(call->connection), call->caller->uid, error);
}

static void *on_request(void *context, Connection *connection, const Message *sent)
{
    Dispatcher *dispatcher = context;
    Call *call = g_new(Call, 1);
    *call = (Call){.daemon = dispatcher->daemon,
                   .caller = connection_caller(connection),
                   .connection = connection,
                   .link.data = call,
                   .asked_at = clock_uptime()};
    g_autoptr(GError) error = NULL;
    if (!take_request(call, sent, &error) || !call_check(call, &error)) {
        send_reply(call, message_create_error(error));
        return NULL;
    }
    /* A change that Slurm must make waits for Slurm's answer, as a query does. */
    bool is_change = call->rule->changes_jobs && (!call->rule->start || call->daemon->local);
    call->queue = is_change ? &dispatcher->changes : &dispatcher->queries;
    g_queue_push_tail_link(call->queue, &call->link);
    return call;
}

static void on_gone(void *item)
{
    Call *call = item;
    if (message_kind(call->request) == MESSAGE_AWAIT_START)
        change_abandon(call->daemon, call->caller, call->job);
    call_destroy(call);
}

ConnectionHandlers dispatch_handlers(Dispatcher *dispatcher)
{
    return (ConnectionHandlers){on_request, on_gone, dispatcher};
}

void dispatch_clear(Dispatcher *dispatcher)
{
    while (dispatcher->changes.head)
        call_destroy(dispatcher->changes.head->data);
    while (dispatcher->queries.head)
        call_destroy(dispatcher->queries.head->data);
}

/* Returns false after a refusal, and while the user of a login is being looked up. */
static bool passes_login_check(Call *call)
{
    g_autoptr(GError) error = NULL;
    if (!call->is_login_checked)
        call->is_login_checked = login_check_request(call->daemon, call->caller, call->command,
                                                     &call->arguments, call->asked_at, &error);
    return error ? refuse(call, error) : call->is_login_checked;
}

/* Finds what is hidden from the caller at this moment. Returns false after a refusal. */
static bool passes_privacy_check(Call *call)
{
    Daemon *daemon = call->daemon;
    Caller *caller = call->caller;
    g_clear_pointer(&caller->viewer, viewer_release);
    if (!caller_is_admin(daemon, caller))
        caller->viewer = mirror_viewer(daemon->mirror, caller->name, caller->uid);
    g_autoptr(GError) error = NULL;
    return redact_check_request(caller->viewer, call->rule->filters_private, &error) ||
           refuse(call, error);
}

/* Does the work if the user's limits allow it now, and charges them for the time. */
static void work_within_limits(Call *call, void work(Call *))
{
    UserLimits *user = connection_use(call->connection)->user;
    Duration delay = NEVER;
    if (!user_limits_begin_work(user, &delay)) {
        daemon_wake_after(call->daemon, delay);
        return;
    }
    work(call); /* It may destroy the call. */
    user_limits_end_work(user);
}

static void make_change(Call *call)
{
    g_autoptr(GError) error = NULL;
    if (passes_privacy_check(call) && !call_run(call, &error))
        refuse(call, error);
}

static void advance_change(void *call, void *unused)
{
    if (passes_login_check(call))
        work_within_limits(call, make_change);
}

static void acknowledge(void *item, void *failure)
{
    Call *call = item;
    if (call->reply)
        send_reply(call, failure ? message_create_error(failure) : g_steal_pointer(&call->reply));
}

void dispatch_changes(Dispatcher *dispatcher)
{
    g_autoptr(GError) error = NULL;
    g_queue_foreach(&dispatcher->changes, advance_change, NULL);
    engine_commit(dispatcher->daemon->engine, &error);
    g_queue_foreach(&dispatcher->changes, acknowledge, error);
}

/* Whether the call waits for a job to start or end, or for a poll of Slurm. The poll lets
 * `fatia why` find a job right after Slurm's sbatch. */
static bool awaits_engine(const Call *call)
{
    Daemon *daemon = call->daemon;
    if (call->command)
        return mirror_is_fetching(daemon->mirror, call->job, call->asked_at);
    return mirror_is_fetching(daemon->mirror, 0, call->asked_at) ||
           (call->job && engine_is_active(daemon->engine, call->job) &&
            !(message_kind(call->request) == MESSAGE_AWAIT_START &&
              local_is_launched(daemon->local, call->job)));
}

/* Lets the call wait, unless too many of its user's do. That client asks again a second later. */
static void park(Call *call)
{
    call->is_parked |= connection_use_may_wait(connection_use(call->connection));
    if (call->is_parked)
        return;
    g_autoptr(GError) error =
        g_error_new(FATIA_ERROR, ERROR_UNREACHABLE, "too many of your commands are waiting");
    refuse(call, error);
}

/* `fatia login` waits for a dashboard that is starting, so that it gets its link. */
static bool awaits_dashboard(const Call *call)
{
    return call->command && (call->command->flags & CMD_MAKES_LOGIN) &&
           web_supervisor_is_starting(call->daemon->web_supervisor);
}

static bool awaits_forecast(const Call *call)
{
    if (call->caller->forecast_request)
        return !call->caller->forecast_request->is_answered;
    return call->rule->is_dry_run &&
           !connection_use_begin_dry_run(connection_use(call->connection));
}

static void collect(Call *call)
{
    AsyncReply *pending = call->pending;
    if (pending->advance)
        pending->advance(pending);
    if (pending->is_done && pending->file) {
        connection_reply_with_file(call->connection, g_steal_pointer(&pending->reply),
                                   *pending->file);
        call_destroy(call);
    } else if (pending->is_done) {
        send_reply(call, g_steal_pointer(&pending->reply));
    }
}

/* Answers a query, or starts the work that the answer must wait for. */
static void answer(Call *call)
{
    Daemon *daemon = call->daemon;
    Caller *caller = call->caller;
    if (!passes_privacy_check(call))
        return;
    if (call->rule->start &&
        (call->pending = call->rule->start(daemon, caller, message_body(call->request)))) {
        collect(call);
        return;
    }
    engine_refresh(daemon->engine);
    engine_commit(daemon->engine, NULL);
    if (!passes_privacy_check(call)) /* The refresh may have brought newer jobs and rules. */
        return;
    if (!caller->forecast_request && (caller->forecast_request = call_order_forecast(call)))
        return;
    g_autoptr(GError) error = NULL;
    if (!call_run(call, &error))
        refuse(call, error);
    else if (call->reply && !(call->affects_jobs && mirror_is_syncing(daemon->mirror)))
        send_reply(call, g_steal_pointer(&call->reply));
}

static void advance_query(void *item, void *unused)
{
    Call *call = item;
    if (!passes_login_check(call))
        return;
    if (call->reply) { /* The reply to a decision waits until Slurm has the decision. */
        if (!mirror_is_syncing(call->daemon->mirror))
            send_reply(call, reservation_confirm(call->daemon, call->caller, call->reservation,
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
    g_queue_foreach(&dispatcher->queries, advance_query, NULL);
}

/* A connection carries one request. A change is made as it arrives, but its reply is held until
 * the end of the loop's turn, when one commit covers every change of that turn. A question is put
 * off until then, so that it never sees what is not on disk; so are a reload and a form, which
 * commit for themselves. */
#include "daemon/server.h"

#include "base/clock.h"
#include "base/each.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/user.h"
#include "daemon/bureau.h"
#include "daemon/change.h"
#include "daemon/desk/desk.h"
#include "daemon/forecast/seer.h"
#include "daemon/forecast/when.h"
#include "daemon/history.h"
#include "daemon/jobs.h"
#include "daemon/reload.h"
#include "daemon/report.h"
#include "daemon/submit.h"
#include "daemon/watch/watch.h"
#include "daemon/web/keeper.h"
#include "daemon/web/logins.h"
#include "daemon/web/porter.h"
#include "protocol/channel.h"

#include <sys/resource.h>
#include <sys/socket.h>

/* Fewer may wait for a job, so that there is always room for the scancel that would end them. */
enum { MOST_CONNECTIONS_PER_USER = 256, MOST_WAITS_PER_USER = 200 };

/* Who may send a request: those on the socket, and perhaps those whom a token stands for. */
typedef enum { FOR_SOCKET, FOR_WEB_TOO, FOR_METRICS_TOO } Audience;

static const struct {
    Handler *handle;
    bool changes_jobs;
    Preparer *prepare;
    Starter *start; /* in place of `handle`, unless it returns NULL */
    Audience audience;
    bool needs_own_jobs;
} routes[MESSAGE_KIND_COUNT] = {
    [MESSAGE_SUBMIT] = {handle_submit, true, .needs_own_jobs = true},
    [MESSAGE_CHANGE] = {handle_change, true, .audience = FOR_WEB_TOO},
    [MESSAGE_PAUSE] = {handle_pause, true, .needs_own_jobs = true},
    [MESSAGE_TRY] = {handle_try, .prepare = prepare_try},
    [MESSAGE_WHEN] = {handle_try, .prepare = prepare_when},
    [MESSAGE_CLAIM] = {handle_list, .needs_own_jobs = true},
    [MESSAGE_SCRIPT] = {handle_script, .needs_own_jobs = true},
    [MESSAGE_RULES] = {handle_rules},
    [MESSAGE_DOCTOR] = {handle_doctor},
    [MESSAGE_LIST] = {handle_list, .prepare = prepare_list},
    [MESSAGE_AWAIT] = {handle_list},
    [MESSAGE_WHY] = {handle_why, .prepare = prepare_why, .audience = FOR_WEB_TOO},
    [MESSAGE_SHARE] = {handle_share, .audience = FOR_METRICS_TOO},
    [MESSAGE_STATUS] = {handle_status, .audience = FOR_METRICS_TOO},
    [MESSAGE_RELOAD] = {handle_reload},
    [MESSAGE_FORM] = {handle_form, false, prepare_form, bureau_order_form, FOR_METRICS_TOO},
    [MESSAGE_REPORT] = {.start = bureau_order, .audience = FOR_WEB_TOO},
    [MESSAGE_IMPORT] = {handle_import, true},
    [MESSAGE_HISTORY] = {handle_history},
    [MESSAGE_DECISIONS] = {handle_decisions},
    [MESSAGE_LOG_IN] = {.start = porter_admit},
};

static const int handled_signals[] = {SIGHUP, SIGTERM, SIGINT};

typedef struct {
    Daemon *daemon;
    uv_poll_t listener;
    uv_prepare_t turn;
    uv_signal_t signals[G_N_ELEMENTS(handled_signals)];
    GHashTable *connections; /* a set */
    GHashTable *per_user;    /* how many, by uid */
    guint most_connections;
    GPtrArray *changes, *questions; /* the connections that are owed a reply */
    bool reload;
} Server;

typedef struct {
    Server *server;
    Channel *channel;
    uid_t peer;
    Caller caller;
    bool has_asked, is_parked;
    bool has_decided; /* `held` is its reply, which waits until the decision is in force */
    Duration asked_at;
    Message *held;   /* a change's reply, or a question */
    int64_t awaited; /* the job whose start or end the question waits for */
    Pending *pending;
} Connection;

static int count_connections(Server *server, uid_t uid, int more)
{
    int count =
        GPOINTER_TO_INT(g_hash_table_lookup(server->per_user, GUINT_TO_POINTER(uid))) + more;
    g_hash_table_insert(server->per_user, GUINT_TO_POINTER(uid), GINT_TO_POINTER(count));
    return count;
}

static void connection_destroy(void *item)
{
    Connection *connection = item;
    Server *server = connection->server;
    if (connection->held && !g_ptr_array_remove(server->changes, connection))
        g_ptr_array_remove(server->questions, connection);
    count_connections(server, connection->peer, -1);
    channel_destroy(connection->channel);
    g_clear_pointer(&connection->held, g_byte_array_unref);
    g_clear_pointer(&connection->caller.inquiry, inquiry_abandon);
    if (connection->pending)
        connection->pending->release(connection->pending);
    g_free(connection->caller.login);
    g_free(connection->caller.name);
    g_free(connection);
}

/* A refusal changes nothing, so it need not wait for the commit. */
static Message *handle(Connection *connection, const Message *request)
{
    g_autoptr(GError) error = NULL;
    Message *reply = routes[message_kind(request)].handle(
        connection->server->daemon, &connection->caller, message_body(request), &error);
    if (!reply)
        channel_send(connection->channel, message_create_error(error));
    return reply;
}

static bool is_claim(const Connection *connection)
{
    return connection->awaited && connection->held &&
           message_kind(connection->held) == MESSAGE_CLAIM;
}

/* Returns the request within, unless it has been refused. */
static Message *unwrap(Connection *connection, const Message *wrapped)
{
    g_autoptr(GError) error = NULL;
    Caller *caller = &connection->caller;
    g_autoptr(Message) request = login_unwrap(connection->server->daemon, wrapped, caller, &error);
    if (request && routes[message_kind(request)].audience >=
                       (caller->is_scraper ? FOR_METRICS_TOO : FOR_WEB_TOO))
        return g_steal_pointer(&request);
    if (request)
        fail(&error, ERROR_DENIED, "that cannot be done with this token");
    connection->has_asked = true;
    channel_send(connection->channel, message_create_error(error));
    return NULL;
}

static void on_request(void *context, const Message *request)
{
    Connection *connection = context;
    Server *server = connection->server;
    bool is_wrapped = request && !connection->has_asked && message_kind(request) == MESSAGE_AS;
    g_autoptr(Message) inner = is_wrapped ? unwrap(connection, request) : NULL;
    if (is_wrapped && !inner)
        return;
    request = is_wrapped ? inner : request;
    MessageKind kind = request ? message_kind(request) : MESSAGE_KIND_COUNT;
    if (connection->has_asked || kind >= MESSAGE_KIND_COUNT ||
        !(routes[kind].handle || routes[kind].start)) {
        if (is_claim(connection))
            change_abandon(server->daemon, &connection->caller, connection->awaited);
        g_hash_table_remove(server->connections, connection);
        return;
    }
    connection->has_asked = true;
    connection->asked_at = clock_uptime();
    if (routes[kind].needs_own_jobs && !engine_capabilities(server->daemon->engine).runs_jobs) {
        g_autoptr(GError) error = g_error_new(FATIA_ERROR, ERROR_FAILED, NOT_OUR_JOBS);
        channel_send(connection->channel, message_create_error(error));
    } else if (routes[kind].changes_jobs) {
        connection->held = handle(connection, request);
        if (connection->held)
            g_ptr_array_add(server->changes, connection);
    } else {
        connection->held = g_byte_array_append(g_byte_array_new(), request->data, request->len);
        connection->awaited = kind == MESSAGE_AWAIT || kind == MESSAGE_CLAIM
                                  ? request_job_id(message_body(request))
                                  : 0;
        g_ptr_array_add(server->questions, connection);
    }
}

static void admit_client(Server *server, int client)
{
    auto_fd fd = client;
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0)
        return;
    if (count_connections(server, peer.uid, 0) >= MOST_CONNECTIONS_PER_USER ||
        g_hash_table_size(server->connections) >= server->most_connections) {
        g_autoptr(GError) error = g_error_new(
            FATIA_ERROR, ERROR_UNREACHABLE,
            "too many connections (each user may have %d); try again", MOST_CONNECTIONS_PER_USER);
        g_autoptr(Message) refusal = message_create_error(error);
        message_send(fd, refusal, NULL);
        return;
    }
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){
        .server = server,
        .channel = channel_create(server->turn.loop, fd_steal(&fd), on_request, connection),
        .peer = peer.uid,
        .caller = {peer.uid, peer.gid, user_name(peer.uid)},
    };
    count_connections(server, peer.uid, 1);
    g_hash_table_add(server->connections, connection);
}

static void on_listener(uv_poll_t *listener, int status, int events)
{
    enum { BATCH = 64 }; /* so that a flood of connections cannot keep the loop from turning */
    int fd = -1;
    uv_fileno((uv_handle_t *)listener, &fd);
    for (int i = 0, client;
         i < BATCH && (client = accept4(fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0; i++)
        admit_client(listener->data, client);
}

static void acknowledge_changes(Server *server)
{
    g_autoptr(GError) error = NULL;
    engine_settle(server->daemon->engine, &error);
    FOR_EACH(Connection, connection, server->changes) {
        g_autoptr(Message) reply = g_steal_pointer(&connection->held);
        channel_send(connection->channel,
                     error ? message_create_error(error) : g_steal_pointer(&reply));
    }
    g_ptr_array_set_size(server->changes, 0);
}

/* A client that is turned away asks again a second later. */
static bool park(Connection *connection)
{
    if (connection->is_parked ||
        count_connections(connection->server, connection->peer, 0) <= MOST_WAITS_PER_USER)
        return connection->is_parked = true;
    g_autoptr(GError) error =
        g_error_new(FATIA_ERROR, ERROR_UNREACHABLE, "too many of your commands are waiting");
    g_clear_pointer(&connection->held, g_byte_array_unref);
    channel_send(connection->channel, message_create_error(error));
    return false;
}

/* Also brings the engine up to date for a question that is ready. */
static bool awaits_forecast(Connection *connection)
{
    Daemon *daemon = connection->server->daemon;
    Caller *caller = &connection->caller;
    if (caller->inquiry && !caller->inquiry->is_answered)
        return true;
    engine_refresh(daemon->engine);
    engine_settle(daemon->engine, NULL);
    Preparer *prepare = routes[message_kind(connection->held)].prepare;
    if (caller->inquiry || !prepare)
        return false;
    return (caller->inquiry = prepare(daemon, caller, message_body(connection->held)));
}

/* So that `fatia login` right after a start gets its link. */
static bool awaits_dashboard(const Connection *connection)
{
    return message_kind(connection->held) == MESSAGE_FORM &&
           keeper_is_starting(connection->server->daemon->keeper) &&
           form_is(message_body(connection->held), "login");
}

/* So that `fatia why` right after Slurm's sbatch finds the job. */
static bool awaits_news(const Connection *connection)
{
    const Message *question = connection->held;
    return engine_looks_for(
        connection->server->daemon->engine,
        message_kind(question) == MESSAGE_WHY ? request_job_id(message_body(question)) : 0,
        connection->asked_at);
}

static bool is_answered_elsewhere(Connection *connection)
{
    Starter *start = routes[message_kind(connection->held)].start;
    if (start && !connection->pending)
        connection->pending =
            start(connection->server->daemon, &connection->caller, message_body(connection->held));
    return connection->pending;
}

static bool awaits_pending(Connection *connection)
{
    Message *reply = connection->pending->collect(connection->pending);
    if (reply) {
        g_clear_pointer(&connection->held, g_byte_array_unref);
        channel_send(connection->channel, reply);
    }
    return !reply;
}

static void answer_questions(Server *server)
{
    Engine *engine = server->daemon->engine;
    guint unanswered = 0;
    FOR_EACH(Connection, connection, server->questions) {
        if (connection->has_decided && !engine_is_passing_on(engine)) {
            channel_send(connection->channel, g_steal_pointer(&connection->held));
            continue;
        }
        if (connection->has_decided || awaits_news(connection) ||
            (engine_is_active(engine, connection->awaited) &&
             !(is_claim(connection) && engine_is_launched(engine, connection->awaited)))) {
            if (park(connection))
                server->questions->pdata[unanswered++] = connection;
            continue;
        }
        if (is_answered_elsewhere(connection)) {
            if (awaits_pending(connection))
                server->questions->pdata[unanswered++] = connection;
            continue;
        }
        if (awaits_dashboard(connection) || awaits_forecast(connection)) {
            server->questions->pdata[unanswered++] = connection;
            continue;
        }
        g_autoptr(Message) question = g_steal_pointer(&connection->held);
        server->daemon->has_decided = false;
        Message *reply = handle(connection, question);
        connection->has_decided = server->daemon->has_decided && engine_is_passing_on(engine);
        if (connection->has_decided) {
            connection->held = reply;
            server->questions->pdata[unanswered++] = connection;
        } else if (reply) {
            channel_send(connection->channel, reply);
        }
    }
    g_ptr_array_set_size(server->questions, (int)unanswered);
}

static void settle_and_watch(Daemon *daemon)
{
    if (engine_settle(daemon->engine, NULL))
        watch_turn(daemon->watch);
    engine_settle(daemon->engine, NULL);
}

static void on_turn(uv_prepare_t *turn)
{
    Server *server = turn->data;
    acknowledge_changes(server);
    seer_collect(server->daemon->seer);
    g_autoptr(GError) error = NULL;
    if (server->reload && !daemon_reload(server->daemon, DAEMON_NAME, NULL, &error))
        log_line("%s", error->message);
    server->reload = false;
    settle_and_watch(server->daemon);
    answer_questions(server);
    settle_and_watch(server->daemon); /* under a new policy, more may start */
    seer_dispatch(server->daemon->seer);
}

static void on_signal(uv_signal_t *handle, int number)
{
    if (number == SIGHUP)
        ((Server *)handle->data)->reload = true;
    else
        uv_stop(handle->loop);
}

/* Half the descriptors are left for the monitors and the store. */
static guint raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return MIN(limit.rlim_cur / 2, G_MAXUINT);
}

void server_run(Daemon *daemon, uv_loop_t *loop, int listener)
{
    g_autoptr(GHashTable) connections = g_hash_table_new_full(NULL, NULL, connection_destroy, NULL);
    g_autoptr(GHashTable) per_user = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) changes = g_ptr_array_new();
    g_autoptr(GPtrArray) questions = g_ptr_array_new();
    Server server = {daemon,
                     .connections = connections,
                     .per_user = per_user,
                     .most_connections = raise_descriptor_limit(),
                     .changes = changes,
                     .questions = questions};

    uv_poll_init(loop, &server.listener, listener);
    uv_poll_start(&server.listener, UV_READABLE, on_listener);
    uv_prepare_init(loop, &server.turn);
    uv_prepare_start(&server.turn, on_turn);
    server.listener.data = server.turn.data = &server;

    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++) {
        uv_signal_init(loop, &server.signals[i]);
        uv_signal_start(&server.signals[i], on_signal, handled_signals[i]);
        server.signals[i].data = &server;
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    uv_run(loop, UV_RUN_DEFAULT);
    acknowledge_changes(&server);
    engine_stop_listening(daemon->engine);

    g_hash_table_remove_all(connections);
    uv_close((uv_handle_t *)&server.listener, NULL);
    uv_close((uv_handle_t *)&server.turn, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(handled_signals); i++)
        uv_close((uv_handle_t *)&server.signals[i], NULL);
    uv_run(loop, UV_RUN_NOWAIT);
}

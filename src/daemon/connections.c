#include "daemon/connections.h"

#include "base/error.h"
#include "daemon/auth/directory.h"
#include "os/clock.h"
#include "os/fd.h"
#include "protocol/channel.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* For a client to send its request, and again to read its reply. */
#define TIMEOUT MINUTE

/* When too many clients wait for their names, one who has waited this long in real time is turned
 * away. A directory that works has answered by then. */
#define CROWDED_WAIT (SECOND / 2)

#define NO_DESCRIPTORS                                                                             \
    "fatiad has run out of file descriptors; try again, or ask an admin to raise its limit"

enum {
    BATCH = 64, /* so that a flood of connections cannot keep the loop from turning */
    SWEEP_MILLISECONDS = 1000,
    MAX_UNNAMED = 1024,
};

/* A client whose name is being looked up. Nothing is read from it until then. */
typedef struct {
    int fd;
    struct ucred peer;
    Duration connected_at; /* by clock_uptime */
    Duration waits_since;  /* in real time */
} Unnamed;

struct Connections {
    Directory *directory;
    ClientLimits *client_limits;
    ConnectionHandlers handlers;
    uv_poll_t listener;
    uv_timer_t sweep; /* runs only while some client is being waited for */
    int spare;        /* a descriptor, with which to turn a client away when there is no other */
    GQueue open;
    GQueue unnamed; /* the oldest first */
    guint max_unnamed;
};

struct Connection {
    GList link;
    Connections *all;
    Channel *channel;
    Caller caller;
    ConnectionUse use;
    bool has_asked;
    void *call;             /* from the request until the reply */
    Duration stalled_since; /* the first sweep that found it so, by clock_uptime */
};

static void connection_destroy(Connection *connection)
{
    g_queue_unlink(&connection->all->open, &connection->link);
    connection_use_end(&connection->use);
    channel_destroy(connection->channel);
    g_clear_pointer(&connection->caller.forecast_request, forecast_request_abandon);
    viewer_release(connection->caller.viewer);
    g_free(connection->caller.login);
    g_free(connection->caller.name);
    g_free(connection);
}

static void on_sweep(uv_timer_t *timer)
{
    Connections *all = timer->data;
    Duration now = clock_uptime();
    bool is_needed = false;
    for (GList *link = all->open.head, *next; link; link = next) {
        next = link->next;
        Connection *connection = link->data;
        if (connection->call)
            continue;
        is_needed = true;
        if (!connection->stalled_since)
            connection->stalled_since = now;
        else if (now - connection->stalled_since >= TIMEOUT)
            connection_destroy(connection);
    }
    if (!is_needed)
        uv_timer_stop(timer);
}

static void wait_for_client(Connection *connection)
{
    uv_timer_t *sweep = &connection->all->sweep;
    connection->call = NULL;
    connection->stalled_since = 0;
    if (!uv_is_active((uv_handle_t *)sweep))
        uv_timer_start(sweep, on_sweep, SWEEP_MILLISECONDS, SWEEP_MILLISECONDS);
}

static bool may_send(void *context, size_t bytes, GError **error)
{
    Connection *connection = context;
    return connection->has_asked ? fail(error, ERROR_FAILED, "a connection carries one request")
                                 : connection_use_add_request(&connection->use, bytes, error);
}

static void on_message(void *context, const Message *request)
{
    Connection *connection = context;
    const ConnectionHandlers *handlers = &connection->all->handlers;
    if (request) {
        connection->has_asked = true;
        connection->call = handlers->on_request(handlers->context, connection, request);
        return;
    }
    if (connection->call)
        handlers->on_gone(connection->call);
    connection_destroy(connection);
}

static void turn_away(int client, const GError *error)
{
    g_autoptr(Message) refusal = message_create_error(error);
    message_send(client, refusal, NULL);
}

static int open_spare(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

/* Without one, a user cannot be looked up, and would pass for one who has no name. */
static bool check_descriptors(GError **error)
{
    auto_fd probe = open_spare();
    return probe >= 0 || fail(error, ERROR_UNREACHABLE, NO_DESCRIPTORS);
}

static void open_connection(Connections *all, Unnamed *client, const char *name, ConnectionUse use)
{
    const struct ucred *peer = &client->peer;
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){
        .link = {connection},
        .all = all,
        .channel =
            channel_create(all->listener.loop, fd_steal(&client->fd), on_message, connection),
        .caller = {.uid = peer->uid,
                   .gid = peer->gid,
                   .name = name ? g_strdup(name) : g_strdup_printf("%u", peer->uid),
                   .connected_at = client->connected_at},
        .use = use,
    };
    channel_set_size_check(connection->channel, may_send);
    g_queue_push_tail_link(&all->open, &connection->link);
    wait_for_client(connection);
}

/* Lets the client in or turns it away. False if it must wait for its name. */
static bool try_to_admit(Connections *all, Unnamed *client, bool may_wait)
{
    uid_t uid = client->peer.uid;
    g_autofree char *name = NULL;
    g_autoptr(GError) error = NULL;
    ConnectionUse use = {0};
    if (check_descriptors(&error) &&
        directory_name_client(all->directory, uid, client->connected_at, &name, &error) &&
        connection_use_begin(&use, all->client_limits, uid, name, &error))
        open_connection(all, client, name, use);
    else if (error->domain == DIRECTORY_PENDING && may_wait)
        return false;
    else
        turn_away(client->fd, error);
    return true;
}

static void unnamed_destroy(void *client)
{
    fd_close(&((Unnamed *)client)->fd);
    g_free(client);
}

static void admit(Connections *all, int fd)
{
    Unnamed *client = g_new(Unnamed, 1);
    *client =
        (Unnamed){.fd = fd, .connected_at = clock_uptime(), .waits_since = g_get_monotonic_time()};
    socklen_t size = sizeof client->peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &client->peer, &size) < 0 ||
        try_to_admit(all, client, true))
        unnamed_destroy(client);
    else
        g_queue_push_tail(&all->unnamed, client);
}

static bool is_crowded(const Connections *all)
{
    return all->unnamed.length >= all->max_unnamed;
}

static int accept_client(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* Left in the backlog, the client would hang and the loop would spin. */
static void turn_away_for_want_of_descriptors(Connections *all, int listener)
{
    g_autoptr(GError) error = g_error_new(FATIA_ERROR, ERROR_UNREACHABLE, NO_DESCRIPTORS);
    fd_close(&all->spare);
    int client = accept_client(listener);
    turn_away(client, error);
    fd_close(&client);
    all->spare = open_spare();
}

static void on_listener(uv_poll_t *poll, int status, int events)
{
    int listener = -1;
    uv_fileno((uv_handle_t *)poll, &listener);
    for (int i = 0; i < BATCH && !is_crowded(poll->data); i++) {
        int client = accept_client(listener);
        if (client < 0 && (errno == EMFILE || errno == ENFILE))
            turn_away_for_want_of_descriptors(poll->data, listener);
        if (client < 0)
            return;
        admit(poll->data, client);
    }
}

/* A uid that is still pending is tried once a turn, however many of its clients wait. */
static void admit_named(Connections *all)
{
    g_autoptr(GHashTable) pending = g_hash_table_new(NULL, NULL);
    Duration evict_before = is_crowded(all) ? g_get_monotonic_time() - CROWDED_WAIT : 0;
    for (GList *link = all->unnamed.head, *next; link; link = next) {
        next = link->next;
        Unnamed *client = link->data;
        void *uid = GUINT_TO_POINTER(client->peer.uid);
        bool may_wait = client->waits_since >= evict_before;
        if (may_wait && g_hash_table_contains(pending, uid))
            continue;
        if (try_to_admit(all, client, may_wait)) {
            g_queue_delete_link(&all->unnamed, link);
            unnamed_destroy(client);
        } else {
            g_hash_table_add(pending, uid);
        }
    }
}

void connections_turn(Connections *all)
{
    if (all->unnamed.length == 0)
        return;
    admit_named(all);
    if (is_crowded(all))
        uv_poll_stop(&all->listener);
    else if (!uv_is_active((uv_handle_t *)&all->listener))
        uv_poll_start(&all->listener, UV_READABLE, on_listener);
}

/* Half are left for the monitors and the store. */
int connections_find_room(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    return (int)MIN(limit.rlim_cur / 2, INT_MAX);
}

Connections *connections_create(const Daemon *daemon, int listener, ClientLimits *client_limits,
                                ConnectionHandlers handlers)
{
    int room = connections_find_room();
    Connections *all = g_new(Connections, 1);
    *all = (Connections){.directory = daemon->directory,
                         .client_limits = client_limits,
                         .handlers = handlers,
                         .spare = open_spare(),
                         .max_unnamed = CLAMP(room / 4, 1, MAX_UNNAMED)};
    uv_loop_t *loop = daemon->loop;
    uv_poll_init(loop, &all->listener, listener);
    uv_timer_init(loop, &all->sweep);
    all->listener.data = all->sweep.data = all;
    uv_poll_start(&all->listener, UV_READABLE, on_listener);
    return all;
}

void connections_destroy(Connections *all)
{
    while (all->open.head)
        connection_destroy(all->open.head->data);
    g_queue_clear_full(&all->unnamed, unnamed_destroy);
    fd_close(&all->spare);
    uv_close((uv_handle_t *)&all->listener, NULL);
    uv_close((uv_handle_t *)&all->sweep, NULL);
    uv_run(all->sweep.loop, UV_RUN_NOWAIT);
    g_free(all);
}

Caller *connection_caller(Connection *connection)
{
    return &connection->caller;
}

ConnectionUse *connection_use(Connection *connection)
{
    return &connection->use;
}

void connection_reply(Connection *connection, Message *reply)
{
    connection_use_add_reply(&connection->use, reply->len);
    channel_send(connection->channel, reply);
    wait_for_client(connection);
}

void connection_reply_with_file(Connection *connection, Message *reply, int file)
{
    channel_lend(connection->channel, reply, file);
    wait_for_client(connection);
}

void connection_refuse(Connection *connection, const GError *error)
{
    connection_reply(connection, message_create_error(error));
}

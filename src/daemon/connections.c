#include "daemon/connections.h"

#include "base/error.h"
#include "daemon/auth/directory.h"
#include "daemon/forecast/service.h"
#include "os/clock.h"
#include "os/fd.h"
#include "protocol/channel.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

/* A client has this long to send its request, and as long again to read its reply. */
#define TIMEOUT MINUTE

/* When too many clients wait for their names, one who has waited this long in real time is
 * refused. A directory that works has answered by then. */
#define CROWDED_WAIT (SECOND / 2)

#define NO_DESCRIPTORS                                                                             \
    "fatiad has run out of file descriptors; try again, or ask an admin to raise its limit"

enum {
    BATCH = 64, /* so that a flood of connections cannot keep the loop from turning */
    SWEEP_MILLISECONDS = 1000,
    MAX_UNNAMED = 1024,
};

struct Connections {
    Directory *directory;
    ClientLimits limits;
    ConnectionHandlers handlers;
    uv_poll_t listener;
    uv_timer_t sweep; /* It runs only while the daemon waits for some client. */
    int spare;        /* a descriptor that is kept for refusing a client when none is free */
    GQueue open;
    GQueue unnamed; /* the oldest first */
    guint max_unnamed;
};

/* A connection is unnamed, with no channel to read it, until its user's name is known. */
struct Connection {
    GList link; /* in `unnamed`, and then in `open` */
    Connections *all;
    int fd;                 /* -1 once the channel has it */
    Duration unnamed_since; /* in real time */
    Channel *channel;
    Caller caller;
    ConnectionUse use;
    bool has_asked;
    void *call;             /* from the request until the reply */
    Duration stalled_since; /* the first sweep that found the daemon waiting, by clock_uptime */
};

static void connection_destroy(Connection *connection)
{
    if (connection->channel) {
        g_queue_unlink(&connection->all->open, &connection->link);
        connection_use_end(&connection->use);
        channel_destroy(connection->channel);
    } else {
        g_queue_unlink(&connection->all->unnamed, &connection->link);
        fd_close(&connection->fd);
    }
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

static void refuse(int client, const GError *error)
{
    g_autoptr(Message) refusal = message_create_error(error);
    message_send(client, refusal, NULL);
}

static int open_spare(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

/* Without a free descriptor a user cannot be looked up, and would seem to have no name. */
static bool check_descriptors(GError **error)
{
    auto_fd probe = open_spare();
    return probe >= 0 || fail(error, ERROR_UNREACHABLE, NO_DESCRIPTORS);
}

/* Opens a connection, or refuses and destroys it. Returns false if it must wait for its name. */
static bool try_to_open(Connection *connection, bool may_wait)
{
    Connections *all = connection->all;
    Caller *caller = &connection->caller;
    g_autoptr(GError) error = NULL;
    if (!check_descriptors(&error) ||
        !directory_name_client(all->directory, caller->uid, caller->connected_at, &caller->name,
                               &error) ||
        !connection_use_begin(&connection->use, &all->limits, caller->uid, caller->name, &error)) {
        if (error->domain == DIRECTORY_PENDING && may_wait)
            return false;
        refuse(connection->fd, error);
        connection_destroy(connection);
        return true;
    }
    if (!caller->name)
        caller->name = g_strdup_printf("%u", caller->uid);
    connection->channel =
        channel_create(all->listener.loop, fd_steal(&connection->fd), on_message, connection);
    channel_set_size_check(connection->channel, may_send);
    g_queue_unlink(&all->unnamed, &connection->link);
    g_queue_push_tail_link(&all->open, &connection->link);
    wait_for_client(connection);
    return true;
}

static void accept_connection(Connections *all, int fd)
{
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0) {
        fd_close(&fd);
        return;
    }
    Connection *connection = g_new(Connection, 1);
    *connection = (Connection){.link.data = connection,
                               .all = all,
                               .fd = fd,
                               .unnamed_since = g_get_monotonic_time(),
                               .caller = {peer.uid, peer.gid, .connected_at = clock_uptime()}};
    g_queue_push_tail_link(&all->unnamed, &connection->link);
    try_to_open(connection, true);
}

static bool is_crowded(const Connections *all)
{
    return all->unnamed.length >= all->max_unnamed;
}

static int accept_client(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

/* If the client were left in the backlog, it would hang and the loop would spin. */
static void refuse_with_spare(Connections *all, int listener)
{
    g_autoptr(GError) error = g_error_new(FATIA_ERROR, ERROR_UNREACHABLE, NO_DESCRIPTORS);
    fd_close(&all->spare);
    int client = accept_client(listener);
    refuse(client, error);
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
            refuse_with_spare(poll->data, listener);
        if (client < 0)
            return;
        accept_connection(poll->data, client);
    }
}

/* A uid that is still pending is tried once a turn, however many of its clients wait. */
static void open_named(Connections *all)
{
    g_autoptr(GHashTable) pending = g_hash_table_new(NULL, NULL);
    Duration evict_before = is_crowded(all) ? g_get_monotonic_time() - CROWDED_WAIT : 0;
    for (GList *link = all->unnamed.head, *next; link; link = next) {
        next = link->next;
        Connection *connection = link->data;
        void *uid = GUINT_TO_POINTER(connection->caller.uid);
        bool may_wait = connection->unnamed_since >= evict_before;
        if (may_wait && g_hash_table_contains(pending, uid))
            continue;
        if (!try_to_open(connection, may_wait))
            g_hash_table_add(pending, uid);
    }
}

void connections_begin_turn(Connections *all)
{
    all->limits.turn++;
    if (all->unnamed.length == 0)
        return;
    open_named(all);
    if (is_crowded(all))
        uv_poll_stop(&all->listener);
    else if (!uv_is_active((uv_handle_t *)&all->listener))
        uv_poll_start(&all->listener, UV_READABLE, on_listener);
}

Connections *connections_create(const Daemon *daemon, int listener, ConnectionHandlers handlers)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    int max = (int)MIN(files.rlim_cur / 2, INT_MAX); /* The monitors and the store get the rest. */

    Connections *all = NEW(
        Connections, .directory = daemon->directory,
        .limits = {g_hash_table_new_full(NULL, NULL, NULL, g_free), .max_connections = max},
        .handlers = handlers, .spare = open_spare(), .max_unnamed = CLAMP(max / 4, 1, MAX_UNNAMED));
    uv_poll_init(daemon->loop, &all->listener, listener);
    uv_timer_init(daemon->loop, &all->sweep);
    all->listener.data = all->sweep.data = all;
    uv_poll_start(&all->listener, UV_READABLE, on_listener);
    return all;
}

void connections_destroy(Connections *all)
{
    while (all->open.head)
        connection_destroy(all->open.head->data);
    while (all->unnamed.head)
        connection_destroy(all->unnamed.head->data);
    g_hash_table_unref(all->limits.by_uid);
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
    channel_send_with_fd(connection->channel, reply, file);
    wait_for_client(connection);
}

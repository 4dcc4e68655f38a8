#include "web/connections.h"

#include "base/foreach.h"
#include "os/clock.h"

#include <sys/socket.h>

/* From when a connection opens, or its last response ends, until a whole request has come. */
#define TIME_TO_ASK (10 * SECOND)
#define TIME_TO_ANSWER (10 * MINUTE)

struct HttpConnection {
    int socket;
    Phase phase;
    Duration since; /* by clock_uptime */
};

struct HttpConnections {
    guint comfortable;
    GHashTable *open; /* a set */
    GMutex lock;
};

HttpConnections *http_connections_create(guint comfortable)
{
    HttpConnections *all = g_new(HttpConnections, 1);
    *all = (HttpConnections){comfortable, g_hash_table_new_full(NULL, NULL, g_free, NULL)};
    g_mutex_init(&all->lock);
    return all;
}

void http_connections_destroy(HttpConnections *all)
{
    g_hash_table_unref(all->open);
    g_mutex_clear(&all->lock);
    g_free(all);
}

static void hang_up(HttpConnection *client)
{
    shutdown(client->socket, SHUT_RDWR);
    client->phase = PHASE_DROPPED;
}

/* So that connections which ask nothing, or read nothing, cannot keep out one that would. The
 * commoner kind gives way, which spares a download in a flood of the first. */
static void make_room(const HttpConnections *all)
{
    HttpConnection *oldest[PHASE_COUNT] = {0};
    int counts[PHASE_COUNT] = {0};
    FOR_EACH_VALUE(HttpConnection, client, all->open) {
        HttpConnection **first = &oldest[client->phase];
        *first = !*first || client->since < (*first)->since ? client : *first;
        counts[client->phase]++;
    }
    Phase commoner = counts[PHASE_READING] > counts[PHASE_ASKING] ? PHASE_READING : PHASE_ASKING;
    if (oldest[commoner])
        hang_up(oldest[commoner]);
}

HttpConnection *http_connections_add(HttpConnections *all, int socket)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    if (g_hash_table_size(all->open) >= all->comfortable)
        make_room(all);
    HttpConnection *client =
        g_memdup2(&(HttpConnection){socket, PHASE_ASKING, clock_uptime()}, sizeof *client);
    g_hash_table_add(all->open, client);
    return client;
}

void http_connections_remove(HttpConnections *all, HttpConnection *client)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    g_hash_table_remove(all->open, client);
}

void http_connections_set_phase(HttpConnections *all, HttpConnection *client, Phase phase)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    if (client->phase != PHASE_DROPPED)
        *client = (HttpConnection){client->socket, phase, clock_uptime()};
}

void http_connections_sweep(HttpConnections *all)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    Duration now = clock_uptime();
    FOR_EACH_VALUE(HttpConnection, client, all->open)
        if (now - client->since > (client->phase == PHASE_ASKING ? TIME_TO_ASK : TIME_TO_ANSWER))
            hang_up(client);
}

#include "web/connections.h"

#include "base/foreach.h"
#include "os/clock.h"

#include <sys/socket.h>

/* A whole request must come this soon after a connection opens, or its last response ends. */
#define REQUEST_TIMEOUT (10 * SECOND)
#define RESPONSE_TIMEOUT (10 * MINUTE)

struct HttpConnection {
    int socket;
    Phase phase;
    Duration since; /* by clock_uptime */
};

static GMutex lock;
static GHashTable *connections; /* a set */

static void hang_up(HttpConnection *client)
{
    shutdown(client->socket, SHUT_RDWR);
    client->phase = PHASE_DROPPED;
}

/* Connections that send nothing, or read nothing, must not keep others out. This drops the oldest
 * of the more common kind, so that a download survives a flood of silent connections. */
static void drop_one(void)
{
    HttpConnection *oldest[PHASE_COUNT] = {0};
    int counts[PHASE_COUNT] = {0};
    FOR_EACH_VALUE(HttpConnection, client, connections) {
        HttpConnection **first = &oldest[client->phase];
        if (!*first || client->since < (*first)->since)
            *first = client;
        counts[client->phase]++;
    }
    Phase commoner = counts[PHASE_READING] > counts[PHASE_ASKING] ? PHASE_READING : PHASE_ASKING;
    if (oldest[commoner])
        hang_up(oldest[commoner]);
}

HttpConnection *connections_add(int socket)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!connections)
        connections = g_hash_table_new_full(NULL, NULL, g_free, NULL);
    if (g_hash_table_size(connections) >= MAX_CONNECTIONS * 3 / 4)
        drop_one();
    HttpConnection *client =
        g_memdup2(&(HttpConnection){socket, PHASE_ASKING, clock_uptime()}, sizeof *client);
    g_hash_table_add(connections, client);
    return client;
}

void connections_remove(HttpConnection *client)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    g_hash_table_remove(connections, client);
}

void connections_set_phase(HttpConnection *client, Phase phase)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (client->phase != PHASE_DROPPED)
        *client = (HttpConnection){client->socket, phase, clock_uptime()};
}

void connections_sweep(void)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    if (!connections)
        return;
    Duration now = clock_uptime();
    FOR_EACH_VALUE(HttpConnection, client, connections)
        if (now - client->since >
            (client->phase == PHASE_ASKING ? REQUEST_TIMEOUT : RESPONSE_TIMEOUT))
            hang_up(client);
}

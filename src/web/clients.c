#include "web/clients.h"

#include "base/clock.h"
#include "base/each.h"

#include <sys/socket.h>

/* From when a connection opens, or its last response ends, until a whole request has come. */
#define TIME_TO_ASK (10 * SECOND)
#define TIME_TO_ANSWER (10 * MINUTE)

struct Client {
    int socket;
    Phase phase;
    Duration since; /* by clock_uptime */
};

struct Clients {
    guint comfortable;
    GHashTable *open; /* a set */
    GMutex lock;
};

Clients *clients_create(guint comfortable)
{
    Clients *all = g_new(Clients, 1);
    *all = (Clients){comfortable, g_hash_table_new_full(NULL, NULL, g_free, NULL)};
    g_mutex_init(&all->lock);
    return all;
}

void clients_destroy(Clients *all)
{
    g_hash_table_unref(all->open);
    g_mutex_clear(&all->lock);
    g_free(all);
}

static void hang_up(Client *client)
{
    shutdown(client->socket, SHUT_RDWR);
    client->phase = CLIENT_DROPPED;
}

/* So that connections which ask nothing, or read nothing, cannot keep out one that would. The
 * commoner kind gives way, which spares a download in a flood of the first. */
static void make_room(const Clients *all)
{
    Client *oldest[PHASE_COUNT] = {0};
    int counts[PHASE_COUNT] = {0};
    FOR_EACH_VALUE(Client, client, all->open) {
        Client **first = &oldest[client->phase];
        *first = !*first || client->since < (*first)->since ? client : *first;
        counts[client->phase]++;
    }
    Phase commoner =
        counts[CLIENT_READING] > counts[CLIENT_ASKING] ? CLIENT_READING : CLIENT_ASKING;
    if (oldest[commoner])
        hang_up(oldest[commoner]);
}

Client *clients_add(Clients *all, int socket)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    if (g_hash_table_size(all->open) >= all->comfortable)
        make_room(all);
    Client *client = g_memdup2(&(Client){socket, CLIENT_ASKING, clock_uptime()}, sizeof *client);
    g_hash_table_add(all->open, client);
    return client;
}

void clients_remove(Clients *all, Client *client)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    g_hash_table_remove(all->open, client);
}

void clients_set_phase(Clients *all, Client *client, Phase phase)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    if (client->phase != CLIENT_DROPPED)
        *client = (Client){client->socket, phase, clock_uptime()};
}

void clients_sweep(Clients *all)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&all->lock);
    Duration now = clock_uptime();
    FOR_EACH_VALUE(Client, client, all->open)
        if (now - client->since > (client->phase == CLIENT_ASKING ? TIME_TO_ASK : TIME_TO_ANSWER))
            hang_up(client);
}

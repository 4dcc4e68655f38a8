/* connections.h - clients' connections: who is let in, and how long they may take. Each carries
 * one request and its reply. */
#pragma once

#include "daemon/client_limits.h"
#include "daemon/daemon.h"

#include <uv.h>

typedef struct Connections Connections;
typedef struct Connection Connection;

typedef struct {
    /* The request is only lent. Returns what `on_gone` will need, or NULL once it has replied. */
    void *(*on_request)(void *context, Connection *connection, const Message *request);

    /* The client has gone before its reply, and the connection is about to be freed. */
    void (*on_gone)(void *call);

    void *context;
} ConnectionHandlers;

/* Raises the limit on descriptors, and returns how many connections it leaves room for. */
int connections_find_room(void);

Connections *connections_create(const Daemon *daemon, int listener, ClientLimits *client_limits,
                                ConnectionHandlers handlers);

/* Lets in the clients whose names have been looked up meanwhile. */
void connections_turn(Connections *all);

/* Calls no handler, and turns the loop once. */
void connections_destroy(Connections *all);

Caller *connection_caller(Connection *connection);
ConnectionUse *connection_use(Connection *connection);

/* Takes over `reply`. After any of these, no handler is called for the connection. */
void connection_reply(Connection *connection, Message *reply);
void connection_reply_with_file(Connection *connection, Message *reply, int file);
void connection_refuse(Connection *connection, const GError *error);

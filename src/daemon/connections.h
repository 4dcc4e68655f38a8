/* connections.h - clients' connections: who is let in, and how long they may take. Each carries
 * one request and its reply. */
#pragma once

#include "daemon/client_limits.h"
#include "daemon/daemon.h"

typedef struct Connections Connections;
typedef struct Connection Connection;

typedef struct {
    /* Borrows the request. Returns the argument for `on_gone`, or NULL if it has replied. */
    void *(*on_request)(void *context, Connection *connection, const Message *request);

    /* It is called if the client goes before its reply, just before the connection is freed. */
    void (*on_gone)(void *call);

    void *context;
} ConnectionHandlers;

/* Accepts clients on `listener`. It also raises the limit on descriptors. */
Connections *connections_create(const Daemon *daemon, int listener, ConnectionHandlers handlers);

/* Gives each user a new slice of the loop, and admits the clients whose names have been found. */
void connections_begin_turn(Connections *all);

/* Closes every connection without calling a handler, and runs the loop once. */
void connections_destroy(Connections *all);

Caller *connection_caller(Connection *connection);
ConnectionUse *connection_use(Connection *connection);

/* Takes ownership of `reply`. After a reply, no handler is called for the connection. */
void connection_reply(Connection *connection, Message *reply);
void connection_reply_with_file(Connection *connection, Message *reply, int file);

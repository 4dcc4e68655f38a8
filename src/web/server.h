/* server.h - HTTP, through libmicrohttpd, within limits on size, number and time. */
#pragma once

#include "web/exchange.h"

typedef struct Server Server;

/* Takes over the listening socket. `is_shared` is for one where many people have one address. */
Server *server_start(const Service *service, int listener, bool is_shared, GError **error);

/* Hangs up on the clients that have been too slow. Call it about once a second. */
void server_sweep(Server *server);

void server_stop(Server *server);

/* server.h - HTTP, through libmicrohttpd, within limits on size, number and time. */
#pragma once

#include "web/http.h"

typedef struct HttpServer HttpServer;

/* Takes over the listening socket. `is_shared` is for one where many people have one address. */
HttpServer *server_start(const Service *service, int listener, bool is_shared, GError **error);

/* Hangs up on the clients that have been too slow. Call it about once a second. */
void server_sweep(HttpServer *server);

void server_stop(HttpServer *server);

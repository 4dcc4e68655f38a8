/* connections.h - the dashboard's open connections, and which to drop: those that are too slow, and
 * those in the way of a new one. Any thread may call these. */
#pragma once

#include <glib.h>

typedef struct HttpConnections HttpConnections;
typedef struct HttpConnection HttpConnection;

/* While one is served, the daemon is at work for it, and limits how many each user may have. */
typedef enum { PHASE_ASKING, PHASE_SERVED, PHASE_READING, PHASE_DROPPED, PHASE_COUNT } Phase;

/* Past `comfortable` connections, each new one displaces one that is asking or reading. */
HttpConnections *http_connections_create(guint comfortable);
void http_connections_destroy(HttpConnections *all);

/* The socket is only ever shut down, and must stay open until the client is removed. */
HttpConnection *http_connections_add(HttpConnections *all, int socket);
void http_connections_remove(HttpConnections *all, HttpConnection *client);

void http_connections_set_phase(HttpConnections *all, HttpConnection *client, Phase phase);

/* Drops those that have had their time. */
void http_connections_sweep(HttpConnections *all);

/* connections.h - the dashboard's open connections, and which to drop: those that are too slow, and
 * those that keep a new one out. Any thread may call these. */
#pragma once

enum { MAX_CONNECTIONS = 200 }; /* This is fewer than the daemon allows one user. */

typedef enum {
    PHASE_ASKING,  /* The client is sending a request. */
    PHASE_SERVED,  /* The daemon is working on it, and limits such requests for each user. */
    PHASE_READING, /* The client is reading the response. */
    PHASE_DROPPED,
    PHASE_COUNT,
} Phase;

typedef struct HttpConnection HttpConnection;

/* Near the limit, this drops another connection that is asking or reading. The socket is only ever
 * shut down, and must stay open until the connection is removed. */
HttpConnection *connections_add(int socket);
void connections_remove(HttpConnection *client);
void connections_set_phase(HttpConnection *client, Phase phase);

/* Drops the connections that have timed out. Call it about once a second. */
void connections_sweep(void);

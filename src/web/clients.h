/* clients.h - the dashboard's open connections, and which to drop: those that are too slow, and
 * those in the way of a new one. Any thread may call these. */
#pragma once

#include <glib.h>

typedef struct Clients Clients;
typedef struct Client Client;

/* While one is served, the daemon is at work for it, and limits how many each user may have. */
typedef enum { CLIENT_ASKING, CLIENT_SERVED, CLIENT_READING, CLIENT_DROPPED, PHASE_COUNT } Phase;

/* Past `comfortable` connections, each new one displaces one that is asking or reading. */
Clients *clients_create(guint comfortable);
void clients_destroy(Clients *all);

/* The socket is only ever shut down, and must stay open until the client is removed. */
Client *clients_add(Clients *all, int socket);
void clients_remove(Clients *all, Client *client);

void clients_set_phase(Clients *all, Client *client, Phase phase);

/* Drops those that have had their time. */
void clients_sweep(Clients *all);

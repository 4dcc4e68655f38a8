/* server.h - creating the parts of the daemon, and running its event loop. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/state_dir.h"

/* Creates the engine and the other parts of a daemon that has its policy, store and loop. Takes
 * ownership of the launcher's two sockets. An error that stops the engine goes to `*fatal`. */
void daemon_create_parts(Daemon *daemon, const StateDir *state, int jobs_socket, int helpers_socket,
                         GError **fatal);
void daemon_destroy_parts(Daemon *daemon);

/* Serves `listener` until SIGTERM, SIGINT or uv_stop. It unblocks every signal. */
void server_run(Daemon *daemon, int listener);

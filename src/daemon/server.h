/* server.h - the turn of the daemon's loop, and its signals. */
#pragma once

#include "daemon/daemon.h"

/* Serves `listener` until SIGTERM, SIGINT or uv_stop, then closes its own handles. Signals
 * that were blocked until now are handled. */
void server_run(Daemon *daemon, uv_loop_t *loop, int listener);

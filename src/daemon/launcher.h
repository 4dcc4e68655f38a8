/* launcher.h - starting the part of the daemon that stays root. */
#pragma once

#include "daemon/daemon.h"
#include "daemon/state_dir.h"

/* For protocol/launch.h, and for protocol/web.h. The launcher exits when the first closes. */
typedef struct {
    int jobs, helpers;
} LauncherSockets;

/* It is the program beside this one. `uid` is whom the daemon will run as. */
bool launcher_start(const Daemon *daemon, const StateDir *state, uid_t uid,
                    LauncherSockets *sockets, GError **error);

void launcher_sockets_close(LauncherSockets *sockets);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LauncherSockets, launcher_sockets_close)

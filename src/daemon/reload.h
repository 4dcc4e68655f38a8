/* reload.h - reading the policy file, at the start and on request. */
#pragma once

#include "daemon/daemon.h"

/* Logs the file's problems, and returns NULL if any is an error. `*problems`, if it is wanted,
 * receives them as text, and `*checksum` that of a good file. */
Policy *daemon_read_policy(Daemon *daemon, char **problems, char **checksum, GError **error);

/* A bad file leaves the old policy in force. */
bool daemon_reload(Daemon *daemon, const char *actor, char **problems, GError **error);

Handler handle_reload;

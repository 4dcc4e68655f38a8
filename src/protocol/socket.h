/* socket.h - where daemons listen, and Unix sockets at paths of any length. */
#pragma once

#include <glib.h>
#include <sys/socket.h>
#include <sys/types.h>

#define SYSTEM_STATE_DIR "/var/lib/fatia"
#define SYSTEM_POLICY "/etc/fatia/policy.yaml"
#define SOCKET_NAME "fatia.sock"
#define SPOOL_NAME "spool" /* beside the socket */

/* Returns the state folder of a daemon that an ordinary user starts. */
char *personal_state_dir(void);

/* Returns where a daemon that this user starts looks for its policy. */
char *default_policy_path(void);

/* Listens at `name` in the folder `dir`, replacing what is there. A stream takes no descriptors
 * from its clients. Returns -1 with errno set. */
int socket_listen(int dir, const char *name, int type, mode_t mode);

/* Connects to `path`, relative to `dir` (or AT_FDCWD). Returns -1 with errno set. */
int socket_connect(int dir, const char *path, int type);

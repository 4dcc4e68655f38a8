/* state_dir.h - the state folder, made ready while the daemon is still root.
 *
 *   fatia.sock   for clients
 *   lock         held by the daemon and its launcher
 *   db/          the daemon's user's alone
 *   spool/       root's; see protocol/spool.h */
#pragma once

#include "store/store.h"

#include <sys/types.h>

typedef struct {
    int lock, spool, listener;
    char *store_path, *spool_path, *socket_path;
} StateDir;

#define STATE_DIR_INIT                                                                             \
    {                                                                                              \
        .lock = -1, .spool = -1, .listener = -1                                                    \
    }

/* Fails if another daemon has the folder, if another user could change it, or if it has jobs and
 * no store. `uid` and `gid` are what the daemon will run as. */
bool state_dir_open(StateDir *state, const char *path, uid_t uid, gid_t gid, GError **error);

/* Fails if a job runs that the store does not know to, as after an old one has been put back. */
bool state_dir_check_store(const StateDir *state, Store *store, GError **error);

void state_dir_close(StateDir *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StateDir, state_dir_close)

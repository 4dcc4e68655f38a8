/* state_dir.h - the state folder, made ready while the daemon is still root.
 *
 *   fatia.sock   for clients
 *   lock         held by the daemon and its launcher
 *   db/          only for the daemon's user
 *   spool/       owned by root; see protocol/spool.h */
#pragma once

#include "store/store.h"

#include <sys/types.h>

typedef struct {
    int lock, spool, listener;
    char *store_path, *spool_path, *socket_path;
} StateDir;

#define STATE_DIR_INIT ((StateDir){.lock = -1, .spool = -1, .listener = -1})

/* Creates and locks the folder, for a daemon that will run as `uid` and `gid`. Fails if another
 * daemon has the folder, if another user could change it, or if it has jobs and no store. */
bool state_dir_open(StateDir *state, const char *path, uid_t uid, gid_t gid, GError **error);

/* Fails if a job is running and the store does not say so, as after a backup has been restored. */
bool state_dir_check_store(const StateDir *state, Store *store, GError **error);

void state_dir_close(StateDir *state);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StateDir, state_dir_close)

#include "daemon/state_dir.h"

#include "base/error.h"
#include "base/log.h"
#include "os/fd.h"
#include "os/user.h"
#include "protocol/socket.h"
#include "protocol/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

/* The last daemon's launcher holds the lock until it has seen that daemon go. */
enum { LOCK_TRIES = 1000, LOCK_RETRY_MICROSECONDS = 10000 };

static bool is_ours_alone(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static bool is_empty(const char *path)
{
    g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
    return dir && !g_dir_read_name(dir);
}

/* Makes sure that nobody else can write to the folder. Root takes over only an empty one. */
static bool secure(int dir, const char *path, GError **error)
{
    struct stat status;
    if (fstat(dir, &status) < 0)
        return fail_errno(error, "cannot use %s", path);
    if (!is_ours_alone(&status)) {
        g_autofree char *owner = user_name(geteuid());
        bool taken = !(status.st_mode & S_ISVTX) && (geteuid() != 0 || is_empty(path)) &&
                     fchown(dir, geteuid(), getegid()) == 0 && fchmod(dir, 0755) == 0;
        return taken || fail(error, ERROR_FAILED,
                             "%s must belong to %s and be writable by nobody else; fix that, or "
                             "give --state a new folder",
                             path, owner);
    }
    return geteuid() != 0 || fchmod(dir, 0755) == 0 ||
           fail_errno(error, "cannot open %s to all users", path);
}

/* Jobs run their scripts by a path through these folders. */
static bool check_ancestors(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;
    if (stat(parent, &status) < 0 || !(status.st_mode & S_IXOTH))
        return fail(error, ERROR_FAILED,
                    "users cannot reach the state folder through %s; run 'chmod o+x' on it, or use "
                    "another --state",
                    parent);
    if (!is_ours_alone(&status) && !(status.st_uid == 0 && (status.st_mode & S_ISVTX)))
        log_line("warning: users other than root can change %s, and so replace the state folder",
                 parent);
    return strcmp(parent, "/") == 0 || check_ancestors(parent, error);
}

static bool take_lock(StateDir *state, int dir, const char *path, GError **error)
{
    state->lock = openat(dir, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (state->lock < 0)
        return fail_errno(error, "cannot create %s/lock", path);
    for (int tries = 0; flock(state->lock, LOCK_EX | LOCK_NB) < 0; tries++) {
        auto_fd other = socket_connect(dir, SOCKET_NAME, SOCK_STREAM);
        if (other >= 0 || tries == LOCK_TRIES)
            return fail(error, ERROR_FAILED,
                        "another fatiad is using %s; stop it first, or use another --state", path);
        g_usleep(LOCK_RETRY_MICROSECONDS);
    }
    return true;
}

static int make_folder(int dir, const char *name, mode_t mode, uid_t uid, gid_t gid)
{
    mkdirat(dir, name, mode);
    auto_fd folder = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return folder >= 0 && fchown(folder, uid, gid) == 0 && fchmod(folder, mode) == 0
               ? fd_steal(&folder)
               : -1;
}

bool state_dir_open(StateDir *state, const char *path, uid_t uid, gid_t gid, GError **error)
{
    bool is_shared = geteuid() == 0;
    g_autofree char *real =
        g_mkdir_with_parents(path, is_shared ? 0755 : 0700) == 0 ? realpath(path, NULL) : NULL;
    auto_fd dir = real ? open(real, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (dir < 0)
        return fail_errno(error, "cannot create the state folder %s", path);
    if ((is_shared && !check_ancestors(real, error)) || !secure(dir, real, error) ||
        !take_lock(state, dir, real, error))
        return false;

    state->store_path = g_build_filename(real, "db", "fatia.db", NULL);
    state->spool_path = g_build_filename(real, SPOOL_NAME, NULL);
    state->socket_path = g_build_filename(real, SOCKET_NAME, NULL);
    auto_fd db = make_folder(dir, "db", 0700, uid, gid);
    state->spool = db < 0 ? -1 : make_folder(dir, SPOOL_NAME, 0755, geteuid(), getegid());
    if (state->spool < 0)
        return fail_errno(error, "cannot create the folders in %s", real);
    if (access(state->store_path, F_OK) < 0 && errno == ENOENT && !is_empty(state->spool_path))
        return fail(error, ERROR_FAILED,
                    "%s is gone, though %s has jobs; put it back, or restore it from a backup, as "
                    "docs/faults.md describes",
                    state->store_path, state->spool_path);
    state->listener = socket_listen(dir, SOCKET_NAME, SOCK_STREAM, is_shared ? 0666 : 0600);
    return state->listener >= 0 || fail_errno(error, "cannot listen on %s", state->socket_path);
}

static bool is_known_to_run(Store *store, RunName run)
{
    g_autoptr(Job) job = store_find_job(store, run.id);
    return job && job_is_running(job) && job->attempt == run.attempt;
}

static bool has_monitor(int spool, RunName run)
{
    auto_fd folder = spool_open(spool, run);
    auto_fd control = folder < 0 ? -1 : spool_connect(folder);
    return control >= 0;
}

bool state_dir_check_store(const StateDir *state, Store *store, GError **error)
{
    g_autoptr(GDir) spool = g_dir_open(state->spool_path, 0, NULL);
    g_autoptr(GString) strays = g_string_new(NULL);
    for (const char *name; spool && (name = g_dir_read_name(spool));) {
        RunName run = {0};
        if (spool_parse_name(name, &run) && !is_known_to_run(store, run) &&
            has_monitor(state->spool, run))
            g_string_append_printf(strays, " %s", name);
    }
    return store_check(store, error) &&
           (strays->len == 0 ||
            fail(error, ERROR_FAILED,
                 "the store is older than some jobs that still run, and would give out their GPUs "
                 "again; wait for them to end, or end them in %s with 'fuser -k -TERM%s'",
                 state->spool_path, strays->str));
}

void state_dir_close(StateDir *state)
{
    fd_close(&state->listener);
    fd_close(&state->spool);
    fd_close(&state->lock);
    g_free(state->store_path);
    g_free(state->spool_path);
    g_free(state->socket_path);
}

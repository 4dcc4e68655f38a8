#include "daemon/launcher.h"

#include "base/error.h"
#include "os/fd.h"
#include "protocol/launch.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>

enum { FD_COUNT = LAUNCHER_FD_END - LAUNCHER_DAEMON_FD };

/* In a session of its own, so that Ctrl-C reaches the daemon alone. Returns an errno. */
static int spawn(const char *path, char *const *argv, const int fds[FD_COUNT])
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    int copies[FD_COUNT]; /* out of the way, lest placing one overwrite the next */
    for (int i = 0; i < FD_COUNT; i++) {
        copies[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, LAUNCHER_FD_END);
        posix_spawn_file_actions_adddup2(&actions, copies[i], LAUNCHER_DAEMON_FD + i);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, LAUNCHER_FD_END);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t pid = 0;
    int failure = posix_spawn(&pid, path, &actions, &attributes, argv, environ);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < FD_COUNT; i++)
        fd_close(&copies[i]);
    return failure;
}

bool launcher_start(const Daemon *daemon, const StateDir *state, uid_t uid,
                    LauncherSockets *sockets, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    int jobs[2] = {-1, -1};
    int helpers[2] = {-1, -1};
    bool is_paired =
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, jobs) == 0 &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, helpers) == 0;
    *sockets = (LauncherSockets){jobs[0], helpers[0]};
    auto_fd their_jobs = jobs[1];
    auto_fd their_helpers = helpers[1];
    if (!is_paired)
        return fail_errno(error, "cannot create a socket for the launcher");

    g_autofree char *number = g_strdup_printf("%u", uid);
    char *argv[] = {"fatia-launcher", number, daemon->web_user,
                    daemon->allow_root_jobs ? "--allow-root-jobs" : NULL, NULL};
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *path = g_build_filename(folder, argv[0], NULL);
    errno = spawn(path, argv, (int[]){their_jobs, state->spool, state->lock, their_helpers});
    return errno == 0 || fail_errno(error, "cannot start %s", path);
}

void launcher_sockets_close(LauncherSockets *sockets)
{
    fd_close(&sockets->jobs);
    fd_close(&sockets->helpers);
}

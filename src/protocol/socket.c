#include "protocol/socket.h"

#include "os/fd.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/un.h>

#ifndef SO_PASSRIGHTS
#define SO_PASSRIGHTS 83 /* from Linux 6.16 on */
#endif

char *personal_state_dir(void)
{
    const char *base = g_getenv("XDG_STATE_HOME");
    return base && *base ? g_build_filename(base, "fatia", NULL)
                         : g_build_filename(g_get_home_dir(), ".local/state/fatia", NULL);
}

char *default_policy_path(void)
{
    return geteuid() == 0 ? g_strdup(SYSTEM_POLICY)
                          : g_build_filename(g_get_user_config_dir(), "fatia/policy.yaml", NULL);
}

/* An address holds only 107 bytes, so sockets are reached through /proc/self/fd. */

int socket_listen(int dir, const char *name, int type, mode_t mode)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", dir, name);
    auto_fd fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* Dropping a descriptor that a client has sent can block for as long as the client likes. */
    if (type == SOCK_STREAM)
        setsockopt(fd, SOL_SOCKET, SO_PASSRIGHTS, &(int){0}, sizeof(int));
    unlinkat(dir, name, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        fchmodat(dir, name, mode, 0) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    return fd_steal(&fd);
}

int socket_connect(int dir, const char *path, int type)
{
    auto_fd file = openat(dir, path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    auto_fd fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    return fd_steal(&fd);
}

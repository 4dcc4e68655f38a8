#include "launcher/helpers.h"

#include "base/error.h"
#include "os/identity.h"
#include "os/signals.h"
#include "protocol/packet.h"
#include "protocol/web.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool become_web_user(const char *name, GError **error)
{
    if (geteuid() != 0)
        return true;
    const struct passwd *user = getpwnam(name);
    if (!user || user->pw_uid == 0)
        return fail(
            error, ERROR_FAILED,
            "there is no unprivileged user '%s' to run it as; create one with 'useradd --system "
            "fatia-web', or name another with --web-user",
            name);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    return user_become(name, user->pw_uid, user->pw_gid, user->pw_gid, error);
}

/* It is opened first, since its user may not be able to reach its folder. */
static bool exec_helper(char *name, const char *web_user, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return false;
    g_autofree char *folder = g_path_get_dirname(self);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int program = open(path, O_PATH | O_CLOEXEC);
    if (program >= 0 && web_user && !become_web_user(web_user, error))
        return false;
    if (program >= 0)
        fexecve(program, (char *[]){name, NULL}, environ);
    return fail_errno(error, "cannot start %s", path);
}

pid_t helpers_serve(int requests, const char *web_user)
{
    g_auto(Packet) packet = packet_receive(requests);
    if (!packet.message)
        return -1;
    bool is_web = message_kind(packet.message) == MESSAGE_START_WEB;
    if (packet.fd_count != 1 || !(is_web || message_kind(packet.message) == MESSAGE_CHECK_PASSWORD))
        return 0;
    pid_t pid = fork();
    if (pid != 0)
        return MAX(pid, 0);

    signals_reset();
    dup2(packet.fds[0], HELPER_FD);
    closefrom(HELPER_FD + 1);
    GError *error = NULL;
    exec_helper(is_web ? WEB_PROGRAM : PASSWORD_PROGRAM, is_web ? web_user : NULL, &error);
    message_send(HELPER_FD, message_create_error(error), NULL);
    _exit(1);
}

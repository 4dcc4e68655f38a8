/* fatia admin backup - the daemon passes an open copy of its store, and the caller saves it. */
#include "base/size.h"
#include "cmd/fatia/commands.h"
#include "os/fd.h"
#include "protocol/packet.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

static json_t *ask_for_copy(char *path, Packet *reply, GError **error)
{
    auto_fd daemon = client_connect(NULL, error);
    if (daemon < 0)
        return NULL;
    CommandRequest command = {.name = "admin backup", .args = (char *[]){path, NULL}};
    g_autoptr(Message) request = message_of(MESSAGE_COMMAND, command_request_fields, &command);
    message_send(daemon, request, NULL); /* a daemon that hangs up may have said why */
    *reply = packet_receive(daemon);
    if (reply->message && !message_check_reply(reply->message, error))
        return NULL;
    if (reply->message && reply->fd_count == 1)
        return message_json(reply->message, error);
    return fail_null(error, ERROR_UNREACHABLE,
                     "fatiad sent no copy; check that it is running, and try again");
}

static bool copy_file(int from, int to, off_t *size)
{
    for (ssize_t count; (count = sendfile(to, from, size, GIB)) != 0;)
        if (count < 0)
            return false;
    return fsync(to) == 0;
}

/* Writes the copy to `path`. An earlier file there stays until the whole new one is on disk. */
static bool save(int copy, const char *path, const char *folder, off_t *size, GError **error)
{
    g_autofree char *temporary = g_strconcat(path, ".part-XXXXXX", NULL);
    auto_fd file = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(error, "cannot create %s", path);
    if (!copy_file(copy, file, size) || rename(temporary, path) < 0) {
        fail_errno(error, "cannot write %s", path);
        unlink(temporary);
        return false;
    }
    auto_fd directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fsync(directory);
    return true;
}

bool command_backup(const Invocation *invocation, GError **error)
{
    g_autofree char *here = g_get_current_dir();
    const char *typed = invocation->command.args[0];
    g_autofree char *path =
        g_path_is_absolute(typed) ? g_strdup(typed) : g_build_filename(here, typed, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat old;
    if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return fail(error, ERROR_FAILED, "%s is not a plain file; name a plain file or a new one",
                    path);
    if (access(folder, W_OK | X_OK) < 0)
        return fail_errno(error, "cannot write in %s", folder);

    g_auto(Packet) reply = {0};
    g_autoptr(json_t) report = ask_for_copy(path, &reply, error);
    if (!report)
        return false;
    g_autofree char *real_folder = realpath(folder, NULL);
    g_autofree char *store_folder = g_path_get_dirname(json_text_at(report, "store"));
    if (g_strcmp0(real_folder, store_folder) == 0)
        return fail(error, ERROR_FAILED, "%s is the store's own folder; name a file elsewhere",
                    folder);
    off_t size = 0;
    if (!save(reply.fds[0], path, folder, &size, error))
        return false;

    JSON_SET(report, {"file", json_of_text(path)}, {"size_bytes", json_integer(size)});
    if (invocation->json)
        print_json(report);
    else
        print_text(
            "Wrote %s (%.1f MiB). It holds people's scripts and environments, so keep it private.",
            path, (double)size / MIB);
    return true;
}

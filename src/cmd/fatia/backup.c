/* fatia admin backup - the daemon lends a copy of its store, and the caller writes it out. */
#include "base/error.h"
#include "base/size.h"
#include "client/client.h"
#include "cmd/fatia/commands.h"
#include "os/fd.h"
#include "protocol/packet.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

static bool check_place(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    struct stat old;
    if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return fail(error, ERROR_FAILED, "%s is not a plain file; name one, or a new one", path);
    return access(folder, W_OK | X_OK) == 0 || fail_errno(error, "cannot write in %s", folder);
}

static bool check_apart(const char *path, const char *store, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *stores_folder = g_path_get_dirname(store);
    return g_strcmp0(real, stores_folder) != 0 ||
           fail(error, ERROR_FAILED, "%s is the store's own folder; name a file elsewhere", folder);
}

static json_t *ask_for_copy(char *path, Packet *reply, GError **error)
{
    auto_fd daemon = client_connect(error);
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
    fail(error, ERROR_UNREACHABLE, "fatiad sent no copy; see that it runs, and try again");
    return NULL;
}

static bool pour(int from, int to, off_t *size)
{
    for (ssize_t count; (count = sendfile(to, from, size, GIB)) != 0;)
        if (count < 0)
            return false;
    return fsync(to) == 0;
}

/* An earlier file of that name stays until the new one is whole, and on disk. */
static bool save(int copy, const char *path, off_t *size, GError **error)
{
    g_autofree char *draft = g_strconcat(path, ".part-XXXXXX", NULL);
    auto_fd file = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(error, "cannot create %s", path);
    if (!pour(copy, file, size) || rename(draft, path) < 0) {
        fail_errno(error, "cannot write %s", path);
        unlink(draft);
        return false;
    }
    g_autofree char *name = g_path_get_dirname(path);
    auto_fd folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fsync(folder);
    return true;
}

bool command_backup(const Invocation *invocation, GError **error)
{
    g_autofree char *here = g_get_current_dir();
    const char *typed = invocation->command.args[0];
    g_autofree char *path =
        g_path_is_absolute(typed) ? g_strdup(typed) : g_build_filename(here, typed, NULL);
    g_auto(Packet) reply = {0};
    g_autoptr(json_t) report = check_place(path, error) ? ask_for_copy(path, &reply, error) : NULL;
    off_t size = 0;
    if (!report || !check_apart(path, json_text_at(report, "store"), error) ||
        !save(reply.fds[0], path, &size, error))
        return false;

    json_object_set_new(report, "file", json_of_text(path));
    json_object_set_new(report, "size_bytes", json_integer(size));
    if (invocation->json)
        print_json(report);
    else
        output_print(
            "",
            "Wrote %s (%.1f MiB). It holds people's scripts and environments, so keep it private.",
            path, (double)size / MIB);
    return true;
}

#include "web/daemon_client.h"

#include "base/error.h"
#include "os/fd.h"
#include "protocol/socket.h"

#include <fcntl.h>
#include <poll.h>

enum { TIMEOUT_MILLISECONDS = 20000 };

static Message *wrap(const DaemonClient *client, const Message *request)
{
    TokenAuth auth = {(char *)client->token, client->is_for_metrics, message_kind(request)};
    Cursor body = message_body(request);
    return g_byte_array_append(message_of(MESSAGE_WITH_TOKEN, token_auth_fields, &auth), body.next,
                               body.left);
}

Message *ask(const DaemonClient *client, Message *request, GError **error)
{
    g_autoptr(Message) plain = request;
    g_autoptr(Message) wrapped = client->token ? wrap(client, plain) : NULL;
    auto_fd daemon = socket_connect(AT_FDCWD, client->service->setup.socket_path, SOCK_STREAM);
    if (daemon < 0)
        return fail_null(error, ERROR_UNREACHABLE, "fatiad does not answer; try again");
    message_send(daemon, wrapped ? wrapped : plain, NULL); /* one that hangs up may have said why */
    if (poll(&(struct pollfd){daemon, POLLIN}, 1, TIMEOUT_MILLISECONDS) == 0)
        return fail_null(error, ERROR_UNREACHABLE, "fatiad is slow to answer; try again");
    g_autoptr(Message) reply = message_receive(daemon, MAX_REPLY_BYTES, error);
    return reply && message_check_reply(reply, error) ? g_steal_pointer(&reply) : NULL;
}

json_t *ask_json(const DaemonClient *client, Message *request, GError **error)
{
    g_autoptr(Message) reply = ask(client, request, error);
    return reply ? message_json(reply, error) : NULL;
}

json_t *ask_command(const DaemonClient *client, const char *command, const char *argument,
                    GError **error)
{
    CommandRequest request = {(char *)command, (char *[]){(char *)argument, NULL}};
    return ask_json(client, message_of(MESSAGE_COMMAND, command_request_fields, &request), error);
}

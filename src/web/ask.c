#include "web/ask.h"

#include "base/error.h"
#include "base/fd.h"
#include "protocol/socket.h"

#include <fcntl.h>
#include <poll.h>

enum { PATIENCE_MILLISECONDS = 20000 };

static Message *wrap(const Asker *asker, const Message *request)
{
    Bearer bearer = {(char *)asker->token, asker->is_for_metrics, message_kind(request)};
    Unread body = message_body(request);
    return g_byte_array_append(message_of(MESSAGE_AS, bearer_fields, &bearer), body.next,
                               body.left);
}

Message *ask(const Asker *asker, Message *request, GError **error)
{
    g_autoptr(Message) plain = request;
    g_autoptr(Message) wrapped = asker->token ? wrap(asker, plain) : NULL;
    auto_fd daemon = socket_connect(AT_FDCWD, asker->service->setup.socket_path, SOCK_STREAM);
    if (daemon < 0) {
        fail(error, ERROR_UNREACHABLE, "fatiad does not answer; try again");
        return NULL;
    }
    message_send(daemon, wrapped ? wrapped : plain, NULL); /* one that hangs up may have said why */
    if (poll(&(struct pollfd){daemon, POLLIN}, 1, PATIENCE_MILLISECONDS) == 0) {
        fail(error, ERROR_UNREACHABLE, "fatiad is slow to answer; try again");
        return NULL;
    }
    g_autoptr(Message) reply = message_receive(daemon, LARGEST_REPLY, error);
    return reply && message_check_reply(reply, error) ? g_steal_pointer(&reply) : NULL;
}

json_t *ask_json(const Asker *asker, Message *request, GError **error)
{
    g_autoptr(Message) reply = ask(asker, request, error);
    return reply ? message_json(reply, error) : NULL;
}

json_t *ask_form(const Asker *asker, const char *command, const char *word, GError **error)
{
    Form form = {(char *)command, (char *[]){(char *)word, NULL}};
    return ask_json(asker, message_of(MESSAGE_FORM, form_fields, &form), error);
}

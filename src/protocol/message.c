#include "protocol/message.h"

#include "base/error.h"

#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    unsigned code;
    char *message;
} ErrorRecord;

static const Field error_fields[] = {FIELD(ErrorRecord, code), FIELD(ErrorRecord, message), {0}};

Message *message_create(MessageKind kind)
{
    MessageHeader header = {.version = PROTOCOL_VERSION, .kind = kind};
    return g_byte_array_append(g_byte_array_new(), (const uint8_t *)&header, sizeof header);
}

Message *message_of(MessageKind kind, const Field *fields, const void *record)
{
    Message *message = message_create(kind);
    record_write(message, fields, record);
    return message;
}

Message *message_create_error(const GError *error)
{
    ErrorRecord record = {error->domain == FATIA_ERROR ? error->code : ERROR_FAILED,
                          error->message};
    return message_of(MESSAGE_ERROR, error_fields, &record);
}

MessageKind message_kind(const Message *message)
{
    return ((const MessageHeader *)message->data)->kind;
}

Cursor message_body(const Message *message)
{
    return (Cursor){message->data + sizeof(MessageHeader), message->len - sizeof(MessageHeader)};
}

bool message_read(const Message *message, const Field *fields, void *record, GError **error)
{
    Cursor body = message_body(message);
    return record_read(&body, fields, record, error);
}

json_t *message_json(const Message *message, GError **error)
{
    Cursor body = message_body(message);
    json_error_t problem;
    json_t *value = json_loadb((const char *)body.next, body.left, 0, &problem);
    if (!value)
        fail(error, ERROR_FAILED, "fatiad's answer cannot be read: %s", problem.text);
    return value;
}

void message_seal(Message *message)
{
    ((MessageHeader *)message->data)->length = message->len - sizeof(MessageHeader);
}

bool message_check_header(const MessageHeader *header, size_t limit, GError **error)
{
    if (header->version != PROTOCOL_VERSION && header->kind >= MESSAGE_FIRST_VERSIONED)
        return fail(
            error, ERROR_FAILED,
            "this command and fatiad are different versions; restart fatiad after an upgrade");
    if (header->length > limit)
        return fail(error, ERROR_FAILED, "the message is over the limit of %zu MiB", limit >> 20);
    return true;
}

bool message_check_reply(const Message *message, GError **error)
{
    if (message_kind(message) != MESSAGE_ERROR)
        return true;
    ErrorRecord record = {0};
    if (message_read(message, error_fields, &record, error))
        fail(error, record.code < ERROR_CODE_COUNT ? record.code : ERROR_FAILED, "%s",
             record.message && *record.message ? record.message : "refused, with no reason given");
    record_clear(error_fields, &record);
    return false;
}

bool message_send(int fd, Message *message, GError **error)
{
    message_seal(message);
    for (size_t sent = 0; sent < message->len;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(send(fd, message->data + sent, message->len - sent, MSG_NOSIGNAL));
        if (count < 0)
            return fail(error, ERROR_UNREACHABLE, "the connection broke: %s", g_strerror(errno));
        sent += count;
    }
    return true;
}

static bool receive_more(int fd, Message *message, size_t size, GError **error)
{
    size_t received = message->len;
    g_byte_array_set_size(message, received + size);
    while (received < message->len) {
        ssize_t count =
            TEMP_FAILURE_RETRY(read(fd, message->data + received, message->len - received));
        if (count <= 0)
            return fail(error, ERROR_UNREACHABLE, "the connection closed before an answer came");
        received += count;
    }
    return true;
}

Message *message_receive(int fd, size_t limit, GError **error)
{
    g_autoptr(Message) message = g_byte_array_new();
    if (!receive_more(fd, message, sizeof(MessageHeader), error))
        return NULL;
    MessageHeader header = *(MessageHeader *)message->data;
    if (!message_check_header(&header, limit, error) ||
        !receive_more(fd, message, header.length, error))
        return NULL;
    return g_steal_pointer(&message);
}

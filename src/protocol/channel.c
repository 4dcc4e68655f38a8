#include "protocol/channel.h"

#include "base/foreach.h"
#include "protocol/packet.h"

#include <string.h>
#include <sys/socket.h>

enum { READ_SIZE = 64 << 10 };

struct Channel {
    uv_pipe_t pipe;
    GByteArray *inbox;
    ChannelHandler *handler;
    ChannelSizeCheck *check_size;
    void *context;
    bool is_size_checked; /* of the incomplete message at the head of the inbox */
};

static void on_alloc(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char shared[READ_SIZE]; /* on_read empties it before the next read */
    *buffer = uv_buf_init(shared, sizeof shared);
}

static bool check_header(Channel *channel, const MessageHeader *header, GError **error)
{
    return message_check_header(header, MAX_REQUEST_BYTES, error) &&
           (!channel->check_size || channel->check_size(channel->context, header->length, error));
}

/* Passes each complete message to the handler. Returns false if a header is refused. */
static bool deliver(Channel *channel)
{
    GByteArray *inbox = channel->inbox;
    MessageHeader header;
    while (inbox->len >= sizeof header && !uv_is_closing((uv_handle_t *)&channel->pipe)) {
        memcpy(&header, inbox->data, sizeof header);
        g_autoptr(GError) error = NULL;
        if (!channel->is_size_checked && !check_header(channel, &header, &error)) {
            channel_send(channel, message_create_error(error));
            return false;
        }
        guint size = sizeof header + header.length;
        channel->is_size_checked = inbox->len < size;
        if (inbox->len < size)
            break;
        channel->handler(channel->context, &(Message){inbox->data, size});
        g_byte_array_remove_range(inbox, 0, size);
        if (size > READ_SIZE && inbox->len == 0) /* release the memory of a large message */
            g_free(g_byte_array_steal(inbox, NULL));
    }
    return true;
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    Channel *channel = stream->data;
    if (count > 0)
        g_byte_array_append(channel->inbox, (const uint8_t *)buffer->base, count);
    if (count < 0 || !deliver(channel)) {
        uv_read_stop(stream);
        channel->handler(channel->context, NULL);
    }
}

Channel *channel_create(uv_loop_t *loop, int fd, ChannelHandler *handler, void *context)
{
    Channel *channel =
        NEW(Channel, .inbox = g_byte_array_new(), .handler = handler, .context = context);
    uv_pipe_init(loop, &channel->pipe, 0);
    channel->pipe.data = channel;
    uv_pipe_open(&channel->pipe, fd);
    uv_read_start((uv_stream_t *)&channel->pipe, on_alloc, on_read);
    return channel;
}

void channel_set_size_check(Channel *channel, ChannelSizeCheck *check_size)
{
    channel->check_size = check_size;
}

static void on_written(uv_write_t *write, int status)
{
    g_byte_array_unref(write->data);
    g_free(write);
}

void channel_send(Channel *channel, Message *message)
{
    message_seal(message);
    uv_write_t *write = g_new0(uv_write_t, 1);
    write->data = message;
    uv_buf_t buffer = uv_buf_init((char *)message->data, message->len);
    int status = uv_write(write, (uv_stream_t *)&channel->pipe, &buffer, 1, on_written);
    if (status < 0)
        on_written(write, status);
}

void channel_send_with_fd(Channel *channel, Message *message, int fd)
{
    int socket = -1;
    uv_fileno((uv_handle_t *)&channel->pipe, &socket);
    if (!packet_send(socket, message, &fd, 1))
        shutdown(socket, SHUT_RDWR);
}

static void on_closed(uv_handle_t *handle)
{
    Channel *channel = handle->data;
    g_byte_array_unref(channel->inbox);
    g_free(channel);
}

void channel_destroy(Channel *channel)
{
    uv_close((uv_handle_t *)&channel->pipe, on_closed);
}

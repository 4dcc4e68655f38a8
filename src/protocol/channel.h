/* channel.h - messages over a socket, without blocking an event loop. */
#pragma once

#include "protocol/message.h"

#include <uv.h>

typedef struct Channel Channel;

/* Receives each message, and then NULL when the other end closes or breaks the protocol. The
 * message is valid only during the call. The handler may destroy the channel. */
typedef void ChannelHandler(void *context, const Message *message);

/* Takes ownership of `fd`. */
Channel *channel_create(uv_loop_t *loop, int fd, ChannelHandler *handler, void *context);

/* Checks the size of a message before its body is stored. A failure is sent to the other end, and
 * counts as a breach of the protocol. */
typedef bool ChannelSizeCheck(void *context, size_t size, GError **error);
void channel_set_size_check(Channel *channel, ChannelSizeCheck *check_size);

/* Takes ownership of `message`. After a failure, the handler receives NULL. */
void channel_send(Channel *channel, Message *message);

/* Sends a copy of `fd` with the channel's first, short message. Takes ownership of `message`. */
void channel_send_with_fd(Channel *channel, Message *message, int fd);

/* Drops whatever is unsent. The handler is not called again. */
void channel_destroy(Channel *channel);

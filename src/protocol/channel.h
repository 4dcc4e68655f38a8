/* channel.h - messages over a socket, without blocking an event loop. */
#pragma once

#include "protocol/message.h"

#include <uv.h>

typedef struct Channel Channel;

/* Called with each message, and once with NULL when the other end goes or breaks the protocol.
 * The message is only lent. The handler may destroy the channel. */
typedef void ChannelHandler(void *context, const Message *message);

/* Takes over `fd`. */
Channel *channel_create(uv_loop_t *loop, int fd, ChannelHandler *handler, void *context);

/* Asked once the size of a message is known, before its body is kept. A refusal is sent to the
 * other end, and counts as a breach of the protocol. */
typedef bool ChannelSizeCheck(void *context, size_t size, GError **error);
void channel_set_size_check(Channel *channel, ChannelSizeCheck *check_size);

/* Takes over `message`. A failure shows as the other end going. */
void channel_send(Channel *channel, Message *message);

/* Likewise for a short message that is the first to be sent, with a copy of a descriptor. */
void channel_lend(Channel *channel, Message *message, int fd);

/* Drops whatever is unsent. The handler is not called again. */
void channel_destroy(Channel *channel);

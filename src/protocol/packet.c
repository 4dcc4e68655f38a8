#include "protocol/packet.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_PACKET_BYTES = 64 << 10 };

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(MAX_PACKET_FDS * sizeof(int))];
} Rights;

bool packet_send(int socket, Message *message, const int *fds, int fd_count)
{
    g_autoptr(Message) owned = message;
    message_seal(owned);
    size_t size = fd_count * sizeof(int);
    Rights rights = {.bytes = {0}};
    rights.header = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    if (fd_count)
        memcpy(CMSG_DATA(&rights.header), fds, size);
    struct msghdr packet = {.msg_iov = &(struct iovec){owned->data, owned->len},
                            .msg_iovlen = 1,
                            .msg_control = &rights,
                            .msg_controllen = fd_count ? CMSG_SPACE(size) : 0};
    return TEMP_FAILURE_RETRY(sendmsg(socket, &packet, MSG_NOSIGNAL)) >= 0;
}

Packet packet_receive(int socket)
{
    uint8_t bytes[MAX_PACKET_BYTES];
    Rights rights = {0};
    struct msghdr received = {.msg_iov = &(struct iovec){bytes, sizeof bytes},
                              .msg_iovlen = 1,
                              .msg_control = &rights,
                              .msg_controllen = CMSG_LEN(MAX_PACKET_FDS * sizeof(int))};
    ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &received, MSG_CMSG_CLOEXEC));
    Packet packet = {0};
    if (rights.header.cmsg_type == SCM_RIGHTS) {
        packet.fd_count = (int)((rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int));
        memcpy(packet.fds, CMSG_DATA(&rights.header), packet.fd_count * sizeof(int));
    }
    if (size >= (ssize_t)sizeof(MessageHeader) && !(received.msg_flags & MSG_TRUNC))
        packet.message = g_byte_array_append(g_byte_array_new(), bytes, size);
    return packet;
}

void packet_clear(Packet *packet)
{
    g_clear_pointer(&packet->message, g_byte_array_unref);
    while (packet->fd_count > 0)
        close(packet->fds[--packet->fd_count]);
}

/* packet.h - small messages over SOCK_SEQPACKET, with descriptors. Each arrives whole, so a
 * sender cannot make its reader wait for the rest. */
#pragma once

#include "protocol/message.h"

enum { MAX_PACKET_FDS = 3 };

typedef struct {
    Message *message;
    int fds[MAX_PACKET_FDS];
    int fd_count;
} Packet;

/* Takes ownership of `message`. The caller keeps `fds`. */
bool packet_send(int socket, Message *message, const int *fds, int fd_count);

/* The packet has no message if the other end has closed, or has sent something malformed. */
Packet packet_receive(int socket);

void packet_clear(Packet *packet);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packet, packet_clear)

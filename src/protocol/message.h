/* message.h - the frames that Fatia's processes exchange, and blocking I/O on them.
 *
 * A frame is a MessageHeader and a body of records (base/record.h) or of JSON. Who sent it is
 * never in it: that comes from the socket. */
#pragma once

#include "base/record.h"

/* Raise it when a record that crosses a socket changes. MESSAGE_STOP_JOB is exempt from the
 * check and must keep its value, since a monitor may be older than the daemon. */
#define PROTOCOL_VERSION 1

#define LARGEST_REQUEST (8U << 20) /* a script, its arguments and an environment */
#define LARGEST_REPLY (2U << 30)

typedef enum {
    MESSAGE_DONE,
    MESSAGE_ERROR,    /* ErrorRecord */
    MESSAGE_STOP_JOB, /* daemon to monitor */

    /* Daemon to launcher; see launch.h. */
    MESSAGE_START_JOB,  /* Launch, Payload -> JobResult */
    MESSAGE_FORGET_JOB, /* JobResult, for its id; no reply */

    /* Client to daemon; see requests.h. */
    MESSAGE_SUBMIT,  /* Job, Payload -> JobResult */
    MESSAGE_LIST,    /* JobFilter -> Site, then (Job, Standing) for each */
    MESSAGE_AWAIT,   /* like MESSAGE_LIST with one id, but answered once that job has ended */
    MESSAGE_CANCEL,  /* JobFilter -> a JobResult for each failure */
    MESSAGE_HOLD,    /* likewise */
    MESSAGE_RELEASE, /* likewise */
    MESSAGE_WHY,     /* JobFilter with one id -> JSON */
    MESSAGE_SHARE,   /* -> JSON */
    MESSAGE_STATUS,  /* -> JSON */
    MESSAGE_RELOAD,  /* -> JSON */
    MESSAGE_KIND_COUNT,
} MessageKind;

typedef struct {
    uint32_t length; /* of the body */
    uint16_t version;
    uint16_t kind;
} MessageHeader;

/* A whole frame, header included. Append records to fill its body. */
typedef GByteArray Message;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Message, g_byte_array_unref)

Message *message_create(MessageKind kind);
Message *message_create_error(const GError *error);
MessageKind message_kind(const Message *message);
Unread message_body(const Message *message);

/* Writes the body's length into the header, before sending. */
void message_seal(Message *message);

/* Fails on another version, or on a body over `limit` bytes. */
bool message_check_header(const MessageHeader *header, size_t limit, GError **error);

/* False, with the sender's error, if `message` is a MESSAGE_ERROR. */
bool message_check_reply(const Message *message, GError **error);

/* Both block, and fail with ERROR_UNREACHABLE when the other end has gone. */
bool message_send(int fd, Message *message, GError **error);
Message *message_receive(int fd, size_t limit, GError **error);

/* message.h - the frames that Fatia's processes exchange, and blocking I/O on them.
 *
 * A frame is a MessageHeader and a body of records (base/record.h) or of JSON. It never names its
 * sender, whose identity comes from the socket. */
#pragma once

#include "base/json.h"
#include "base/record.h"

/* Raise it when a record that crosses a socket changes. */
#define PROTOCOL_VERSION 6

#define MAX_REQUEST_BYTES (8U << 20) /* a script, its arguments and an environment */
#define MAX_REPLY_BYTES (2U << 30)

typedef enum {
    MESSAGE_DONE,
    MESSAGE_ERROR, /* ErrorRecord */

    /* A monitor may be older than the daemon or srun, so these are exempt from the version check.
     * Their values and records never change: add a kind instead. */
    MESSAGE_MONITOR_COMMAND, /* daemon to monitor: MonitorCommand */
    MESSAGE_STUCK,           /* monitor to daemon */
    MESSAGE_HELLO,           /* HELLO to STEP_ENDED: see steps.h */
    MESSAGE_ATTACH,
    MESSAGE_RELEASE,
    MESSAGE_STOPPING,
    MESSAGE_ASK_STEP,
    MESSAGE_STEP_WAITS,
    MESSAGE_STEP_GRANTED,
    MESSAGE_RUN_STEP,
    MESSAGE_STEP_ENDED,
    MESSAGE_NOTICE, /* daemon to monitor: Notice */
    MESSAGE_SAMPLE, /* monitor to daemon: Sample */
    MESSAGE_FIRST_VERSIONED = 32,

    /* Daemon to launcher; see launch.h. */
    MESSAGE_CONFINE = MESSAGE_FIRST_VERSIONED, /* Fence -> KernelFeatures, of this kind too */
    MESSAGE_START_JOB,                         /* Launch, Payload -> JobResult */
    MESSAGE_CLEAN_UP_JOB,   /* Launch -> JobResult; clears up after a monitor that has vanished */
    MESSAGE_REMOVE_SPOOL,   /* Launch, for its id and attempt; no reply */
    MESSAGE_START_WEB,      /* see web.h */
    MESSAGE_CHECK_PASSWORD, /* see web.h */
    MESSAGE_CHECK_USER,     /* daemon to fatia-password; see web.h */

    /* Client to daemon; see requests.h. */
    MESSAGE_SUBMIT,  /* JobSpec, Payload -> as for MESSAGE_LIST */
    MESSAGE_DRY_RUN, /* JobSpec -> JSON: its cost and start if it were submitted */
    MESSAGE_WHEN,    /* like DRY_RUN, with smaller requests that would start sooner */
    MESSAGE_LIST,    /* JobFilter -> ListHeader, then (Job, QueueStatus, StepCount, Steps) for each;
                        with steps, also its ResourceUse. See base/record_delta.h. */
    MESSAGE_AWAIT,   /* like MESSAGE_LIST with one id, once that job or array has ended */
    MESSAGE_AWAIT_START, /* like AWAIT, or once it runs; hanging up cancels the job */
    MESSAGE_CHANGE,      /* JobFilter, Change -> a JobResult for each failure */
    MESSAGE_SCRIPT,      /* JobFilter with one id -> Payload, with the script alone */
    MESSAGE_DRAIN,       /* Drain -> nothing */
    MESSAGE_IMPORT,      /* ImportedRuns -> JSON */
    MESSAGE_HISTORY,     /* HistoryCursor -> the next Jobs, or none */
    MESSAGE_COMMAND,     /* CommandRequest -> JSON, or see report.h; commands.def lists them */
    MESSAGE_LOG_IN,      /* Credentials -> JSON; see web.h */
    MESSAGE_WITH_TOKEN,  /* TokenAuth, and another request's body -> its reply */

    /* Between srun and its stepd; see cmd/slurm/step/stepd.h. */
    MESSAGE_TASK_COMMAND,
    MESSAGE_TASK_START,
    MESSAGE_TASK_SIGNAL,
    MESSAGE_TASK_ENDED,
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
Message *message_of(MessageKind kind, const Field *fields, const void *record);
Message *message_create_error(const GError *error);
MessageKind message_kind(const Message *message);
Cursor message_body(const Message *message);

/* Reads the first record of the body, as record_read does. */
bool message_read(const Message *message, const Field *fields, void *record, GError **error);

/* Parses a body of JSON; NULL if it is malformed. */
json_t *message_json(const Message *message, GError **error);

/* Writes the body's length into the header, before sending. */
void message_seal(Message *message);

/* Fails on another version, or on a body over `limit` bytes. */
bool message_check_header(const MessageHeader *header, size_t limit, GError **error);

/* Fails with the sender's error if `message` is a MESSAGE_ERROR. */
bool message_check_reply(const Message *message, GError **error);

/* Blocks until all is sent. Fails with ERROR_UNREACHABLE if the other end has closed. */
bool message_send(int fd, Message *message, GError **error);

/* Blocks until a message arrives. Fails with ERROR_UNREACHABLE if the other end has closed. */
Message *message_receive(int fd, size_t limit, GError **error);

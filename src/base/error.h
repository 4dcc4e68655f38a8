/* error.h - the kinds of failure that a caller tells apart. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#define FATIA_ERROR g_quark_from_static_string("fatia")

/* The code picks an exit status or a Slurm wording; the message is for people. */
typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_UNREACHABLE,
    ERROR_DENIED,
    ERROR_NO_SUCH_JOB,
    ERROR_JOB_ENDED,
    ERROR_JOB_STATE, /* it has started, or has not */
    /* Why a job cannot be accepted. */
    ERROR_ACCOUNT,
    ERROR_QOS,
    ERROR_QOS_TIME,
    ERROR_QOS_CPUS,
    ERROR_QOS_MEMORY,
    ERROR_QOS_GPUS,
    ERROR_PARTITION,
    ERROR_PARTITION_TIME,
    ERROR_NODE_COUNT,
    ERROR_NODE_NAME,
    ERROR_HARDWARE,
    ERROR_NICE,
    ERROR_ARRAY,
    ERROR_DEPENDENCY,
    ERROR_QUOTA,
    ERROR_RESERVATION,
    ERROR_RESERVATION_ACCESS,
    /* For the dashboard. */
    ERROR_NO_SUCH_THING,
    ERROR_LOGIN,
    ERROR_TOO_SOON,
    ERROR_CODE_COUNT,
} ErrorCode;

/* Sets `*error` and yields false, for `return fail(...)`. */
#define fail(error, code, ...)                                                                     \
    ({                                                                                             \
        g_set_error(error, FATIA_ERROR, code, __VA_ARGS__);                                        \
        false;                                                                                     \
    })

/* Likewise, with ": " and the text of errno after the message. */
#define fail_errno(error, format, ...)                                                             \
    fail(error, ERROR_FAILED, format ": %s", ##__VA_ARGS__, g_strerror(errno))

/* error.h - the kinds of failure that callers distinguish. */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#define FATIA_ERROR g_quark_from_static_string("fatia")

/* The code chooses the exit status and Slurm's wording. The error's message is for people. */
typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_UNREACHABLE,
    ERROR_DENIED,
    ERROR_NO_SUCH_JOB,
    ERROR_JOB_ENDED,
    ERROR_JOB_STATE, /* it has started, or has not */
    /* These say why a job cannot be accepted. */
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
    /* These are for the dashboard. */
    ERROR_NO_SUCH_THING,
    ERROR_LOGIN,
    ERROR_TOO_SOON,
    ERROR_CODE_COUNT,
} ErrorCode;

/* Sets `*error` and evaluates to false, so that a function can `return fail(...)`. */
#define fail(error, code, ...)                                                                     \
    ({                                                                                             \
        g_set_error(error, FATIA_ERROR, code, __VA_ARGS__);                                        \
        false;                                                                                     \
    })

/* Sets `*error` and evaluates to NULL, for a function that returns a pointer. */
#define fail_null(error, code, ...) (g_set_error(error, FATIA_ERROR, code, __VA_ARGS__), NULL)

/* Fails with ERROR_FAILED, and appends ": " and the text of errno to the message. */
#define fail_errno(error, format, ...)                                                             \
    fail(error, ERROR_FAILED, format ": %s", ##__VA_ARGS__, g_strerror(errno))

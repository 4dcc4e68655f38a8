/* send.h - one attempt to send one letter, through libcurl. It blocks, and shares nothing. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum {
    SEND_OK,
    SEND_UNREACHABLE, /* the server is the trouble, so no other would get through either */
    SEND_DEFERRED,    /* this one may be taken later */
    SEND_REFUSED,     /* and this one never */
} SendResult;

typedef struct {
    char *url, *body;
    char *sender, *address;   /* both NULL for a webhook */
    atomic_bool is_cancelled; /* another thread may set it, to end the attempt within a second */

    SendResult result;
    char *fault;
} SendAttempt;

void send_attempt_run(SendAttempt *attempt);
void send_attempt_destroy(SendAttempt *attempt);

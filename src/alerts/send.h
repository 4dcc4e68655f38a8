/* send.h - one attempt to send one alert, through libcurl. It blocks, and shares nothing. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum {
    SEND_OK,
    SEND_UNREACHABLE, /* the server is the trouble, so no other would get through either */
    SEND_DEFERRED,    /* this one may be taken later */
    SEND_REFUSED,     /* this one will never be taken */
} SendResult;

typedef struct {
    char *url, *body;
    char *sender, *address; /* both NULL for a webhook */

    SendResult result;
    char *fault;
} SendAttempt;

/* Sends the alert. It ends within a second once another thread sets `*is_cancelled`. */
void send_attempt_run(SendAttempt *attempt, const atomic_bool *is_cancelled);
void send_attempt_destroy(SendAttempt *attempt);

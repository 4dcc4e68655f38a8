/* alert.h - a message to people, and each copy of it that waits to be sent.
 *
 * The values of the enum here are stored: add to its end only. */
#pragma once

#include "base/json.h"
#include "base/record.h"

/* A digest is an alert that others of its series join, until it closes. */
typedef struct {
    int64_t id;
    Instant time;
    char *kind;
    char **recipients;
    char *job; /* its label; may be NULL */
    /* A JSON array with an object for this alert, and one for each of the first few that joined it.
     * Each has the key of its "wording" in text/alert_text.c, and that wording's named values. */
    char *items;

    char *series;
    int64_t array;     /* whose end closes it; or 0 */
    Instant closes_at; /* 0 unless it is a digest */
    int64_t count;

    bool is_cleared; /* in an inbox, by its owner */
} Alert;

typedef enum { ALERT_CHANNEL_MAIL, ALERT_CHANNEL_WEBHOOK, ALERT_CHANNEL_COUNT } AlertChannel;

typedef struct {
    int64_t key, alert;
    AlertChannel channel;
    char *address; /* for mail */
    Instant due;
} Delivery;

extern const Field alert_fields[], inbox_alert_fields[], delivery_fields[];

/* Returns `items`, parsed. */
json_t *alert_items(const Alert *alert);
void alert_add_item(Alert *alert, json_t *item);

RECORD_DEFINE_DESTROY(Alert, alert_destroy, alert_fields)
RECORD_DEFINE_DESTROY(Delivery, delivery_destroy, delivery_fields)

/* alert.h - something that people are told, and each copy of it that waits to be sent.
 *
 * The values of the enum here are stored: add to its end only. */
#pragma once

#include "base/duration.h"
#include "base/json.h"
#include "base/record.h"

/* A digest is an alert that others of its series join, until it closes. */
typedef struct {
    int64_t id;
    Instant time;
    char *kind;
    char **recipients;
    char *job;             /* its label; may be NULL */
    char *title, *message; /* in a digest, of the first */

    char *series;
    int64_t array;     /* whose end closes it; or 0 */
    Instant closes_at; /* 0 unless it is a digest */
    int64_t count;
    char *plural;  /* what follows the count in a digest's title */
    char **others; /* the titles of the first few that joined */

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

/* One printable line; and printable paragraphs, a line each. */
char *alert_title(const Alert *alert);
char *alert_message(const Alert *alert);

json_t *alert_to_json(const Alert *alert);

void alert_destroy(Alert *alert);
void delivery_destroy(Delivery *delivery);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Alert, alert_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Delivery, delivery_destroy)

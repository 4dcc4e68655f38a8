/* alerts.h - the part of the store that holds alerts, inboxes and the outbox. See store.h for its
 * writes. A read that fails here makes the next commit fail, unless it takes an error. */
#pragma once

#include "model/alert.h"
#include "store/store.h"

/* Returns when a cause was alerted, or 0 if it has not been. Setting a time of 0 forgets it. */
Instant store_alerted_at(Store *store, const char *cause);
void store_set_alerted(Store *store, const char *cause, Instant time);

/* Gives the alert its id, and puts it in each recipient's inbox. */
void store_add_alert(Store *store, Alert *alert);

/* Stores a digest that has grown. It shows again in an inbox that was cleared. */
void store_update_alert(Store *store, const Alert *alert);

/* Each returns NULL if there is none. */
Alert *store_find_alert(Store *store, int64_t id);
Alert *store_open_digest(Store *store, const char *series, Instant now);

int64_t store_count_alerts(Store *store, const char *series, Instant since, bool digests_only);

/* Makes an array's open digests due. */
void store_close_digests(Store *store, int64_t array, Instant now);

/* Returns a user's latest Alerts, the newest first. */
GPtrArray *store_inbox(Store *store, const char *user, bool with_cleared, int64_t limit,
                       GError **error);
int64_t store_count_uncleared(Store *store, const char *user);
void store_clear_inbox(Store *store, const char *user);

/* Adds a delivery that has no key, or replaces the one with its key. */
void store_set_delivery(Store *store, const Delivery *delivery);
void store_drop_delivery(Store *store, const Delivery *delivery);

/* Returns the delivery that is due first, or NULL if there is none. */
Delivery *store_next_delivery(Store *store, AlertChannel channel);
int64_t store_count_deliveries(Store *store, AlertChannel channel);

/* Returns a number that changes when there may be something new to send. */
int64_t store_outbox_revision(const Store *store);

/* Forgets some of the alerts and causes that are over a year old. */
void store_purge_alerts(Store *store, Instant now);

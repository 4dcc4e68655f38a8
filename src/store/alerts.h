/* alerts.h - the part of the store that holds alerts, inboxes and the outbox. See store.h for its
 * writes. A read that fails here makes the next commit fail, unless it takes an error. */
#pragma once

#include "model/alert.h"
#include "store/store.h"

/* When people were told of a cause; 0 if they have not been. A time of 0 forgets it. */
Instant store_alerted_at(Store *store, const char *cause);
void store_set_alerted(Store *store, const char *cause, Instant time);

/* Gives it its id, and puts it in each recipient's inbox. */
void store_add_alert(Store *store, Alert *alert);

/* For a digest that has grown. It shows again in an inbox that was cleared. */
void store_update_alert(Store *store, const Alert *alert);

/* Each is NULL if there is none. */
Alert *store_find_alert(Store *store, int64_t id);
Alert *store_open_digest(Store *store, const char *series, Instant now);

int64_t store_count_alerts(Store *store, const char *series, Instant since, bool digests_only);

/* Makes an array's open digests due. */
void store_close_digests(Store *store, int64_t array, Instant now);

/* A user's latest Alerts, the newest first. */
GPtrArray *store_inbox(Store *store, const char *user, bool with_cleared, int64_t most,
                       GError **error);
int64_t store_count_uncleared(Store *store, const char *user);
void store_clear_inbox(Store *store, const char *user);

/* One without a key is new. */
void store_set_delivery(Store *store, const Delivery *delivery);
void store_drop_delivery(Store *store, const Delivery *delivery);

/* The one that is due first; NULL if there is none. */
Delivery *store_next_delivery(Store *store, AlertChannel channel);
int64_t store_count_deliveries(Store *store, AlertChannel channel);

/* It differs once there may be something new to send. */
int64_t store_outbox_revision(const Store *store);

/* Forgets some of the alerts and causes that are over a year old. */
void store_purge_alerts(Store *store, Instant now);

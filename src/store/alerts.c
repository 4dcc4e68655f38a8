#include "store/alerts.h"

#include "store/rows.h"
#include "store/sql.h"

#define ALERTS_KEPT_FOR (366 * DAY)

Instant store_alerted_at(Store *store, const char *cause)
{
    sql_with_text(store, ALERTED_AT, cause, 0);
    return sql_read_number(store, ALERTED_AT);
}

void store_set_alerted(Store *store, const char *cause, Instant time)
{
    sql_write(store, sql_with_text(store, time ? SET_ALERTED : DROP_ALERTED, cause, time));
}

void store_update_alert(Store *store, const Alert *alert)
{
    sql_write_record(store, SET_ALERT, 1, alert);
    for (char **name = alert->recipients; name && *name; name++)
        sql_write(store, sql_with_text(store, SET_INBOX, *name, alert->id));
}

void store_add_alert(Store *store, Alert *alert)
{
    alert->id = sql_read_number(store, NEXT_ALERT_ID);
    store_update_alert(store, alert);
}

Alert *store_find_alert(Store *store, int64_t id)
{
    sql_with_number(store, FIND_ALERT, id);
    return sql_read_first(store, FIND_ALERT, sizeof(Alert));
}

Alert *store_open_digest(Store *store, const char *series, Instant now)
{
    sql_with_text(store, LAST_OF_SERIES, series, 0);
    Alert *last = sql_read_first(store, LAST_OF_SERIES, sizeof(Alert));
    if (last && last->closes_at <= now)
        g_clear_pointer(&last, alert_destroy);
    return last;
}

int64_t store_count_alerts(Store *store, const char *series, Instant since, bool digests_only)
{
    sqlite3_bind_int(sql_with_text(store, COUNT_ALERTS, series, since), 3, digests_only);
    return sql_read_number(store, COUNT_ALERTS);
}

void store_close_digests(Store *store, int64_t array, Instant now)
{
    sql_write(store, sql_with_numbers(store, HURRY_DIGESTS, array, now));
    sql_write(store, sql_with_numbers(store, CLOSE_DIGESTS, array, now));
    store->outbox_revision++;
}

GPtrArray *store_inbox(Store *store, const char *user, bool with_cleared, int64_t most,
                       GError **error)
{
    sqlite3_bind_int64(sql_with_text(store, INBOX, user, with_cleared), 3, most);
    return sql_read_all(store, INBOX, sizeof(Alert), (GDestroyNotify)alert_destroy, error);
}

int64_t store_count_uncleared(Store *store, const char *user)
{
    sql_with_text(store, COUNT_UNCLEARED, user, 0);
    return sql_read_number(store, COUNT_UNCLEARED);
}

void store_clear_inbox(Store *store, const char *user)
{
    sql_write(store, sql_with_text(store, CLEAR_INBOX, user, 0));
}

void store_set_delivery(Store *store, const Delivery *delivery)
{
    sqlite3_stmt *insert = store->prepared[SET_DELIVERY];
    row_bind(insert, 1, delivery_fields, delivery);
    if (!delivery->key)
        sqlite3_bind_null(insert, 1);
    sql_write(store, insert);
    store->outbox_revision++;
}

void store_drop_delivery(Store *store, const Delivery *delivery)
{
    sql_write(store, sql_with_number(store, DROP_DELIVERY, delivery->key));
}

Delivery *store_next_delivery(Store *store, AlertChannel channel)
{
    sql_with_number(store, NEXT_DELIVERY, channel);
    return sql_read_first(store, NEXT_DELIVERY, sizeof(Delivery));
}

int64_t store_count_deliveries(Store *store, AlertChannel channel)
{
    sql_with_number(store, COUNT_DELIVERIES, channel);
    return sql_read_number(store, COUNT_DELIVERIES);
}

int64_t store_outbox_revision(const Store *store)
{
    return store->outbox_revision;
}

void store_purge_alerts(Store *store, Instant now)
{
    sql_write(store, sql_with_number(store, PURGE_ALERTS, now - ALERTS_KEPT_FOR));
    sql_write(store, sql_with_number(store, PURGE_ALERTED, now - ALERTS_KEPT_FOR));
}

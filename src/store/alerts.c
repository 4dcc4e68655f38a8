#include "store/alerts.h"

#include "store/sql.h"

#define ALERTS_KEPT_FOR (366 * DAY)

Instant store_alerted_at(Store *store, const char *cause)
{
    QUERY find = {"SELECT time FROM told WHERE cause = ?"};
    return sql_read_number(BIND(store, &find, TEXT(cause)));
}

void store_set_alerted(Store *store, const char *cause, Instant time)
{
    QUERY set = {"REPLACE INTO told VALUES (?, ?)"};
    QUERY drop = {"DELETE FROM told WHERE cause = ?"};
    sql_write(BIND(store, time ? &set : &drop, TEXT(cause), NUMBER(time)));
}

void store_update_alert(Store *store, const Alert *alert)
{
    QUERY set = {"REPLACE INTO alerts" VALUES, alert_fields};
    QUERY show = {"REPLACE INTO inbox VALUES (?, ?, 0)"};
    sql_write(BIND(store, &set, RECORD(alert)));
    for (char **name = alert->recipients; name && *name; name++)
        sql_write(BIND(store, &show, TEXT(*name), NUMBER(alert->id)));
}

void store_add_alert(Store *store, Alert *alert)
{
    QUERY last_id = {"SELECT max(id) FROM alerts"};
    alert->id = sql_read_number(BIND(store, &last_id)) + 1;
    store_update_alert(store, alert);
}

Alert *store_find_alert(Store *store, int64_t id)
{
    QUERY find = {"SELECT COLUMNS FROM alerts WHERE id = ?", alert_fields};
    return sql_read_first(BIND(store, &find, NUMBER(id)), sizeof(Alert));
}

Alert *store_open_digest(Store *store, const char *series, Instant now)
{
    QUERY find = {"SELECT COLUMNS FROM alerts WHERE series = ? ORDER BY time DESC, id DESC LIMIT 1",
                  alert_fields};
    g_autoptr(Alert) last = sql_read_first(BIND(store, &find, TEXT(series)), sizeof(Alert));
    return last && last->closes_at > now ? g_steal_pointer(&last) : NULL;
}

int64_t store_count_alerts(Store *store, const char *series, Instant since, bool digests_only)
{
    QUERY count = {"SELECT count(*) FROM alerts"
                   " WHERE series = ? AND time >= ? AND (closes_at > 0 OR NOT ?)"};
    return sql_read_number(BIND(store, &count, TEXT(series), NUMBER(since), NUMBER(digests_only)));
}

#define OPEN_DIGESTS "array > 0 AND array = ?1 AND closes_at > ?2"

void store_close_digests(Store *store, int64_t array, Instant now)
{
    QUERY make_due = {"UPDATE outbox SET due = ?2"
                      " WHERE alert IN (SELECT id FROM alerts WHERE " OPEN_DIGESTS ")"};
    QUERY close_now = {"UPDATE alerts SET closes_at = ?2 WHERE " OPEN_DIGESTS};
    sql_write(BIND(store, &make_due, NUMBER(array), NUMBER(now)));
    sql_write(BIND(store, &close_now, NUMBER(array), NUMBER(now)));
    store->outbox_revision++;
}

GPtrArray *store_inbox(Store *store, const char *user, bool with_cleared, int64_t limit,
                       GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM inbox JOIN alerts ON id = alert"
                  " WHERE user = ? AND is_cleared <= ? ORDER BY alert DESC LIMIT ?",
                  inbox_alert_fields};
    return sql_read_all(BIND(store, &list, TEXT(user), NUMBER(with_cleared), NUMBER(limit)),
                        sizeof(Alert), (GDestroyNotify)alert_destroy, error);
}

int64_t store_count_uncleared(Store *store, const char *user)
{
    QUERY count = {"SELECT count(*) FROM inbox WHERE user = ? AND NOT is_cleared"};
    return sql_read_number(BIND(store, &count, TEXT(user)));
}

void store_clear_inbox(Store *store, const char *user)
{
    QUERY clear = {"UPDATE inbox SET is_cleared = 1 WHERE user = ? AND NOT is_cleared"};
    sql_write(BIND(store, &clear, TEXT(user)));
}

void store_set_delivery(Store *store, const Delivery *delivery)
{
    QUERY set = {"REPLACE INTO outbox" VALUES, delivery_fields};
    Statement statement = BIND(store, &set, RECORD(delivery));
    if (!delivery->key)
        sqlite3_bind_null(statement.handle, 1);
    sql_write(statement);
    store->outbox_revision++;
}

void store_drop_delivery(Store *store, const Delivery *delivery)
{
    QUERY drop = {"DELETE FROM outbox WHERE key = ?"};
    sql_write(BIND(store, &drop, NUMBER(delivery->key)));
}

Delivery *store_next_delivery(Store *store, AlertChannel channel)
{
    QUERY find = {"SELECT COLUMNS FROM outbox WHERE outlet = ? ORDER BY due, key LIMIT 1",
                  delivery_fields};
    return sql_read_first(BIND(store, &find, NUMBER(channel)), sizeof(Delivery));
}

int64_t store_count_deliveries(Store *store, AlertChannel channel)
{
    QUERY count = {"SELECT count(*) FROM outbox WHERE outlet = ?"};
    return sql_read_number(BIND(store, &count, NUMBER(channel)));
}

int64_t store_outbox_revision(const Store *store)
{
    return store->outbox_revision;
}

void store_purge_alerts(Store *store, Instant now)
{
    /* The last alert stays, so that no id is given twice. */
    QUERY alerts = {"DELETE FROM alerts WHERE time < ? AND"
                    " id < min((SELECT max(id) FROM alerts), 1000 + (SELECT min(id) FROM alerts))"};
    QUERY causes = {"DELETE FROM told WHERE time < ?"};
    sql_write(BIND(store, &alerts, NUMBER(now - ALERTS_KEPT_FOR)));
    sql_write(BIND(store, &causes, NUMBER(now - ALERTS_KEPT_FOR)));
}

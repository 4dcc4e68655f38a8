/* usage.c - what users and accounts have used, for fair share and for quotas. */
#include "store/mirror.h"
#include "store/sql.h"

/* This is when a run stopped being charged. ?2 is the value for one that still runs. */
#define RUN_END "coalesce(nullif(stuck_since, 0), nullif(end_time, 0), ?2)"

/* This is a column and a FROM clause, for the GPU-hours that ended runs have taken from quotas. */
#define QUOTA_HOURS                                                                                \
    "sum(quota_rate * min(" RUN_END " - start_time, quota_time)) / 36e8"                           \
    " FROM runs WHERE quota_rate > 0 AND +end_time > 0"

static const Field usage_fields[] = {
    NAMED_FIELD(StoredUsage, account, "account"),
    NAMED_FIELD(StoredUsage, user, "user"),
    NAMED_FIELD(StoredUsage, usage.amount, "amount"),
    NAMED_FIELD(StoredUsage, usage.as_of, "as_of"),
    NAMED_FIELD(StoredUsage, promise.start, "promise_start"),
    NAMED_FIELD(StoredUsage, promise.site_time, "promise_site_time"),
    {0},
};
RECORD_DEFINE_DESTROY(StoredUsage, stored_usage_destroy, usage_fields)

static const Field balance_fields[] = {
    NAMED_FIELD(Balance, account, "account"),
    NAMED_FIELD(Balance, user, "user"),
    NAMED_FIELD(Balance, amount.amount, "amount"),
    NAMED_FIELD(Balance, amount.as_of, "as_of"),
    {0},
};
RECORD_DEFINE_DESTROY(Balance, balance_destroy, balance_fields)

void store_set_usage(Store *store, const StoredUsage *usage)
{
    QUERY set = {"REPLACE INTO usage" VALUES, usage_fields, AFFECTS_SCHEDULER};
    sql_write(BIND(store, &set, RECORD(usage)));
}

GPtrArray *store_usage(Store *store, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM usage", usage_fields};
    return sql_read_all(BIND(store, &list), sizeof(StoredUsage),
                        (GDestroyNotify)stored_usage_destroy, error);
}

void store_set_balance(Store *store, const Balance *balance)
{
    QUERY set = {"REPLACE INTO balances" VALUES, balance_fields};
    sql_write(BIND(store, &set, RECORD(balance)));
}

GPtrArray *store_balances(Store *store, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM balances", balance_fields};
    return sql_read_all(BIND(store, &list), sizeof(Balance), (GDestroyNotify)balance_destroy,
                        error);
}

GPtrArray *store_quota_use(Store *store, GError **error)
{
    QUERY list = {"SELECT user, " QUOTA_HOURS " GROUP BY user", user_hours_fields};
    return sql_read_all(BIND(store, &list), sizeof(UserHours), (GDestroyNotify)user_hours_destroy,
                        error);
}

GHashTable *store_use_in_period(Store *store, Period period, GError **error)
{
    QUERY list = {"SELECT account, billing * usage_factor *"
                  " max(min(" RUN_END ", ?2) - max(start_time, ?1), 0) / 36e8 FROM runs"
                  " WHERE +start_time BETWEEN 1 AND ?2 AND (+end_time = 0 OR +end_time > ?1)"};
    g_autoptr(GHashTable) use = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Statement rows = BIND(store, &list, NUMBER(period.from), NUMBER(period.until));
    while (sql_next(rows)) { /* GROUP BY would sort a year of runs */
        const char *account = (const char *)sqlite3_column_text(rows.handle, 0);
        double *sum = g_hash_table_lookup(use, account);
        if (!sum)
            g_hash_table_insert(use, g_strdup(account), sum = g_new0(double, 1));
        *sum += sqlite3_column_double(rows.handle, 1);
    }
    return sql_finish(rows, error) ? g_steal_pointer(&use) : NULL;
}

void store_drop_usage(Store *store)
{
    QUERY usage = {"DELETE FROM usage"};
    QUERY balances = {"DELETE FROM balances"};
    sql_write(BIND(store, &usage));
    sql_write(BIND(store, &balances));
}

Decisions *store_decisions_for_slurm(Store *store, GError **error)
{
    QUERY used = {"SELECT user, -" QUOTA_HOURS " AND (source != 'local' OR NOT EXISTS"
                  " (SELECT 1 FROM notes WHERE subject = '" NOTE_IS_MIRROR "')) GROUP BY user",
                  user_hours_fields};
    g_autoptr(Decisions) all = store_decisions(store, error);
    if (!all || !sql_read_into(BIND(store, &used), sizeof(UserHours), all->top_ups, error))
        return NULL;
    return g_steal_pointer(&all);
}

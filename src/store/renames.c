#include "store/renames.h"

#include "base/foreach.h"
#include "store/sql.h"

/* In the lists of queries, ?1 is the old name, ?2 the new one, and ?3 and ?4 are numbers. */
#define RENAME(table, column) "UPDATE " table " SET " column " = ?2 WHERE " column " = ?1"

#define RENAME_RECENT(column) RENAME("runs", column) " AND (end_time = 0 OR end_time >= ?3)"
#define RENAME_ENDED(column) RENAME("runs", column) " AND key >= ?3 AND key < ?4 AND +end_time > 0"

#define SAME_APPROVAL "other.year = line.year AND other.approved_at = line.approved_at"
#define SIBLINGS SAME_APPROVAL " AND other.parent IS line.parent"
#define SUM(column) column " = line." column " + other." column
#define WANTED(line) "iif(" line ".adjusted < 0, " line ".blend, " line ".adjusted)"
#define LAST_DAY(grant) "iif(" grant ".until > 0, " grant ".until, 1e9)"

// clang-format off
QUERY account_decisions[] = {
    /* Merged siblings get the sum of their yearly shares. Shares under different parents cannot be
     * added, so there the new name keeps its own. */
    {RENAME("allotments", "parent") " AND account != ?2"},
    {"UPDATE allotments AS line SET " SUM("shares") ", " SUM("blend") ", " SUM("[current]") ", "
        SUM("amount_staff") ", " SUM("amount_past_usage") ", " SUM("amount_funded_hardware") ", "
        SUM("fraction_staff") ", " SUM("fraction_past_usage") ", " SUM("fraction_funded_hardware") ","
        " adjusted = iif(max(line.adjusted, other.adjusted) < 0, -1, " WANTED("line") " + " WANTED("other") ")"
        " FROM allotments AS other WHERE line.account = ?2 AND other.account = ?1 AND " SIBLINGS},
    {"DELETE FROM allotments AS line WHERE account = ?1 AND EXISTS"
        " (SELECT 1 FROM allotments AS other WHERE other.account = ?2 AND " SIBLINGS ")"},
    {RENAME("allotments AS line", "account") " AND NOT EXISTS"
        " (SELECT 1 FROM allotments AS other WHERE other.account = ?2 AND " SAME_APPROVAL ")"},

    {"UPDATE OR IGNORE terms SET subject = 'account ' || ?2 WHERE subject = 'account ' || ?1"},
    {"UPDATE OR IGNORE told SET cause = 'account ' || ?2 || substr(cause, length('account ' || ?1) + 1)"
        " WHERE cause GLOB 'account ' || ?1 || ' *'"},
    {0},
};

QUERY qos_decisions[] = {
    /* After a merge a user keeps the longer of two grants, so that one revocation ends their right. */
    {RENAME("grants", "qos")},
    {"UPDATE grants AS line SET decided = ?3 WHERE qos = ?2 AND decided <= ?4 AND EXISTS"
        " (SELECT 1 FROM grants AS other WHERE (other.user, other.qos, other.decided) = (line.user, ?2, line.decided)"
        " AND (" LAST_DAY("other") ", other.id) > (" LAST_DAY("line") ", line.id))"},
    {0},
};

QUERY recent_jobs[][3] = {
    [NAME_ACCOUNT] = {{RENAME_RECENT("account")}},
    [NAME_QOS] = {{RENAME_RECENT("qos")}},
    [NAME_PARTITION] = {{RENAME_RECENT("partition")}},
    [NAME_NODE] = {{RENAME_RECENT("node_list")}, {RENAME_RECENT("shape_only_node")}},
};

QUERY history[][3] = {
    [NAME_ACCOUNT] = {{RENAME_ENDED("account")},
                      {RENAME("share_marks", "account") " AND rowid >= ?3 AND rowid < ?4"}},
    [NAME_QOS] = {{RENAME_ENDED("qos")}},
    [NAME_PARTITION] = {{RENAME_ENDED("partition")}},
    [NAME_NODE] = {{RENAME_ENDED("node_list")}},
};
// clang-format on

/* Runs the queries of a list, up to the first that is empty. */
static void apply(Store *store, const Query *list, const Rename *rename, int64_t third,
                  int64_t fourth)
{
    for (const Query *query = list; query->sql; query++)
        sql_write(BIND(store, query, TEXT(rename->old_name), TEXT(rename->new_name), NUMBER(third),
                       NUMBER(fourth)));
}

void store_rename_decisions(Store *store, const Rename *rename)
{
    QUERY drop_parts = {"DELETE FROM pieces WHERE reservation = ?"};
    if (rename->kind == NAME_ACCOUNT)
        apply(store, account_decisions, rename, 0, 0);
    else if (rename->kind == NAME_QOS)
        apply(store, qos_decisions, rename, GRANT_REPLACED, GRANT_GRANTED);
    g_autoptr(Decisions) decisions = store_decisions(store, sql_commit_error(store));
    if (!decisions)
        return;
    FOR_EACH(Reservation, reservation, decisions->reservations) {
        if (!reservation_rename(reservation, rename))
            continue;
        sql_write(BIND(store, &drop_parts, NUMBER(reservation->id)));
        FOR_EACH(ReservedPart, part, reservation->parts)
            part->reservation = 0; /* so that it is stored as a new one */
        store_set_reservation(store, reservation);
    }
}

static void rename_usage(Store *store, const Rename *rename, Duration half_life)
{
    g_autoptr(GPtrArray) charges = store_usage(store, sql_commit_error(store));
    if (!charges)
        return;
    g_autoptr(GHashTable) under_new_name = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(StoredUsage, charge, charges)
        if (g_str_equal(charge->account, rename->new_name))
            g_hash_table_insert(under_new_name, charge->user, charge);
    FOR_EACH(const StoredUsage, charge, charges) {
        if (!g_str_equal(charge->account, rename->old_name))
            continue;
        const StoredUsage *other = g_hash_table_lookup(under_new_name, charge->user);
        StoredUsage renamed = *charge;
        renamed.account = (char *)rename->new_name;
        if (other)
            renamed.usage = usage_add(charge->usage, other->usage, half_life);
        if (other && other->promise.start > charge->promise.start)
            renamed.promise = other->promise;
        store_set_usage(store, &renamed);
    }
    QUERY updates[] = {
        /* Balances fade so slowly that a merge may simply add them. */
        {"INSERT INTO balances SELECT ?2, user, amount, as_of FROM balances WHERE account = ?1"
         " ON CONFLICT (account, user) DO UPDATE SET amount = amount + excluded.amount"},
        {"DELETE FROM balances WHERE account = ?1"},
        {"DELETE FROM usage WHERE account = ?1"},
        {0},
    };
    apply(store, updates, rename, 0, 0);
}

/* A partition that was closed before it is merged must not close the one that takes its jobs. */
static void rename_drain(Store *store, const Rename *rename)
{
    QUERY move = {"UPDATE OR IGNORE pauses SET name = ?3 WHERE name = ?1 AND is_partition = ?2"};
    QUERY drop = {"DELETE FROM pauses WHERE name = ? AND is_partition = ?"};
    Parameter is_partition = NUMBER(rename->kind == NAME_PARTITION);
    if (!rename->is_merge)
        sql_write(BIND(store, &move, TEXT(rename->old_name), is_partition, TEXT(rename->new_name)));
    sql_write(BIND(store, &drop, TEXT(rename->old_name), is_partition));
}

void store_rename_current(Store *store, const Rename *rename, const Policy *policy, Instant now)
{
    apply(store, recent_jobs[rename->kind], rename, now - RECENTLY_ENDED, 0);
    if (rename->kind == NAME_ACCOUNT)
        rename_usage(store, rename, policy->fairshare.half_life);
    else if (rename->kind != NAME_QOS)
        rename_drain(store, rename);
    store->revision++;
}

void store_rename_history(Store *store, const Rename *rename, int64_t from, int64_t until)
{
    apply(store, history[rename->kind], rename, from, until);
}

#define BATCH_START(table)                                                                         \
    "ifnull((SELECT rowid FROM " table " WHERE rowid < ?1 ORDER BY rowid DESC"                     \
    " LIMIT 1 OFFSET ?2), 0)"

int64_t store_history_batch_start(Store *store, int64_t until, int64_t count)
{
    QUERY start = {"SELECT max(" BATCH_START("runs") ", " BATCH_START("share_marks") ")"};
    return sql_read_number(BIND(store, &start, NUMBER(until), NUMBER(count)));
}

char *store_last_node(Store *store)
{
    QUERY last = {"SELECT node_list FROM runs WHERE +source = 'local' AND node_list IS NOT NULL"
                  " ORDER BY key DESC LIMIT 1"};
    return sql_read_text(BIND(store, &last));
}

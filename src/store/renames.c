#include "store/renames.h"

#include "base/error.h"
#include "base/foreach.h"
#include "store/sql.h"

/* In every statement here, ?1 is the old name, ?2 the new one, and ?3 and ?4 are numbers. */
#define RENAME(table, column) "UPDATE " table " SET " column " = ?2 WHERE " column " = ?1"

#define RENAME_RECENT(column) RENAME("runs", column) " AND (end_time = 0 OR end_time >= ?3)"
#define RENAME_ENDED(column) RENAME("runs", column) " AND key >= ?3 AND key < ?4 AND +end_time > 0"

#define SAME_APPROVAL "other.year = line.year AND other.approved_at = line.approved_at"
#define SIBLINGS SAME_APPROVAL " AND other.parent IS line.parent"
#define SUM(column) column " = line." column " + other." column
#define WANTED(line) "iif(" line ".adjusted < 0, " line ".blend, " line ".adjusted)"
#define LAST_DAY(grant) "iif(" grant ".until > 0, " grant ".until, 1e9)"

typedef struct {
    NameKind kind;
    const char *sql;
} Update;

// clang-format off
static const Update decision_updates[] = {
    /* Merged siblings get the sum of their yearly shares. Shares under different parents cannot be
     * added, so there the new name keeps its own. */
    {NAME_ACCOUNT, RENAME("allotments", "parent") " AND account != ?2"},
    {NAME_ACCOUNT, "UPDATE allotments AS line SET " SUM("shares") ", " SUM("blend") ", " SUM("[current]") ", "
        SUM("amount_staff") ", " SUM("amount_past_usage") ", " SUM("amount_funded_hardware") ", "
        SUM("fraction_staff") ", " SUM("fraction_past_usage") ", " SUM("fraction_funded_hardware") ","
        " adjusted = iif(max(line.adjusted, other.adjusted) < 0, -1, " WANTED("line") " + " WANTED("other") ")"
        " FROM allotments AS other WHERE line.account = ?2 AND other.account = ?1 AND " SIBLINGS},
    {NAME_ACCOUNT, "DELETE FROM allotments AS line WHERE account = ?1 AND EXISTS"
        " (SELECT 1 FROM allotments AS other WHERE other.account = ?2 AND " SIBLINGS ")"},
    {NAME_ACCOUNT, RENAME("allotments AS line", "account") " AND NOT EXISTS"
        " (SELECT 1 FROM allotments AS other WHERE other.account = ?2 AND " SAME_APPROVAL ")"},

    {NAME_ACCOUNT, "UPDATE OR IGNORE terms SET subject = 'account ' || ?2 WHERE subject = 'account ' || ?1"},
    {NAME_ACCOUNT, "UPDATE OR IGNORE told SET cause = 'account ' || ?2 || substr(cause, length('account ' || ?1) + 1)"
        " WHERE cause GLOB 'account ' || ?1 || ' *'"},

    /* After a merge a user keeps the longer of two grants, so that one revocation ends their right. */
    {NAME_QOS, RENAME("grants", "qos")},
    {NAME_QOS, "UPDATE grants AS line SET decided = ?3 WHERE qos = ?2 AND decided <= ?4 AND EXISTS"
        " (SELECT 1 FROM grants AS other WHERE (other.user, other.qos, other.decided) = (line.user, ?2, line.decided)"
        " AND (" LAST_DAY("other") ", other.id) > (" LAST_DAY("line") ", line.id))"},
    {0},
};

static const Update job_updates[] = {
    {NAME_ACCOUNT, RENAME_RECENT("account")},
    {NAME_QOS, RENAME_RECENT("qos")},
    {NAME_PARTITION, RENAME_RECENT("partition")},
    {NAME_NODE, RENAME_RECENT("node_list")},
    {NAME_NODE, RENAME_RECENT("shape_only_node")},
    {0},
};

static const Update history_updates[] = {
    {NAME_ACCOUNT, RENAME_ENDED("account")},
    {NAME_ACCOUNT, RENAME("share_marks", "account") " AND rowid >= ?3 AND rowid < ?4"},
    {NAME_QOS, RENAME_ENDED("qos")},
    {NAME_PARTITION, RENAME_ENDED("partition")},
    {NAME_NODE, RENAME_ENDED("node_list")},
    {0},
};
// clang-format on

#define BATCH_START(table)                                                                         \
    "ifnull((SELECT rowid FROM " table " WHERE rowid < ?3 ORDER BY rowid DESC"                     \
    " LIMIT 1 OFFSET ?4), 0)"

/* These are too rare to keep prepared. `rename` may be NULL. */
static sqlite3_stmt *prepare(Store *store, const char *sql, const Rename *rename, int64_t third,
                             int64_t fourth)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) != SQLITE_OK && !store->failure)
        fail(&store->failure, ERROR_FAILED, "fatiad cannot rename in its store: %s",
             sqlite3_errmsg(store->db));
    if (rename) {
        sqlite3_bind_text(statement, 1, rename->old_name, -1, SQLITE_STATIC);
        sqlite3_bind_text(statement, 2, rename->new_name, -1, SQLITE_STATIC);
    }
    sqlite3_bind_int64(statement, 3, third);
    sqlite3_bind_int64(statement, 4, fourth);
    return statement;
}

static void change(Store *store, const char *sql, const Rename *rename, int64_t third,
                   int64_t fourth)
{
    sqlite3_stmt *statement = prepare(store, sql, rename, third, fourth);
    sql_write(store, statement);
    sqlite3_finalize(statement);
}

static void apply(Store *store, const Update *updates, const Rename *rename, int64_t third,
                  int64_t fourth)
{
    for (const Update *update = updates; update->sql; update++)
        if (update->kind == rename->kind)
            change(store, update->sql, rename, third, fourth);
}

/* Where a failed read leaves its error, so that the commit fails. */
static GError **failure_of(Store *store)
{
    return store->failure ? NULL : &store->failure;
}

void store_rename_decisions(Store *store, const Rename *rename)
{
    store->decisions_revision++;
    apply(store, decision_updates, rename, GRANT_REPLACED, GRANT_GRANTED);
    g_autoptr(Decisions) decisions = store_decisions(store, failure_of(store));
    if (!decisions)
        return;
    FOR_EACH(Reservation, reservation, decisions->reservations) {
        if (!reservation_rename(reservation, rename))
            continue;
        change(store, "DELETE FROM pieces WHERE reservation = ?3", NULL, reservation->id, 0);
        FOR_EACH(ReservedPart, part, reservation->parts)
            part->reservation = 0; /* so that it is stored as a new one */
        store_set_reservation(store, reservation);
    }
}

static void rename_usage(Store *store, const Rename *rename, Duration half_life)
{
    g_autoptr(GPtrArray) charges = store_usage(store, failure_of(store));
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
    /* Balances fade so slowly that a merge may simply add them. */
    change(store,
           "INSERT INTO balances SELECT ?2, user, amount, as_of FROM balances WHERE account = ?1"
           " ON CONFLICT (account, user) DO UPDATE SET amount = amount + excluded.amount",
           rename, 0, 0);
    change(store, "DELETE FROM balances WHERE account = ?1", rename, 0, 0);
    change(store, "DELETE FROM usage WHERE account = ?1", rename, 0, 0);
}

/* A partition that was closed before it is merged must not close the one that takes its jobs. */
static void rename_drain(Store *store, const Rename *rename)
{
    bool is_partition = rename->kind == NAME_PARTITION;
    if (!rename->is_merge)
        change(store, "UPDATE OR IGNORE pauses SET name = ?2 WHERE name = ?1 AND is_partition = ?3",
               rename, is_partition, 0);
    change(store, "DELETE FROM pauses WHERE name = ?1 AND is_partition = ?3", rename, is_partition,
           0);
}

void store_rename_present(Store *store, const Rename *rename, const Policy *policy, Instant now)
{
    apply(store, job_updates, rename, now - RECENTLY_ENDED, 0);
    if (rename->kind == NAME_ACCOUNT)
        rename_usage(store, rename, policy->fairshare.half_life);
    else if (rename->kind != NAME_QOS)
        rename_drain(store, rename);
    store->revision++;
}

void store_rename_history(Store *store, const Rename *rename, int64_t from, int64_t until)
{
    apply(store, history_updates, rename, from, until);
}

int64_t store_history_batch_start(Store *store, int64_t until, int64_t count)
{
    sqlite3_stmt *query =
        prepare(store, "SELECT max(" BATCH_START("runs") ", " BATCH_START("share_marks") ")", NULL,
                until, count);
    sqlite3_step(query);
    int64_t start = sqlite3_column_int64(query, 0);
    sql_finish_for_commit(store, query);
    sqlite3_finalize(query);
    return start;
}

char *store_last_node(Store *store)
{
    sqlite3_stmt *query = prepare(store,
                                  "SELECT node_list FROM runs WHERE +source = 'local' AND"
                                  " node_list IS NOT NULL ORDER BY key DESC LIMIT 1",
                                  NULL, 0, 0);
    sqlite3_step(query);
    char *node = g_strdup((const char *)sqlite3_column_text(query, 0));
    sql_finish_for_commit(store, query);
    sqlite3_finalize(query);
    return node;
}

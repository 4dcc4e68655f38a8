/* decisions.c - grants, top-ups, yearly shares, reservations and the audit trail. */
#include "base/error.h"
#include "base/foreach.h"
#include "store/sql.h"

static bool read_reservations(Store *store, GPtrArray *reservations, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM reservations ORDER BY id", reservation_fields};
    QUERY list_parts = {"SELECT COLUMNS FROM pieces ORDER BY key", reserved_part_fields};
    g_autoptr(GPtrArray) parts =
        g_ptr_array_new_with_free_func((GDestroyNotify)reserved_part_destroy);
    if (!sql_read_into(BIND(store, &list), sizeof(Reservation), reservations, error) ||
        !sql_read_into(BIND(store, &list_parts), sizeof(ReservedPart), parts, error))
        return false;
    bool is_whole = true;
    FOR_EACH(Reservation, reservation, reservations) {
        reservation->parts = g_ptr_array_new_with_free_func((GDestroyNotify)reserved_part_destroy);
        is_whole &= reservation->id == reservation_index + 1;
    }
    FOR_EACH(const ReservedPart, part, parts)
        is_whole &= part->reservation > 0 && part->reservation <= reservations->len;
    if (!is_whole)
        return fail(error, ERROR_FAILED,
                    "a reservation is missing from the store; restore it from a backup");

    g_ptr_array_set_free_func(parts, NULL);
    FOR_EACH(ReservedPart, part, parts)
        g_ptr_array_add(((Reservation *)reservations->pdata[part->reservation - 1])->parts, part);
    return true;
}

/* SQLite calls this for every row that changes, so no writer can leave the cache out of date. */
static void on_row_changed(void *context, int operation, const char *database, const char *table,
                           sqlite3_int64 row)
{
    static const char *const tables[] = {"grants",       "top_ups", "allotments",
                                         "reservations", "pieces",  NULL};
    Store *store = context;
    if (g_strv_contains(tables, table))
        g_clear_pointer(&store->decisions, g_byte_array_unref);
}

Decisions *store_decisions(Store *store, GError **error)
{
    QUERY grants = {"SELECT COLUMNS FROM grants ORDER BY id", grant_fields};
    QUERY top_ups = {"SELECT COLUMNS FROM top_ups ORDER BY key", user_hours_fields};
    QUERY shares = {"SELECT COLUMNS FROM allotments ORDER BY key", yearly_share_fields};
    if (store->decisions)
        return decisions_read((Cursor){store->decisions->data, store->decisions->len}, error);
    g_autoptr(Decisions) all = decisions_create();
    if (!sql_read_into(BIND(store, &grants), sizeof(Grant), all->grants, error) ||
        !sql_read_into(BIND(store, &top_ups), sizeof(UserHours), all->top_ups, error) ||
        !sql_read_into(BIND(store, &shares), sizeof(YearlyShare), all->yearly_shares, error) ||
        !read_reservations(store, all->reservations, error))
        return NULL;
    /* Only the connection that writes learns of every change, so only it keeps a cache. */
    if (!sqlite3_db_readonly(store->db, "main")) {
        store->decisions = g_byte_array_new();
        decisions_write(store->decisions, all);
        sqlite3_update_hook(store->db, on_row_changed, store);
    }
    return g_steal_pointer(&all);
}

void store_set_grant(Store *store, const Grant *grant)
{
    QUERY set = {"REPLACE INTO grants" VALUES, grant_fields, AFFECTS_SCHEDULER};
    sql_write(BIND(store, &set, RECORD(grant)));
}

void store_add_top_up(Store *store, const UserHours *top_up)
{
    QUERY add = {"INSERT INTO top_ups" VALUES, user_hours_fields, AFFECTS_SCHEDULER};
    sql_write(BIND(store, &add, RECORD(top_up)));
}

void store_set_yearly_shares(Store *store, int64_t year, const GPtrArray *lines)
{
    QUERY drop = {"DELETE FROM allotments WHERE year = ? AND approved_at = 0", AFFECTS_SCHEDULER};
    QUERY add = {"INSERT INTO allotments" VALUES, yearly_share_fields, AFFECTS_SCHEDULER};
    sql_write(BIND(store, &drop, NUMBER(year)));
    FOR_EACH(const YearlyShare, line, lines)
        sql_write(BIND(store, &add, RECORD(line)));
}

void store_set_reservation(Store *store, Reservation *reservation)
{
    QUERY set = {"REPLACE INTO reservations" VALUES, reservation_fields, AFFECTS_SCHEDULER};
    QUERY add_part = {"INSERT INTO pieces" VALUES, reserved_part_fields, AFFECTS_SCHEDULER};
    sql_write(BIND(store, &set, RECORD(reservation)));
    FOR_EACH(ReservedPart, part, reservation->parts) {
        if (part->reservation)
            continue;
        part->reservation = reservation->id;
        sql_write(BIND(store, &add_part, RECORD(part)));
    }
}

void store_add_audit(Store *store, const AuditEntry *entry)
{
    QUERY add = {"INSERT INTO audit" VALUES, audit_fields, AFFECTS_SCHEDULER};
    Statement statement = BIND(store, &add, RECORD(entry));
    sqlite3_bind_null(statement.handle, 1); /* SQLite then gives it the next id */
    sql_write(statement);
}

bool store_visit_audit(Store *store, Period period, AuditVisitor *visit, void *context,
                       GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM audit WHERE time >= ? AND time < ? ORDER BY id DESC",
                  audit_fields};
    Statement rows = BIND(store, &list, NUMBER(period.from), NUMBER(period.until));
    for (bool wants_more = true; wants_more && sql_next(rows);) {
        AuditEntry entry = {0};
        sql_read_row(rows, &entry);
        wants_more = visit(context, &entry);
        record_clear(audit_fields, &entry);
    }
    return sql_finish(rows, error);
}

static const Field key_value_fields[] = {
    NAMED_FIELD(KeyValue, subject, "subject"), NAMED_FIELD(KeyValue, text, "text"), {0}};
RECORD_DEFINE_DESTROY(KeyValue, key_value_destroy, key_value_fields)

GPtrArray *store_policy_summary(Store *store, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM terms ORDER BY subject", key_value_fields};
    return sql_read_all(BIND(store, &list), sizeof(KeyValue), (GDestroyNotify)key_value_destroy,
                        error);
}

void store_set_policy_summary(Store *store, const KeyValue *entry)
{
    QUERY set = {"REPLACE INTO terms (subject, text) VALUES (?, ?)", AFFECTS_SCHEDULER};
    QUERY drop = {"DELETE FROM terms WHERE subject = ?", AFFECTS_SCHEDULER};
    sql_write(BIND(store, entry->text ? &set : &drop, TEXT(entry->subject), TEXT(entry->text)));
}

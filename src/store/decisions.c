/* decisions.c - grants, top-ups, yearly shares, reservations and the audit trail. */
#include "base/error.h"
#include "base/foreach.h"
#include "store/rows.h"
#include "store/sql.h"

static bool read_reservations(Store *store, GPtrArray *reservations, GError **error)
{
    g_autoptr(GPtrArray) parts =
        g_ptr_array_new_with_free_func((GDestroyNotify)reserved_part_destroy);
    if (!sql_read_into(store, RESERVATIONS, sizeof(Reservation), reservations, error) ||
        !sql_read_into(store, RESERVED_PARTS, sizeof(ReservedPart), parts, error))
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

void store_cache_decisions(Store *store)
{
    store->caches_decisions = true;
    sqlite3_update_hook(store->db, on_row_changed, store);
}

Decisions *store_decisions(Store *store, GError **error)
{
    if (store->decisions)
        return decisions_read((Cursor){store->decisions->data, store->decisions->len}, error);
    g_autoptr(Decisions) decisions = decisions_create();
    bool is_read =
        sql_read_into(store, GRANTS, sizeof(Grant), decisions->grants, error) &&
        sql_read_into(store, TOP_UPS, sizeof(UserHours), decisions->top_ups, error) &&
        sql_read_into(store, YEARLY_SHARES, sizeof(YearlyShare), decisions->yearly_shares, error) &&
        read_reservations(store, decisions->reservations, error);
    if (is_read && store->caches_decisions) {
        store->decisions = g_byte_array_new();
        decisions_write(store->decisions, decisions);
    }
    return is_read ? g_steal_pointer(&decisions) : NULL;
}

int64_t store_decisions_revision(const Store *store)
{
    return store->decisions_revision;
}

void store_set_grant(Store *store, const Grant *grant)
{
    store->decisions_revision++;
    sql_write_record(store, SET_GRANT, 1, grant);
}

void store_add_top_up(Store *store, const UserHours *top_up)
{
    store->decisions_revision++;
    sql_write_record(store, ADD_TOP_UP, 1, top_up);
}

void store_set_yearly_shares(Store *store, int64_t year, const GPtrArray *lines)
{
    store->decisions_revision++;
    sql_write(store, sql_with_number(store, DROP_PROPOSAL, year));
    FOR_EACH(const YearlyShare, line, lines)
        sql_write_record(store, ADD_YEARLY_SHARE, 1, line);
}

void store_set_reservation(Store *store, Reservation *reservation)
{
    store->decisions_revision++;
    sql_write_record(store, SET_RESERVATION, 1, reservation);
    FOR_EACH(ReservedPart, part, reservation->parts) {
        if (part->reservation)
            continue;
        part->reservation = reservation->id;
        sql_write_record(store, ADD_RESERVED_PART, 1, part);
    }
}

void store_add_audit(Store *store, const AuditEntry *entry)
{
    sqlite3_stmt *insert = store->prepared[ADD_AUDIT];
    row_bind(insert, 1, audit_fields, entry);
    sqlite3_bind_null(insert, 1); /* its id is the next */
    sql_write(store, insert);
}

bool store_visit_audit(Store *store, Period period, AuditVisitor *visit, void *context,
                       GError **error)
{
    sqlite3_stmt *query = sql_with_numbers(store, AUDIT, period.from, period.until);
    for (bool wants_more = true; wants_more && sqlite3_step(query) == SQLITE_ROW;) {
        AuditEntry entry = {0};
        row_read(query, audit_fields, &entry);
        wants_more = visit(context, &entry);
        record_clear(audit_fields, &entry);
    }
    return sql_finish(store, query, error);
}

static void key_value_destroy(void *terms)
{
    record_clear(key_value_fields, terms);
    g_free(terms);
}

GPtrArray *store_policy_summary(Store *store, GError **error)
{
    return sql_read_all(store, POLICY_SUMMARY, sizeof(KeyValue), key_value_destroy, error);
}

void store_set_policy_summary(Store *store, const KeyValue *terms)
{
    sql_write_record(store, terms->text ? SET_POLICY_SUMMARY : DROP_POLICY_SUMMARY, 1, terms);
}

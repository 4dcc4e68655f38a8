#include "store/sql.h"

#include "base/error.h"
#include "store/backup.h"
#include "store/integrity.h"
#include "store/migrations.h"
#include "store/reserve.h"
#include "store/rows.h"
#include "store/space.h"

#include <stdio.h>
#include <unistd.h>

/* Milliseconds to wait for another program's lock. The event loop waits too, so after a failure
 * the wait is short. */
enum { BUSY_TIMEOUT = 5000, BUSY_TIMEOUT_AFTER_FAILURE = 20 };

static bool prepare(Store *store, Statement statement, GError **error)
{
    g_autoptr(GString) sql = g_string_new(statements[statement].sql);
    if (statements[statement].record) {
        g_autofree char *columns = row_columns(statements[statement].record);
        g_autofree char *placeholders = row_placeholders(statements[statement].record);
        g_string_replace(sql, "COLUMNS", columns, 1);
        g_string_replace(sql, "PLACEHOLDERS", placeholders, 1);
    }
    return sqlite3_prepare_v2(store->db, sql->str, -1, &store->prepared[statement], NULL) ==
               SQLITE_OK ||
           integrity_explain(store->db, error);
}

static bool prepare_all(Store *store, GError **error)
{
    for (Statement statement = 0; statement < STATEMENT_COUNT; statement++)
        if (!prepare(store, statement, error))
            return false;
    return true;
}

static bool connect_to(const char *path, int mode, sqlite3 **db, GError **error)
{
    return (sqlite3_open_v2(path, db, mode | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK &&
            sqlite3_busy_timeout(*db, BUSY_TIMEOUT) == SQLITE_OK) ||
           integrity_explain(*db, error);
}

static bool make_new(const char *path, sqlite3 **db, GError **error)
{
    if (!connect_to(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, db, error))
        return false;
    sqlite3_exec(*db, "PRAGMA auto_vacuum = INCREMENTAL", NULL, NULL, NULL);
    return migrations_apply(*db, 0, error);
}

/* It is made under another name, so that an empty store is always a damaged one. */
static bool create(const char *path, GError **error)
{
    g_autofree char *draft = g_strconcat(path, "-new", NULL);
    unlink(draft);
    sqlite3 *db = NULL;
    bool is_made = make_new(draft, &db, error);
    sqlite3_close(db);
    return is_made && (rename(draft, path) == 0 || fail_errno(error, "cannot create it"));
}

static bool make_ready(sqlite3 *db, GError **error)
{
    int format = 0;
    return migrations_read_format(db, &format, error) && integrity_check_pages(db, error) &&
           migrations_apply(db, format, error);
}

static Store *open_store(const char *path, bool is_to_write, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    bool exists = true;
    int mode = is_to_write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
    if (is_to_write)
        reserve_release_for_start(path);
    bool ready = (!is_to_write || integrity_check_files(path, &exists, error)) &&
                 (exists || create(path, error)) && connect_to(path, mode, &store->db, error) &&
                 (!is_to_write || make_ready(store->db, error)) && prepare_all(store, error);
    if (ready) {
        store->next_key = sql_read_number(store, NEXT_KEY);
        store->next_id = sql_read_number(store, NEXT_ID);
    }
    if (ready && is_to_write) {
        backup_tidy(store, path);
        reserve_set_up(store);
    }
    if ((store->is_open = ready && store_check(store, error)))
        return g_steal_pointer(&store);
    g_prefix_error(error, "cannot open %s: ", path);
    return NULL;
}

Store *store_open(const char *path, GError **error)
{
    return open_store(path, true, error);
}

Store *store_open_to_read(const char *path, GError **error)
{
    return open_store(path, false, error);
}

Store *store_open_in_memory(GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    store->is_open = make_new(":memory:", &store->db, error) && prepare_all(store, error);
    return store->is_open ? g_steal_pointer(&store) : NULL;
}

void store_close(Store *store)
{
    for (Statement statement = 0; statement < STATEMENT_COUNT; statement++)
        sqlite3_finalize(store->prepared[statement]);
    /* A checkpoint would write to a damaged store. On a full disk it would give up the log's room.
     */
    if (store->db && (!store->is_open || integrity_is_damaged() || !store_has_room(store, 0)))
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(store->db);
    g_clear_error(&store->failure);
    g_clear_pointer(&store->user_bytes, g_hash_table_unref);
    g_clear_pointer(&store->decisions, g_byte_array_unref);
    g_free(store->write_fault);
    g_free(store);
}

sqlite3_stmt *sql_with_number(Store *store, Statement statement, int64_t number)
{
    sqlite3_bind_int64(store->prepared[statement], 1, number);
    return store->prepared[statement];
}

sqlite3_stmt *sql_with_numbers(Store *store, Statement statement, int64_t first, int64_t second)
{
    sqlite3_bind_int64(store->prepared[statement], 2, second);
    return sql_with_number(store, statement, first);
}

sqlite3_stmt *sql_with_text(Store *store, Statement statement, const char *text, int64_t number)
{
    sqlite3_stmt *prepared = store->prepared[statement];
    sqlite3_bind_text(prepared, 1, text, -1, SQLITE_STATIC);
    if (sqlite3_bind_parameter_count(prepared) > 1)
        sqlite3_bind_int64(prepared, 2, number);
    return prepared;
}

bool sql_finish(Store *store, sqlite3_stmt *statement, GError **error)
{
    const char *verb = sqlite3_stmt_readonly(statement) && statement != store->prepared[COMMIT]
                           ? "read"
                           : "write to";
    if (sqlite3_reset(statement) == SQLITE_OK)
        return true;
    if (integrity_notice(store->db))
        return fail(error, ERROR_FAILED, STORE_IS_DAMAGED);
    return fail(error, ERROR_FAILED, "fatiad cannot %s its store: %s; tell an admin", verb,
                sqlite3_errmsg(store->db));
}

static void execute(Store *store, sqlite3_stmt *statement)
{
    if (store->failure)
        return;
    sqlite3_step(statement);
    sql_finish(store, statement, &store->failure);
}

void store_begin_read(Store *store)
{
    execute(store, store->prepared[BEGIN]);
}

void store_end_read(Store *store)
{
    store_commit(store, NULL);
}

bool store_has_writes(const Store *store)
{
    return !sqlite3_get_autocommit(store->db);
}

void sql_write(Store *store, sqlite3_stmt *statement)
{
    if (integrity_is_damaged() && !store->failure)
        fail(&store->failure, ERROR_FAILED, STORE_IS_DAMAGED);
    if (!store_has_writes(store))
        execute(store, store->prepared[BEGIN]);
    execute(store, statement);
    store->has_changes |= sqlite3_changes(store->db) > 0;
    for (Statement known = 0; known < FIRST_ASIDE; known++)
        if (store->prepared[known] == statement)
            store->revision += sqlite3_changes(store->db);
}

int64_t store_revision(const Store *store)
{
    return store->revision;
}

void sql_write_record(Store *store, Statement statement, int first, const void *record)
{
    row_bind(store->prepared[statement], first, statements[statement].record, record);
    sql_write(store, store->prepared[statement]);
}

void sql_finish_for_commit(Store *store, sqlite3_stmt *statement)
{
    sql_finish(store, statement, store->failure ? NULL : &store->failure);
}

int64_t sql_read_number(Store *store, Statement statement)
{
    sqlite3_step(store->prepared[statement]);
    int64_t number = sqlite3_column_int64(store->prepared[statement], 0);
    sql_finish_for_commit(store, store->prepared[statement]);
    return number;
}

void *sql_read_first(Store *store, Statement statement, size_t size)
{
    sqlite3_stmt *query = store->prepared[statement];
    void *record = sqlite3_step(query) == SQLITE_ROW ? g_malloc0(size) : NULL;
    if (record)
        row_read(query, statements[statement].record, record);
    sql_finish_for_commit(store, query);
    return record;
}

bool store_check(const Store *store, GError **error)
{
    return !store->failure || fail(error, ERROR_FAILED, "%s", store->failure->message);
}

const char *store_write_fault(const Store *store)
{
    return store->write_fault;
}

/* A commit that changed nothing does not show that the store can be written. */
static void note_result(Store *store)
{
    if (store->failure || (store->write_fault && store->has_changes)) {
        record_set_text(&store->write_fault, store->failure ? store->failure->message : NULL);
        sqlite3_busy_timeout(store->db, store->failure ? BUSY_TIMEOUT_AFTER_FAILURE : BUSY_TIMEOUT);
    }
    store->has_changes = false;
}

void store_after_commit(Store *store, CommitHook *hook, void *context)
{
    g_queue_push_tail(&store->hooks, g_memdup2(&(PendingHook){hook, context}, sizeof(PendingHook)));
}

bool store_commit(Store *store, GError **error)
{
    if (store_has_writes(store))
        execute(store, store->prepared[COMMIT]);
    note_result(store);
    GError *failure = g_steal_pointer(&store->failure);
    if (failure) {
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
        g_clear_pointer(&store->user_bytes, g_hash_table_unref);
        g_clear_pointer(&store->decisions, g_byte_array_unref);
    }
    for (PendingHook *hook; (hook = g_queue_pop_head(&store->hooks)); g_free(hook))
        hook->call(hook->context, failure);
    if (!failure)
        return true;
    g_propagate_error(error, failure);
    return false;
}

bool store_commit_without_engine(Store *store, GError **error)
{
    return store_commit(store, error);
}

bool sql_read_into(Store *store, Statement statement, size_t size, GPtrArray *records,
                   GError **error)
{
    while (sqlite3_step(store->prepared[statement]) == SQLITE_ROW) {
        void *record = g_malloc0(size);
        row_read(store->prepared[statement], statements[statement].record, record);
        g_ptr_array_add(records, record);
    }
    return sql_finish(store, store->prepared[statement], error);
}

GPtrArray *sql_read_all(Store *store, Statement statement, size_t size, GDestroyNotify destroy,
                        GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(destroy);
    return sql_read_into(store, statement, size, records, error) ? g_steal_pointer(&records) : NULL;
}

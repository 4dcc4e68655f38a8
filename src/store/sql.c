#include "store/sql.h"

#include "base/error.h"
#include "base/foreach.h"
#include "store/integrity.h"
#include "store/space.h"

/* Milliseconds to wait for another program's lock. The event loop waits too, so after a failure
 * the wait is short. */
enum { BUSY_TIMEOUT = 5000, BUSY_TIMEOUT_AFTER_FAILURE = 20 };

/* The linker defines these at the two ends of the section that QUERY names. */
extern Query queries[] __asm__("__start_queries"), queries_end[] __asm__("__stop_queries");

QUERY begin = {"BEGIN"};
QUERY commit = {"COMMIT"};

Store *sql_create(void)
{
    return NEW(Store, .prepared = g_new0(sqlite3_stmt *, queries_end - queries),
               .user_bytes = g_hash_table_new_full(NULL, NULL, NULL, g_free));
}

bool sql_connect(Store *store, const char *path, int mode, GError **error)
{
    if (sqlite3_open_v2(path, &store->db, mode | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return integrity_explain(store->db, error);
    sqlite3_busy_timeout(store->db, BUSY_TIMEOUT);
    return true;
}

bool sql_read_counters(Store *store, GError **error)
{
    QUERY last_key = {"SELECT max(key) FROM runs"};
    QUERY last_id = {"SELECT max(id) FROM runs WHERE source = 'local'"};
    store->next_key = sql_read_number(BIND(store, &last_key)) + 1;
    store->next_id = sql_read_number(BIND(store, &last_id)) + 1;
    return store_check(store, error);
}

Store *store_open_to_read(const char *path, GError **error)
{
    g_autoptr(Store) store = sql_create();
    store->is_open =
        sql_connect(store, path, SQLITE_OPEN_READONLY, error) && sql_read_counters(store, error);
    if (store->is_open)
        return g_steal_pointer(&store);
    g_prefix_error(error, "cannot open %s: ", path);
    return NULL;
}

void store_close(Store *store)
{
    for (ptrdiff_t i = 0; i < queries_end - queries; i++)
        sqlite3_finalize(store->prepared[i]);
    /* A checkpoint would write to a damaged store, or give up the log's space on a full disk. */
    if (store->db && (!store->is_open || integrity_is_damaged() || !store_has_space(store, 0)))
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(store->db);
    g_clear_error(&store->failure);
    g_hash_table_unref(store->user_bytes);
    g_clear_pointer(&store->decisions, g_byte_array_unref);
    g_free(store->write_fault);
    g_free(store->prepared);
    g_free(store);
}

/* Returns NULL if the query cannot be prepared. SQLite ignores calls on a NULL statement. */
static sqlite3_stmt *prepare(Store *store, const Query *query)
{
    sqlite3_stmt **handle = &store->prepared[query - queries];
    if (*handle)
        return *handle;
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GString) placeholders = g_string_new(NULL);
    for (const Field *field = query->record; field && field->name; field++) {
        g_string_append_printf(columns, "%s[%s]", columns->len ? ", " : "", field->name);
        g_string_append(placeholders, placeholders->len ? ", ?" : "?");
    }
    g_autoptr(GString) sql = g_string_new(query->sql);
    g_string_replace(sql, "COLUMNS", columns->str, 1);
    g_string_replace(sql, "PLACEHOLDERS", placeholders->str, 1);
    sqlite3_prepare_v2(store->db, sql->str, -1, handle, NULL);
    return *handle;
}

bool sql_prepare_all(Store *store, GError **error)
{
    for (const Query *query = queries; query < queries_end; query++)
        if (query->sql && !prepare(store, query))
            return integrity_explain(store->db, error);
    return true;
}

static void bind_texts(sqlite3_stmt *statement, int index, char *const *texts)
{
    g_autoptr(GByteArray) bytes = strv_join(texts);
    sqlite3_bind_blob(statement, index, texts ? bytes->data : NULL, (int)bytes->len,
                      SQLITE_TRANSIENT);
}

/* Returns the index of the next parameter. */
static int bind_record(sqlite3_stmt *statement, int index, const Field *fields, const void *record)
{
    for (const Field *field = fields; field->name; field++, index++) {
        const void *value = field_address(field, record);
        switch (field->type) {
        case FIELD_BOOL:
            sqlite3_bind_int(statement, index, *(const bool *)value);
            break;
        case FIELD_UNSIGNED:
            sqlite3_bind_int64(statement, index, *(const unsigned *)value);
            break;
        case FIELD_INT64:
            sqlite3_bind_int64(statement, index, *(const int64_t *)value);
            break;
        case FIELD_DOUBLE:
            sqlite3_bind_double(statement, index, *(const double *)value);
            break;
        case FIELD_TEXT:
            sqlite3_bind_text(statement, index, *(char *const *)value, -1, SQLITE_STATIC);
            break;
        case FIELD_TEXTS:
            bind_texts(statement, index, *(char **const *)value);
            break;
        }
    }
    return index;
}

Statement sql_bind(Store *store, const Query *query, const Parameter *parameters)
{
    sqlite3_stmt *handle = prepare(store, query);
    int index = 1;
    for (const Parameter *parameter = parameters; parameter->kind != PARAMETER_END; parameter++)
        if (parameter->kind == PARAMETER_RECORD)
            index = bind_record(handle, index, query->record, parameter->pointer);
        else if (parameter->kind == PARAMETER_TEXT)
            sqlite3_bind_text(handle, index++, parameter->pointer, -1, SQLITE_STATIC);
        else
            sqlite3_bind_int64(handle, index++, parameter->number);
    return (Statement){store, query, handle};
}

void sql_read_row(Statement statement, void *record)
{
    sqlite3_stmt *row = statement.handle;
    const Field *fields = statement.query->record;
    for (const Field *field = fields; field->name; field++) {
        int index = (int)(field - fields);
        void *value = field_address(field, record);
        if (sqlite3_column_type(row, index) == SQLITE_NULL)
            continue;
        switch (field->type) {
        case FIELD_BOOL:
            *(bool *)value = sqlite3_column_int(row, index);
            break;
        case FIELD_UNSIGNED:
            *(unsigned *)value = sqlite3_column_int64(row, index);
            break;
        case FIELD_INT64:
            *(int64_t *)value = sqlite3_column_int64(row, index);
            break;
        case FIELD_DOUBLE:
            *(double *)value = sqlite3_column_double(row, index);
            break;
        case FIELD_TEXT:
            *(char **)value = g_strdup((const char *)sqlite3_column_text(row, index));
            break;
        case FIELD_TEXTS:
            *(char ***)value =
                strv_split(sqlite3_column_blob(row, index), sqlite3_column_bytes(row, index));
            break;
        }
    }
}

bool sql_finish(Statement statement, GError **error)
{
    if (statement.handle && sqlite3_reset(statement.handle) == SQLITE_OK)
        return true;
    if (integrity_notice(statement.store->db))
        return fail(error, ERROR_FAILED, STORE_IS_DAMAGED);
    bool is_read = sqlite3_stmt_readonly(statement.handle) && statement.query != &commit;
    return fail(error, ERROR_FAILED, "fatiad cannot %s its store: %s; tell an admin",
                is_read ? "read" : "write to", sqlite3_errmsg(statement.store->db));
}

int64_t sql_read_number(Statement statement)
{
    int64_t number = sql_next(statement) ? sqlite3_column_int64(statement.handle, 0) : 0;
    sql_finish(statement, sql_commit_error(statement.store));
    return number;
}

char *sql_read_text(Statement statement)
{
    sql_next(statement);
    char *text = g_strdup((const char *)sqlite3_column_text(statement.handle, 0));
    sql_finish(statement, sql_commit_error(statement.store));
    return text;
}

void *sql_next_record(Statement statement, size_t size)
{
    void *record = sql_next(statement) ? g_malloc0(size) : NULL;
    if (record)
        sql_read_row(statement, record);
    return record;
}

void *sql_read_first(Statement statement, size_t size)
{
    void *record = sql_next_record(statement, size);
    sql_finish(statement, sql_commit_error(statement.store));
    return record;
}

bool sql_read_into(Statement statement, size_t size, GPtrArray *records, GError **error)
{
    for (void *record; (record = sql_next_record(statement, size));)
        g_ptr_array_add(records, record);
    return sql_finish(statement, error);
}

GPtrArray *sql_read_all(Statement statement, size_t size, GDestroyNotify destroy, GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(destroy);
    return sql_read_into(statement, size, records, error) ? g_steal_pointer(&records) : NULL;
}

static void execute(Statement statement)
{
    if (statement.store->failure)
        return;
    sqlite3_step(statement.handle);
    sql_finish(statement, &statement.store->failure);
}

void store_begin_read(Store *store)
{
    execute(BIND(store, &begin));
}

void store_end_read(Store *store)
{
    store_commit(store, NULL);
}

bool store_has_writes(const Store *store)
{
    return !sqlite3_get_autocommit(store->db);
}

void sql_write(Statement statement)
{
    Store *store = statement.store;
    if (integrity_is_damaged())
        fail(sql_commit_error(store), ERROR_FAILED, STORE_IS_DAMAGED);
    if (!store_has_writes(store))
        execute(BIND(store, &begin));
    execute(statement);
    store->has_changes |= sqlite3_changes(store->db) > 0;
    if (statement.query->affects_scheduler)
        store->revision += sqlite3_changes(store->db);
}

int64_t store_revision(const Store *store)
{
    return store->revision;
}

bool store_check(const Store *store, GError **error)
{
    return !store->failure || fail(error, ERROR_FAILED, "%s", store->failure->message);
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
    g_queue_push_tail(&store->hooks, NEW(PendingHook, hook, context));
}

bool store_commit(Store *store, GError **error)
{
    if (store_has_writes(store))
        execute(BIND(store, &commit));
    note_result(store);
    GError *failure = g_steal_pointer(&store->failure);
    if (failure) {
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
        g_hash_table_remove_all(store->user_bytes);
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

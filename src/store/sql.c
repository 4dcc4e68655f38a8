#include "store/sql.h"

#include "base/error.h"
#include "store/migrations.h"
#include "store/rows.h"

const Field charge_fields[] = {
    FIELD(Charge, account),
    FIELD(Charge, user),
    {"amount", FIELD_DOUBLE, offsetof(Charge, usage.amount)},
    {"as_of", FIELD_INT64, offsetof(Charge, usage.as_of)},
    {0},
};

const Field terms_fields[] = {FIELD(Terms, subject), FIELD(Terms, text), {0}};

#define RUN_END "coalesce(nullif(stuck_since, 0), nullif(end_time, 0), ?2)"
#define LATEST_RUNS "SELECT COLUMNS FROM runs WHERE NOT superseded AND "
#define TASKS_OF_ARRAY LATEST_RUNS "+source = 'local' AND array_id > 0 AND array_id = ? AND "

/* COLUMNS and FIGURES stand for the record's columns and for a parameter for each. */
static const struct {
    const Field *record;
    const char *sql;
} statements[STATEMENT_COUNT] = {
    [BEGIN] = {NULL, "BEGIN"},
    [COMMIT] = {NULL, "COMMIT"},
    [NEXT_KEY] = {NULL, "SELECT 1 + ifnull(max(key), 0) FROM runs"},
    [NEXT_ID] = {NULL, "SELECT 1 + ifnull((SELECT max(id) FROM runs WHERE source = 'local'), 0)"},
    [ADD_JOB] = {job_fields, "INSERT INTO runs (COLUMNS) VALUES (FIGURES)"},
    [IMPORT_JOB] = {job_fields, "INSERT OR IGNORE INTO runs (source, COLUMNS) VALUES (?, FIGURES)"},
    [PAGE_OF_JOBS] = {job_fields, "SELECT COLUMNS FROM runs WHERE key > ? ORDER BY key LIMIT ?"},
    [UPDATE_JOB] = {job_fields, "UPDATE runs SET (COLUMNS) = (FIGURES) WHERE key = ?1"},
    [ACTIVE_JOBS] = {job_fields, "SELECT COLUMNS FROM runs WHERE end_time = 0"},
    [ENDED_SINCE] = {job_fields, "SELECT COLUMNS FROM runs WHERE end_time >= max(?, 1)"},
    [ENDED_WITH_ID] = {job_fields, "SELECT COLUMNS FROM runs WHERE +end_time > 0 AND"
                                   " +source = 'local' AND ((source = 'local' AND id = ?1) OR "
                                   "(array_id > 0 AND array_id = ?1))"},
    [NAMESAKES] = {job_fields, "SELECT COLUMNS FROM runs WHERE key IN ("
                               "SELECT key FROM runs WHERE source = 'local' AND id = ?1 UNION ALL "
                               "SELECT key FROM runs WHERE +source = 'local' AND array_id > 0 AND "
                               "array_id = ?1 AND array_tasks = ?2 UNION ALL "
                               "SELECT key FROM runs WHERE source BETWEEN ?3 AND ?4)"},
    [FIND_JOB] = {job_fields, LATEST_RUNS "source = 'local' AND id = ?"},
    [FIND_TASK] = {job_fields, TASKS_OF_ARRAY "array_tasks = CAST(? AS TEXT)"},
    [FIND_TASK_SETS] = {job_fields, TASKS_OF_ARRAY "array_tasks GLOB '*[,-]*'"},
    [FIND_FAILED_TASK] = {job_fields, TASKS_OF_ARRAY "+end_time > 0 AND state != ?"},
    [ADD_STEP] = {step_fields, "REPLACE INTO steps (run, COLUMNS) VALUES (?, FIGURES)"},
    [STEPS] = {step_fields, "SELECT COLUMNS FROM steps WHERE run = ? ORDER BY number"},
    [ADD_PAYLOAD] = {payload_fields, "INSERT INTO payloads (key, COLUMNS) VALUES (?, FIGURES)"},
    [READ_PAYLOAD] = {payload_fields, "SELECT COLUMNS FROM payloads WHERE key = ?"},
    [EXPIRE_PAYLOAD] = {NULL, "UPDATE payloads SET expires = nullif(?2, 0) WHERE key = ?1"},
    [PURGE_PAYLOADS] = {NULL, "DELETE FROM payloads WHERE expires <= ?"},
    [NEXT_EXPIRY] = {NULL, "SELECT min(expires) FROM payloads WHERE expires IS NOT NULL"},
    [SET_PAUSE] = {pause_fields, "REPLACE INTO pauses (COLUMNS) VALUES (FIGURES)"},
    [DROP_PAUSE] = {pause_fields, "DELETE FROM pauses WHERE (is_partition, name) = (?, ?)"},
    [PAUSES] = {pause_fields, "SELECT COLUMNS FROM pauses"},
    [SET_CHARGE] = {charge_fields, "REPLACE INTO usage (COLUMNS) VALUES (FIGURES)"},
    [CHARGES] = {charge_fields, "SELECT COLUMNS FROM usage"},
    [QUOTA_USE] = {user_hours_fields,
                   "SELECT user, sum(quota_rate * min(" RUN_END " - start_time, quota_time)) / 36e8"
                   " FROM runs WHERE quota_rate > 0 AND +end_time > 0 GROUP BY user"},
    [USE_IN_PERIOD] = {NULL,
                       "SELECT account, sum(billing * usage_factor *"
                       " max(min(" RUN_END ", ?2) - max(start_time, ?1), 0)) / 36e8 FROM runs"
                       " WHERE start_time BETWEEN 1 AND ?2 AND (end_time = 0 OR end_time > ?1)"
                       " GROUP BY account"},
    [SET_GRANT] = {grant_fields, "REPLACE INTO grants (COLUMNS) VALUES (FIGURES)"},
    [GRANTS] = {grant_fields, "SELECT COLUMNS FROM grants ORDER BY id"},
    [ADD_TOP_UP] = {user_hours_fields, "INSERT INTO top_ups (COLUMNS) VALUES (FIGURES)"},
    [TOP_UPS] = {user_hours_fields, "SELECT COLUMNS FROM top_ups ORDER BY key"},
    [ADD_ALLOTMENT] = {allotment_fields, "INSERT INTO allotments (COLUMNS) VALUES (FIGURES)"},
    [DROP_PROPOSAL] = {NULL, "DELETE FROM allotments WHERE year = ? AND approved_at = 0"},
    [ALLOTMENTS] = {allotment_fields, "SELECT COLUMNS FROM allotments ORDER BY key"},
    [SET_RESERVATION] = {reservation_fields,
                         "REPLACE INTO reservations (COLUMNS) VALUES (FIGURES)"},
    [RESERVATIONS] = {reservation_fields, "SELECT COLUMNS FROM reservations ORDER BY id"},
    [ADD_PIECE] = {piece_fields, "INSERT INTO pieces (COLUMNS) VALUES (FIGURES)"},
    [PIECES] = {piece_fields, "SELECT COLUMNS FROM pieces ORDER BY key"},
    [ADD_AUDIT] = {audit_fields, "INSERT INTO audit (COLUMNS) VALUES (FIGURES)"},
    [AUDIT] = {audit_fields,
               "SELECT COLUMNS FROM audit WHERE time >= ? AND time < ? ORDER BY id DESC"},
    [SET_TERMS] = {terms_fields, "REPLACE INTO terms (COLUMNS) VALUES (FIGURES)"},
    [DROP_TERMS] = {terms_fields, "DELETE FROM terms WHERE subject = ?1 AND ?2 IS NULL"},
    [TERMS] = {terms_fields, "SELECT COLUMNS FROM terms ORDER BY subject"},
    [ADD_FORECAST] = {forecast_fields,
                      "INSERT OR IGNORE INTO forecasts (COLUMNS) VALUES (FIGURES)"},
    /* A task without a run of its own waits, or was cancelled, with its array. */
    [FORECASTS] =
        {judged_forecast_fields,
         "SELECT COLUMNS FROM (SELECT forecasts.*, user, eligible_time, end_time,"
         " iif(subject_task < 0 OR array_tasks = CAST(subject_task AS TEXT), start_time, 0)"
         " AS start_time FROM forecasts JOIN runs ON key = coalesce("
         "(SELECT min(key) FROM runs WHERE +source = 'local' AND array_id > 0 AND"
         " array_id = subject_id AND array_tasks = CAST(subject_task AS TEXT)),"
         "(SELECT min(+key) FROM runs WHERE source = 'local' AND id = subject_id))"
         " WHERE subject_id >= ?1 AND (sighting = 0 OR ?2)) ORDER BY made"},
    [INSTANT_STARTS] = {NULL, "SELECT count(*) FROM runs WHERE source = 'local' AND id >= ? AND"
                              " start_time BETWEEN 1 AND submit_time + 1e6 AND NOT EXISTS"
                              " (SELECT 1 FROM forecasts WHERE subject_id = id)"},
    [LATEST_ENDED] = {job_fields, "SELECT COLUMNS FROM (SELECT * FROM runs WHERE end_time > ?"
                                  " ORDER BY end_time DESC LIMIT ?) ORDER BY end_time"},
};

static bool prepare(Store *store, Statement statement, GError **error)
{
    g_autoptr(GString) sql = g_string_new(statements[statement].sql);
    if (statements[statement].record) {
        g_autofree char *columns = row_columns(statements[statement].record);
        g_autofree char *placeholders = row_placeholders(statements[statement].record);
        g_string_replace(sql, "COLUMNS", columns, 1);
        g_string_replace(sql, "FIGURES", placeholders, 1);
    }
    return sqlite3_prepare_v2(store->db, sql->str, -1, &store->prepared[statement], NULL) ==
               SQLITE_OK ||
           fail(error, ERROR_FAILED, "%s", sqlite3_errmsg(store->db));
}

static Store *open_store(const char *path, bool is_to_write, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    int mode = is_to_write ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
    bool ready = sqlite3_open_v2(path, &store->db, mode, NULL) == SQLITE_OK ||
                 fail(error, ERROR_FAILED, "%s", sqlite3_errmsg(store->db));
    ready = ready && (!is_to_write || migrations_apply(store->db, error));
    for (Statement statement = 0; ready && statement < STATEMENT_COUNT; statement++)
        ready = prepare(store, statement, error);
    if (ready) {
        store->next_key = sql_read_number(store, NEXT_KEY);
        store->next_id = sql_read_number(store, NEXT_ID);
    }
    if (ready && store_check(store, error))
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

void store_close(Store *store)
{
    for (Statement statement = 0; statement < STATEMENT_COUNT; statement++)
        sqlite3_finalize(store->prepared[statement]);
    sqlite3_close(store->db);
    g_clear_error(&store->failure);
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

bool sql_finish(Store *store, sqlite3_stmt *statement, GError **error)
{
    const char *verb = sqlite3_stmt_readonly(statement) && statement != store->prepared[COMMIT]
                           ? "read"
                           : "write to";
    return sqlite3_reset(statement) == SQLITE_OK ||
           fail(error, ERROR_FAILED, "fatiad cannot %s its store: %s; tell an admin", verb,
                sqlite3_errmsg(store->db));
}

static void execute(Store *store, sqlite3_stmt *statement)
{
    if (store->failure)
        return;
    sqlite3_step(statement);
    sql_finish(store, statement, &store->failure);
}

void store_hold_still(Store *store)
{
    execute(store, store->prepared[BEGIN]);
}

void sql_write(Store *store, sqlite3_stmt *statement)
{
    if (sqlite3_get_autocommit(store->db))
        execute(store, store->prepared[BEGIN]);
    execute(store, statement);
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

bool store_check(const Store *store, GError **error)
{
    return !store->failure || fail(error, ERROR_FAILED, "%s", store->failure->message);
}

bool store_commit(Store *store, GError **error)
{
    if (!sqlite3_get_autocommit(store->db))
        execute(store, store->prepared[COMMIT]);
    if (!store->failure)
        return true;
    sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    g_propagate_error(error, g_steal_pointer(&store->failure));
    return false;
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

#include "store/store.h"

#include "base/error.h"
#include "store/migrations.h"
#include "store/rows.h"

typedef enum {
    BEGIN,
    COMMIT,
    NEXT_NUMBERS,
    ADD_JOB,
    UPDATE_JOB,
    ACTIVE_JOBS,
    ENDED_JOBS,
    JOBS_WITH_ID,
    ADD_PAYLOAD,
    READ_PAYLOAD,
    DROP_PAYLOAD,
    SET_CHARGE,
    CHARGES,
    STATEMENT_COUNT,
} Statement;

static const Field charge_fields[] = {
    FIELD(Charge, account),
    FIELD(Charge, user),
    {"amount", FIELD_DOUBLE, offsetof(Charge, usage.amount)},
    {"as_of", FIELD_INT64, offsetof(Charge, usage.as_of)},
    {0},
};

/* COLUMNS and FIGURES stand for the record's columns and for a parameter for each. */
static const struct {
    const Field *record;
    const char *sql;
} statements[STATEMENT_COUNT] = {
    [BEGIN] = {NULL, "BEGIN"},
    [COMMIT] = {NULL, "COMMIT"},
    [NEXT_NUMBERS] = {NULL, "SELECT 1 + ifnull((SELECT max(key) FROM runs), 0),"
                            " 1 + ifnull((SELECT max(id) FROM runs WHERE source = 'local'), 0)"},
    [ADD_JOB] = {job_fields, "INSERT INTO runs (COLUMNS) VALUES (FIGURES)"},
    [UPDATE_JOB] = {job_fields, "UPDATE runs SET (COLUMNS) = (FIGURES) WHERE key = ?1"},
    [ACTIVE_JOBS] = {job_fields, "SELECT COLUMNS FROM runs WHERE end_time = 0"},
    [ENDED_JOBS] = {job_fields, "SELECT COLUMNS FROM runs WHERE end_time >= max(?, 1)"},
    [JOBS_WITH_ID] = {job_fields, "SELECT COLUMNS FROM runs WHERE source = 'local' AND id = ?"},
    [ADD_PAYLOAD] = {payload_fields, "INSERT INTO payloads (key, COLUMNS) VALUES (?, FIGURES)"},
    [READ_PAYLOAD] = {payload_fields, "SELECT COLUMNS FROM payloads WHERE key = ?"},
    [DROP_PAYLOAD] = {NULL, "DELETE FROM payloads WHERE key = ?"},
    [SET_CHARGE] = {charge_fields, "REPLACE INTO usage (COLUMNS) VALUES (FIGURES)"},
    [CHARGES] = {charge_fields, "SELECT COLUMNS FROM usage"},
};

struct Store {
    sqlite3 *db;
    sqlite3_stmt *prepared[STATEMENT_COUNT];
    GError *failure; /* of the first write that failed since the last commit */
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

Store *store_open(const char *path, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    bool ready = sqlite3_open(path, &store->db) == SQLITE_OK ||
                 fail(error, ERROR_FAILED, "%s", sqlite3_errmsg(store->db));
    ready = ready && migrations_apply(store->db, error);
    for (Statement statement = 0; ready && statement < STATEMENT_COUNT; statement++)
        ready = prepare(store, statement, error);
    if (ready)
        return g_steal_pointer(&store);
    g_prefix_error(error, "cannot open %s: ", path);
    return NULL;
}

void store_close(Store *store)
{
    for (Statement statement = 0; statement < STATEMENT_COUNT; statement++)
        sqlite3_finalize(store->prepared[statement]);
    sqlite3_close(store->db);
    g_clear_error(&store->failure);
    g_free(store);
}

static sqlite3_stmt *with_number(Store *store, Statement statement, int64_t number)
{
    sqlite3_bind_int64(store->prepared[statement], 1, number);
    return store->prepared[statement];
}

/* Readies a statement for its next use, and reports what went wrong in this one. */
static bool finish(Store *store, sqlite3_stmt *statement, GError **error)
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
    finish(store, statement, &store->failure);
}

static void write_row(Store *store, sqlite3_stmt *statement)
{
    if (sqlite3_get_autocommit(store->db))
        execute(store, store->prepared[BEGIN]);
    execute(store, statement);
}

static void write_record(Store *store, Statement statement, int first, const void *record)
{
    row_bind(store->prepared[statement], first, statements[statement].record, record);
    write_row(store, store->prepared[statement]);
}

bool store_add_job(Store *store, Job *job, const Payload *payload, GError **error)
{
    sqlite3_stmt *numbers = store->prepared[NEXT_NUMBERS];
    sqlite3_step(numbers);
    job->key = sqlite3_column_int64(numbers, 0);
    job->id = sqlite3_column_int64(numbers, 1);
    finish(store, numbers, store->failure ? NULL : &store->failure);

    write_record(store, ADD_JOB, 1, job);
    with_number(store, ADD_PAYLOAD, job->key);
    write_record(store, ADD_PAYLOAD, 2, payload);
    return !store->failure || fail(error, ERROR_FAILED, "%s", store->failure->message);
}

void store_update_job(Store *store, const Job *job)
{
    write_record(store, UPDATE_JOB, 1, job);
    if (job_has_ended(job))
        write_row(store, with_number(store, DROP_PAYLOAD, job->key));
}

void store_set_charge(Store *store, const Charge *charge)
{
    write_record(store, SET_CHARGE, 1, charge);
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

static GPtrArray *read_all(Store *store, Statement statement, size_t size, GDestroyNotify destroy,
                           GError **error)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(destroy);
    while (sqlite3_step(store->prepared[statement]) == SQLITE_ROW) {
        void *record = g_malloc0(size);
        row_read(store->prepared[statement], statements[statement].record, record);
        g_ptr_array_add(records, record);
    }
    return finish(store, store->prepared[statement], error) ? g_steal_pointer(&records) : NULL;
}

GPtrArray *store_active_jobs(Store *store, GError **error)
{
    return read_all(store, ACTIVE_JOBS, sizeof(Job), (GDestroyNotify)job_destroy, error);
}

GPtrArray *store_jobs_with_id(Store *store, int64_t id, GError **error)
{
    with_number(store, JOBS_WITH_ID, id);
    return read_all(store, JOBS_WITH_ID, sizeof(Job), (GDestroyNotify)job_destroy, error);
}

static void charge_destroy(void *charge)
{
    record_clear(charge_fields, charge);
    g_free(charge);
}

GPtrArray *store_charges(Store *store, GError **error)
{
    return read_all(store, CHARGES, sizeof(Charge), charge_destroy, error);
}

bool store_visit_ended_jobs(Store *store, Instant since,
                            void (*visit)(void *context, const Job *job), void *context,
                            GError **error)
{
    sqlite3_stmt *query = with_number(store, ENDED_JOBS, since);
    while (sqlite3_step(query) == SQLITE_ROW) {
        g_autoptr(Job) job = g_new0(Job, 1);
        row_read(query, job_fields, job);
        visit(context, job);
    }
    return finish(store, query, error);
}

bool store_read_payload(Store *store, const Job *job, Payload *payload, GError **error)
{
    sqlite3_stmt *query = with_number(store, READ_PAYLOAD, job->key);
    if (sqlite3_step(query) == SQLITE_ROW)
        row_read(query, payload_fields, payload);
    return finish(store, query, error) &&
           (payload->script || fail(error, ERROR_FAILED, "the store has lost the job's script"));
}

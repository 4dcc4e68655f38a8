#include "store/store.h"

#include "base/error.h"
#include "base/numbers.h"
#include "store/migrations.h"
#include "store/rows.h"

typedef enum {
    BEGIN,
    COMMIT,
    NEXT_KEY,
    NEXT_ID,
    ADD_JOB,
    UPDATE_JOB,
    ACTIVE_JOBS,
    ENDED_SINCE,
    ENDED_WITH_ID,
    FIND_JOB,
    FIND_TASK,
    FIND_TASK_SETS,
    FIND_FAILED_TASK,
    ADD_STEP,
    STEPS,
    ADD_PAYLOAD,
    READ_PAYLOAD,
    EXPIRE_PAYLOAD,
    PURGE_PAYLOADS,
    NEXT_EXPIRY,
    SET_PAUSE,
    DROP_PAUSE,
    PAUSES,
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

#define LATEST_RUNS "SELECT COLUMNS FROM runs WHERE NOT superseded AND "
#define TASKS_OF_ARRAY LATEST_RUNS "array_id > 0 AND array_id = ? AND "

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
    [UPDATE_JOB] = {job_fields, "UPDATE runs SET (COLUMNS) = (FIGURES) WHERE key = ?1"},
    [ACTIVE_JOBS] = {job_fields, "SELECT COLUMNS FROM runs WHERE end_time = 0"},
    [ENDED_SINCE] = {job_fields, "SELECT COLUMNS FROM runs WHERE end_time >= max(?, 1)"},
    [ENDED_WITH_ID] = {job_fields,
                       "SELECT COLUMNS FROM runs WHERE +end_time > 0 AND"
                       " ((source = 'local' AND id = ?1) OR (array_id > 0 AND array_id = ?1))"},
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
};

struct Store {
    sqlite3 *db;
    sqlite3_stmt *prepared[STATEMENT_COUNT];
    int64_t next_key, next_id; /* counted here, so that they differ even while writes fail */
    GError *failure;           /* of the first write that failed since the last commit */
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

static int64_t read_number(Store *store, Statement statement);

Store *store_open(const char *path, GError **error)
{
    g_autoptr(Store) store = g_new0(Store, 1);
    bool ready = sqlite3_open(path, &store->db) == SQLITE_OK ||
                 fail(error, ERROR_FAILED, "%s", sqlite3_errmsg(store->db));
    ready = ready && migrations_apply(store->db, error);
    for (Statement statement = 0; ready && statement < STATEMENT_COUNT; statement++)
        ready = prepare(store, statement, error);
    if (ready) {
        store->next_key = read_number(store, NEXT_KEY);
        store->next_id = read_number(store, NEXT_ID);
    }
    if (ready && store_check(store, error))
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

static sqlite3_stmt *with_numbers(Store *store, Statement statement, int64_t first, int64_t second)
{
    sqlite3_bind_int64(store->prepared[statement], 2, second);
    return with_number(store, statement, first);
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

/* For a read that later writes rest on: if it failed, so does the commit. */
static void finish_for_commit(Store *store, sqlite3_stmt *statement)
{
    finish(store, statement, store->failure ? NULL : &store->failure);
}

static int64_t read_number(Store *store, Statement statement)
{
    sqlite3_step(store->prepared[statement]);
    int64_t number = sqlite3_column_int64(store->prepared[statement], 0);
    finish_for_commit(store, store->prepared[statement]);
    return number;
}

int64_t store_next_id(Store *store)
{
    return store->next_id;
}

void store_add_job(Store *store, Job *job, const Payload *payload)
{
    job->key = store->next_key++;
    job->id = job->id ? job->id : store->next_id;
    store->next_id = MAX(store->next_id, job->id + 1);
    if (payload) {
        job->payload_key = job->key;
        with_number(store, ADD_PAYLOAD, job->key);
        write_record(store, ADD_PAYLOAD, 2, payload);
    }
    write_record(store, ADD_JOB, 1, job);
}

void store_update_job(Store *store, const Job *job)
{
    write_record(store, UPDATE_JOB, 1, job);
}

void store_add_step(Store *store, const Job *job, const Step *step)
{
    with_number(store, ADD_STEP, job->key);
    write_record(store, ADD_STEP, 2, step);
}

void store_expire_payload(Store *store, const Job *job, Instant expires)
{
    write_row(store, with_numbers(store, EXPIRE_PAYLOAD, job->payload_key, expires));
}

Instant store_purge_payloads(Store *store, Instant now)
{
    write_row(store, with_number(store, PURGE_PAYLOADS, now));
    Instant next = read_number(store, NEXT_EXPIRY);
    return next ? next : NEVER;
}

void store_set_pause(Store *store, const Pause *pause)
{
    write_record(store, pause->reason ? SET_PAUSE : DROP_PAUSE, 1, pause);
}

void store_set_charge(Store *store, const Charge *charge)
{
    write_record(store, SET_CHARGE, 1, charge);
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

GPtrArray *store_pauses(Store *store, GError **error)
{
    return read_all(store, PAUSES, sizeof(Pause), (GDestroyNotify)pause_destroy, error);
}

GPtrArray *store_steps(Store *store, const Job *job, GError **error)
{
    with_number(store, STEPS, job->key);
    return read_all(store, STEPS, sizeof(Step), (GDestroyNotify)step_destroy, error);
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

static Job *next_job(sqlite3_stmt *query)
{
    if (sqlite3_step(query) != SQLITE_ROW)
        return NULL;
    Job *job = g_new0(Job, 1);
    row_read(query, job_fields, job);
    return job;
}

static bool visit_all(Store *store, sqlite3_stmt *query, RunVisitor *visit, void *context,
                      GError **error)
{
    for (Job *job; (job = next_job(query)); job_destroy(job))
        visit(context, job);
    return finish(store, query, error);
}

bool store_visit_ended_since(Store *store, Instant since, RunVisitor *visit, void *context,
                             GError **error)
{
    return visit_all(store, with_number(store, ENDED_SINCE, since), visit, context, error);
}

bool store_visit_ended_with_id(Store *store, int64_t id, RunVisitor *visit, void *context,
                               GError **error)
{
    return visit_all(store, with_number(store, ENDED_WITH_ID, id), visit, context, error);
}

static Job *first_job(Store *store, sqlite3_stmt *query)
{
    Job *job = next_job(query);
    finish_for_commit(store, query);
    return job;
}

Job *store_find_job(Store *store, int64_t id)
{
    return first_job(store, with_number(store, FIND_JOB, id));
}

Job *store_find_task(Store *store, int64_t array, int64_t task)
{
    Job *job = first_job(store, with_numbers(store, FIND_TASK, array, task));
    if (job)
        return job;
    sqlite3_stmt *sets = with_number(store, FIND_TASK_SETS, array);
    while ((job = next_job(sets)) && !numbers_contain(job->array.tasks, task))
        job_destroy(job);
    finish_for_commit(store, sets);
    return job;
}

Job *store_find_failed_task(Store *store, int64_t array)
{
    return first_job(store, with_numbers(store, FIND_FAILED_TASK, array, JOB_COMPLETED));
}

bool store_read_payload(Store *store, const Job *job, Payload *payload, GError **error)
{
    sqlite3_stmt *query = with_number(store, READ_PAYLOAD, job->payload_key);
    bool is_found = sqlite3_step(query) == SQLITE_ROW;
    if (is_found)
        row_read(query, payload_fields, payload);
    return finish(store, query, error) &&
           (is_found || fail(error, ERROR_JOB_ENDED, "the job's script is no longer kept"));
}

/* jobs.c - runs, their steps and payloads, and what they have used. */
#include "base/error.h"
#include "base/idset.h"
#include "store/rows.h"
#include "store/space.h"
#include "store/sql.h"

#include <string.h>

int64_t store_next_id(Store *store)
{
    return store->next_id;
}

int64_t store_next_key(Store *store)
{
    return store->next_key;
}

static int64_t text_bytes(const Field *fields, const void *record)
{
    size_t bytes = 0;
    for (const Field *field = fields; field->name; field++) {
        const void *value = field_address(field, record);
        if (field->type == FIELD_TEXT && *(char *const *)value)
            bytes += strlen(*(char *const *)value);
        if (field->type == FIELD_TEXTS)
            for (char **text = *(char **const *)value; text && *text; text++)
                bytes += strlen(*text) + 1;
    }
    return (int64_t)bytes;
}

int64_t store_job_bytes(const Job *job, const Payload *payload)
{
    return text_bytes(job_fields, job) + text_bytes(payload_fields, payload);
}

static int64_t *find_user_bytes(Store *store, uid_t uid)
{
    if (!store->user_bytes)
        store->user_bytes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return g_hash_table_lookup(store->user_bytes, GUINT_TO_POINTER(uid));
}

/* Counting reads every payload's size, so it is done only when the remembered sum is too high. */
bool store_user_exceeds(Store *store, uid_t uid, int64_t limit)
{
    const int64_t *known = find_user_bytes(store, uid);
    if (known && *known <= limit)
        return false;
    sql_with_number(store, BYTES_OF_USER, uid);
    int64_t bytes = sql_read_number(store, BYTES_OF_USER);
    g_hash_table_insert(store->user_bytes, GUINT_TO_POINTER(uid), g_memdup2(&bytes, sizeof bytes));
    return bytes > limit;
}

static void add_payload(Store *store, const Job *job, const Payload *payload)
{
    int64_t bytes = store_job_bytes(job, payload);
    int64_t *known = find_user_bytes(store, job->uid);
    if (known)
        *known += bytes;
    sql_with_number(store, ADD_PAYLOAD, job->key);
    sql_write_record(store, ADD_PAYLOAD, 2, payload);
    sqlite3_stmt *info = sql_with_numbers(store, ADD_PAYLOAD_INFO, job->key, job->uid);
    sqlite3_bind_int64(info, 3, bytes);
    sql_write(store, info);
}

void store_add_job(Store *store, Job *job, const Payload *payload)
{
    job->key = store->next_key++;
    job->id = job->id ? job->id : store->next_id;
    store->next_id = MAX(store->next_id, job->id + 1);
    if (payload) {
        job->payload_key = job->key;
        add_payload(store, job, payload);
    }
    sql_write_record(store, ADD_JOB, 1, job);
}

bool store_import_job(Store *store, Job *job, const char *source)
{
    job->key = store->next_key++;
    sqlite3_bind_text(store->prepared[IMPORT_JOB], 1, source, -1, SQLITE_STATIC);
    sql_write_record(store, IMPORT_JOB, 2, job);
    return !store->failure && sqlite3_changes(store->db) > 0;
}

void store_update_job(Store *store, const Job *job)
{
    sql_write_record(store, UPDATE_JOB, 1, job);
}

void store_add_step(Store *store, const Job *job, const Step *step)
{
    sql_with_number(store, ADD_STEP, job->key);
    sql_write_record(store, ADD_STEP, 2, step);
}

void store_expire_payload(Store *store, const Job *job, Instant expires)
{
    sql_write(store, sql_with_numbers(store, EXPIRE_PAYLOAD, job->payload_key, expires));
}

Instant store_purge_payloads(Store *store, Instant now)
{
    /* Overwriting what is deleted takes as much room again, in the log. */
    sql_with_number(store, EXPIRED_BYTES, now);
    bool has_room = store_has_room(store, 2 * sql_read_number(store, EXPIRED_BYTES));
    sqlite3_exec(store->db, has_room ? "PRAGMA secure_delete = ON" : "PRAGMA secure_delete = FAST",
                 NULL, NULL, NULL);
    sql_write(store, sql_with_number(store, PURGE_PAYLOADS, now));
    Instant next = sql_read_number(store, NEXT_EXPIRY);
    return next ? next : NEVER;
}

void store_set_drain(Store *store, const Drain *drain)
{
    sql_write_record(store, drain->reason ? SET_DRAIN : DROP_DRAIN, 1, drain);
}

void store_set_usage(Store *store, const StoredUsage *charge)
{
    sql_write_record(store, SET_USAGE, 1, charge);
}

void store_set_balance(Store *store, const Balance *balance)
{
    sql_write_record(store, SET_BALANCE, 1, balance);
}

GPtrArray *store_active_jobs(Store *store, GError **error)
{
    return sql_read_all(store, ACTIVE_JOBS, sizeof(Job), (GDestroyNotify)job_destroy, error);
}

GPtrArray *store_recent_jobs(Store *store, const char *user, const JobScope *scope, Instant after,
                             int64_t most, GError **error)
{
    sqlite3_stmt *statement = sql_with_text(store, RECENT_JOBS, user, after);
    sqlite3_bind_int64(statement, 3, most);
    sqlite3_bind_text(statement, 4, scope ? scope->user : NULL, -1, SQLITE_STATIC);
    sqlite3_bind_int64(statement, 5, scope ? scope->uid : 0);
    sqlite3_bind_text(statement, 6, scope ? scope->accounts : NULL, -1, SQLITE_STATIC);
    return sql_read_all(store, RECENT_JOBS, sizeof(Job), (GDestroyNotify)job_destroy, error);
}

GPtrArray *store_drains(Store *store, GError **error)
{
    return sql_read_all(store, DRAINS, sizeof(Drain), (GDestroyNotify)drain_destroy, error);
}

GPtrArray *store_steps(Store *store, const Job *job, GError **error)
{
    sql_with_number(store, STEPS, job->key);
    return sql_read_all(store, STEPS, sizeof(Step), (GDestroyNotify)step_destroy, error);
}

static void stored_usage_destroy(void *charge)
{
    record_clear(stored_usage_fields, charge);
    g_free(charge);
}

GPtrArray *store_usage(Store *store, GError **error)
{
    return sql_read_all(store, USAGE, sizeof(StoredUsage), stored_usage_destroy, error);
}

static void balance_destroy(void *balance)
{
    record_clear(balance_fields, balance);
    g_free(balance);
}

GPtrArray *store_balances(Store *store, GError **error)
{
    return sql_read_all(store, BALANCES, sizeof(Balance), balance_destroy, error);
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
    return sql_finish(store, query, error);
}

bool store_visit_ended_in(Store *store, Period period, RunVisitor *visit, void *context,
                          GError **error)
{
    return visit_all(store, sql_with_numbers(store, ENDED_IN, period.from, period.until), visit,
                     context, error);
}

Instant store_nth_end(Store *store, Instant after, int64_t skipped)
{
    sql_with_numbers(store, NTH_END, after, skipped);
    return sql_read_number(store, NTH_END);
}

bool store_visit_ended_with_id(Store *store, int64_t id, RunVisitor *visit, void *context,
                               GError **error)
{
    return visit_all(store, sql_with_number(store, ENDED_WITH_ID, id), visit, context, error);
}

bool store_visit_page(Store *store, int64_t after_key, int64_t most, RunVisitor *visit,
                      void *context, GError **error)
{
    return visit_all(store, sql_with_numbers(store, PAGE_OF_JOBS, after_key, most), visit, context,
                     error);
}

void store_visit_same_id(Store *store, const Job *job, const char *first_source,
                         const char *last_source, RunVisitor *visit, void *context)
{
    sqlite3_stmt *query = sql_with_number(store, RUNS_WITH_SAME_ID, job->id);
    const char *texts[] = {job->array.tasks, first_source, last_source};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        sqlite3_bind_text(query, 2 + (int)i, texts[i], -1, SQLITE_STATIC);
    visit_all(store, query, visit, context, store->failure ? NULL : &store->failure);
}

static Job *first_job(Store *store, sqlite3_stmt *query)
{
    Job *job = next_job(query);
    sql_finish_for_commit(store, query);
    return job;
}

Job *store_find_job(Store *store, int64_t id)
{
    return first_job(store, sql_with_number(store, FIND_JOB, id));
}

Job *store_find_task(Store *store, int64_t array, int64_t task)
{
    Job *job = first_job(store, sql_with_numbers(store, FIND_TASK, array, task));
    if (job)
        return job;
    sqlite3_stmt *sets = sql_with_number(store, FIND_TASK_SETS, array);
    while ((job = next_job(sets)) && !idset_contains(job->array.tasks, task))
        job_destroy(job);
    sql_finish_for_commit(store, sets);
    return job;
}

Job *store_find_failed_task(Store *store, int64_t array)
{
    return first_job(store, sql_with_numbers(store, FIND_FAILED_TASK, array, JOB_COMPLETED));
}

void store_count_tasks(Store *store, int64_t array, int64_t *counts)
{
    sqlite3_stmt *query = sql_with_number(store, TASKS_BY_STATE, array);
    while (sqlite3_step(query) == SQLITE_ROW)
        counts[(unsigned)sqlite3_column_int(query, 0) % JOB_STATE_COUNT] +=
            idset_count((const char *)sqlite3_column_text(query, 1));
    sql_finish_for_commit(store, query);
}

bool store_read_payload(Store *store, const Job *job, Payload *payload, GError **error)
{
    sqlite3_stmt *query = sql_with_number(store, READ_PAYLOAD, job->payload_key);
    bool is_found = sqlite3_step(query) == SQLITE_ROW;
    if (is_found)
        row_read(query, payload_fields, payload);
    return sql_finish(store, query, error) &&
           (is_found || fail(error, ERROR_JOB_ENDED, "the job's script is no longer kept"));
}

GPtrArray *store_quota_use(Store *store, GError **error)
{
    return sql_read_all(store, QUOTA_USE, sizeof(UserHours), (GDestroyNotify)user_hours_destroy,
                        error);
}

GHashTable *store_use_in_period(Store *store, Period period, GError **error)
{
    g_autoptr(GHashTable) use = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    sqlite3_stmt *query = sql_with_numbers(store, USE_IN_PERIOD, period.from, period.until);
    while (sqlite3_step(query) == SQLITE_ROW) { /* GROUP BY would sort a year of runs */
        const char *account = (const char *)sqlite3_column_text(query, 0);
        double *sum = g_hash_table_lookup(use, account);
        if (!sum)
            g_hash_table_insert(use, g_strdup(account), sum = g_new0(double, 1));
        *sum += sqlite3_column_double(query, 1);
    }
    return sql_finish(store, query, error) ? g_steal_pointer(&use) : NULL;
}

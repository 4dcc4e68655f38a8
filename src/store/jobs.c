/* jobs.c - runs, their steps and payloads, and the drains that keep jobs from starting. */
#include "base/error.h"
#include "base/idset.h"
#include "store/space.h"
#include "store/sql.h"

#include <string.h>

#define LATEST_RUNS "SELECT COLUMNS FROM runs WHERE NOT superseded AND "
#define IN_ARRAY "+source = 'local' AND array_id > 0 AND array_id = ?1"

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

/* Counting reads every payload's size, so it is done only when the remembered sum is too high. */
bool store_user_exceeds(Store *store, uid_t uid, int64_t limit)
{
    QUERY sum = {"SELECT sum(bytes) FROM payload_info WHERE uid = ?"};
    const int64_t *known = g_hash_table_lookup(store->user_bytes, GUINT_TO_POINTER(uid));
    if (known && *known <= limit)
        return false;
    int64_t bytes = sql_read_number(BIND(store, &sum, NUMBER(uid)));
    g_hash_table_insert(store->user_bytes, GUINT_TO_POINTER(uid), g_memdup2(&bytes, sizeof bytes));
    return bytes > limit;
}

static void add_payload(Store *store, const Job *job, const Payload *payload)
{
    QUERY add = {"INSERT INTO payloads (key, COLUMNS) VALUES (?, PLACEHOLDERS)", payload_fields,
                 AFFECTS_SCHEDULER};
    QUERY info = {"INSERT INTO payload_info (key, uid, bytes) VALUES (?, ?, ?)", AFFECTS_SCHEDULER};
    int64_t bytes = store_job_bytes(job, payload);
    int64_t *known = g_hash_table_lookup(store->user_bytes, GUINT_TO_POINTER(job->uid));
    if (known)
        *known += bytes;
    sql_write(BIND(store, &add, NUMBER(job->key), RECORD(payload)));
    sql_write(BIND(store, &info, NUMBER(job->key), NUMBER(job->uid), NUMBER(bytes)));
}

void store_add_job(Store *store, Job *job, const Payload *payload)
{
    QUERY add = {"INSERT INTO runs" VALUES, job_fields, AFFECTS_SCHEDULER};
    job->key = store->next_key++;
    if (!job->id)
        job->id = store->next_id;
    store->next_id = MAX(store->next_id, job->id + 1);
    if (payload) {
        job->payload_key = job->key;
        add_payload(store, job, payload);
    }
    sql_write(BIND(store, &add, RECORD(job)));
}

bool store_import_job(Store *store, Job *job, const char *source)
{
    QUERY add = {"INSERT OR IGNORE INTO runs (source, COLUMNS) VALUES (?, PLACEHOLDERS)",
                 job_fields, AFFECTS_SCHEDULER};
    job->key = store->next_key++;
    sql_write(BIND(store, &add, TEXT(source), RECORD(job)));
    return !store->failure && sqlite3_changes(store->db) > 0;
}

void store_update_job(Store *store, const Job *job)
{
    QUERY update = {"UPDATE runs SET (COLUMNS) = (PLACEHOLDERS) WHERE key = ?1", job_fields,
                    AFFECTS_SCHEDULER};
    sql_write(BIND(store, &update, RECORD(job)));
}

void store_add_step(Store *store, const Job *job, const Step *step)
{
    QUERY add = {"REPLACE INTO steps (run, COLUMNS) VALUES (?, PLACEHOLDERS)", step_fields,
                 AFFECTS_SCHEDULER};
    sql_write(BIND(store, &add, NUMBER(job->key), RECORD(step)));
}

GPtrArray *store_steps(Store *store, const Job *job, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM steps WHERE run = ? ORDER BY number", step_fields};
    return sql_read_all(BIND(store, &list, NUMBER(job->key)), sizeof(Step),
                        (GDestroyNotify)step_destroy, error);
}

bool store_read_payload(Store *store, const Job *job, Payload *payload, GError **error)
{
    QUERY find = {"SELECT COLUMNS FROM payloads WHERE key = ?", payload_fields};
    Statement row = BIND(store, &find, NUMBER(job->payload_key));
    bool is_found = sql_next(row);
    if (is_found)
        sql_read_row(row, payload);
    return sql_finish(row, error) &&
           (is_found || fail(error, ERROR_JOB_ENDED, "the job's script is no longer kept"));
}

void store_expire_payload(Store *store, const Job *job, Instant expires)
{
    QUERY set = {"UPDATE payload_info SET expires = nullif(?, 0) WHERE key = ?", AFFECTS_SCHEDULER};
    sql_write(BIND(store, &set, NUMBER(expires), NUMBER(job->payload_key)));
}

Instant store_purge_payloads(Store *store, Instant now)
{
    QUERY expired = {"SELECT sum(bytes) FROM payload_info WHERE expires <= ?"};
    QUERY purge = {"DELETE FROM payload_info WHERE expires <= ?", AFFECTS_SCHEDULER};
    QUERY next_expiry = {"SELECT min(expires) FROM payload_info WHERE expires IS NOT NULL"};
    /* Overwriting what is deleted takes as much space again, in the log. */
    bool has_space =
        store_has_space(store, 2 * sql_read_number(BIND(store, &expired, NUMBER(now))));
    sqlite3_exec(store->db, has_space ? "PRAGMA secure_delete = ON" : "PRAGMA secure_delete = FAST",
                 NULL, NULL, NULL);
    sql_write(BIND(store, &purge, NUMBER(now)));
    Instant next = sql_read_number(BIND(store, &next_expiry));
    return next ? next : NEVER;
}

/* Of the DrainKinds, 1 is stored as `is_partition`, and 2 as a `cause`. */
void store_set_drain(Store *store, const Drain *drain)
{
    QUERY set = {"REPLACE INTO pauses (is_partition, name, reason, user, since)"
                 " VALUES (? = 1, ?, ?, ?, ?)",
                 drain_fields, AFFECTS_SCHEDULER};
    QUERY drop = {"DELETE FROM pauses WHERE (is_partition, name) = (? = 1, ?)", drain_fields,
                  AFFECTS_SCHEDULER};
    sql_write(BIND(store, drain->reason ? &set : &drop, RECORD(drain)));
}

GPtrArray *store_drains(Store *store, GError **error)
{
    QUERY list = {
        "SELECT COLUMNS FROM (SELECT iif(cause > 0, 2, is_partition) AS kind, * FROM pauses)",
        drain_fields};
    return sql_read_all(BIND(store, &list), sizeof(Drain), (GDestroyNotify)drain_destroy, error);
}

GPtrArray *store_active_jobs(Store *store, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM runs WHERE end_time = 0", job_fields};
    return sql_read_all(BIND(store, &list), sizeof(Job), (GDestroyNotify)job_destroy, error);
}

GPtrArray *store_recent_jobs(Store *store, const char *user, const JobScope *scope, Instant after,
                             int64_t limit, GError **error)
{
    QUERY list = {LATEST_RUNS
                  "+source = 'local' AND (?1 IS NULL OR user = ?1) AND"
                  " (?4 IS NULL OR (user = ?4 AND uid = ?5) OR instr(?6, ',' || account || ','))"
                  " AND end_time > ?2 ORDER BY end_time DESC LIMIT ?3",
                  job_fields};
    JobScope only = scope ? *scope : (JobScope){0};
    Statement rows = BIND(store, &list, TEXT(user), NUMBER(after), NUMBER(limit), TEXT(only.user),
                          NUMBER(only.uid), TEXT(only.accounts));
    return sql_read_all(rows, sizeof(Job), (GDestroyNotify)job_destroy, error);
}

static bool visit_all(Statement rows, RunVisitor *visit, void *context, GError **error)
{
    for (Job *job; (job = sql_next_record(rows, sizeof(Job))); job_destroy(job))
        visit(context, job);
    return sql_finish(rows, error);
}

bool store_visit_ended_in(Store *store, Period period, RunVisitor *visit, void *context,
                          GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM runs WHERE end_time >= max(?, 1) AND end_time < ?",
                  job_fields};
    Statement rows = BIND(store, &list, NUMBER(period.from), NUMBER(period.until));
    return visit_all(rows, visit, context, error);
}

Instant store_nth_end(Store *store, Instant after, int64_t skipped)
{
    QUERY nth = {"SELECT end_time FROM runs WHERE end_time > ? ORDER BY end_time LIMIT 1 OFFSET ?"};
    return sql_read_number(BIND(store, &nth, NUMBER(after), NUMBER(skipped)));
}

bool store_visit_ended_with_id(Store *store, int64_t id, RunVisitor *visit, void *context,
                               GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM runs WHERE +end_time > 0 AND +source = 'local' AND"
                  " ((source = 'local' AND id = ?1) OR (array_id > 0 AND array_id = ?1))",
                  job_fields};
    return visit_all(BIND(store, &list, NUMBER(id)), visit, context, error);
}

bool store_visit_page(Store *store, int64_t after_key, int64_t limit, RunVisitor *visit,
                      void *context, GError **error)
{
    QUERY list = {"SELECT COLUMNS FROM runs WHERE key > ? ORDER BY key LIMIT ?", job_fields};
    return visit_all(BIND(store, &list, NUMBER(after_key), NUMBER(limit)), visit, context, error);
}

void store_visit_same_id(Store *store, const Job *job, const char *first_source,
                         const char *last_source, RunVisitor *visit, void *context)
{
    QUERY list = {"SELECT COLUMNS FROM runs WHERE key IN ("
                  "SELECT key FROM runs WHERE source = 'local' AND id = ?1 UNION ALL "
                  "SELECT key FROM runs WHERE " IN_ARRAY " AND array_tasks = ?2 UNION ALL "
                  "SELECT key FROM runs WHERE source BETWEEN ?3 AND ?4)",
                  job_fields};
    Statement rows = BIND(store, &list, NUMBER(job->id), TEXT(job->array.tasks), TEXT(first_source),
                          TEXT(last_source));
    visit_all(rows, visit, context, sql_commit_error(store));
}

Job *store_find_job(Store *store, int64_t id)
{
    QUERY find = {LATEST_RUNS "source = 'local' AND id = ?", job_fields};
    return sql_read_first(BIND(store, &find, NUMBER(id)), sizeof(Job));
}

Job *store_find_task(Store *store, int64_t array, int64_t task)
{
    QUERY find = {LATEST_RUNS IN_ARRAY " AND array_tasks = CAST(?2 AS TEXT)", job_fields};
    QUERY list_sets = {LATEST_RUNS IN_ARRAY " AND array_tasks GLOB '*[,-]*'", job_fields};
    Job *job = sql_read_first(BIND(store, &find, NUMBER(array), NUMBER(task)), sizeof(Job));
    if (job)
        return job;
    Statement sets = BIND(store, &list_sets, NUMBER(array));
    while ((job = sql_next_record(sets, sizeof(Job))) && !idset_contains(job->array.tasks, task))
        job_destroy(job);
    sql_finish(sets, sql_commit_error(store));
    return job;
}

Job *store_find_failed_task(Store *store, int64_t array)
{
    QUERY find = {LATEST_RUNS IN_ARRAY " AND +end_time > 0 AND state != ?2", job_fields};
    return sql_read_first(BIND(store, &find, NUMBER(array), NUMBER(JOB_COMPLETED)), sizeof(Job));
}

void store_count_tasks(Store *store, int64_t array, int64_t *counts)
{
    QUERY list = {"SELECT state, array_tasks FROM runs WHERE NOT superseded AND " IN_ARRAY};
    Statement rows = BIND(store, &list, NUMBER(array));
    while (sql_next(rows))
        counts[(unsigned)sqlite3_column_int(rows.handle, 0) % JOB_STATE_COUNT] +=
            idset_count((const char *)sqlite3_column_text(rows.handle, 1));
    sql_finish(rows, sql_commit_error(store));
}

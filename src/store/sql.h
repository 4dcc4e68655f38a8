/* sql.h - the store's connection and its prepared statements. Nothing outside it includes this. */
#pragma once

#include "store/store.h"

#include <sqlite3.h>

typedef enum {
    BEGIN,
    COMMIT,
    NEXT_KEY,
    NEXT_ID,
    ADD_JOB,
    IMPORT_JOB,
    UPDATE_JOB,
    PAGE_OF_JOBS,
    ACTIVE_JOBS,
    ENDED_IN,
    NTH_END,
    ENDED_WITH_ID,
    RUNS_WITH_SAME_ID,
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
    ADD_PAYLOAD_INFO,
    EXPIRED_BYTES,
    BYTES_OF_USER,
    NEXT_EXPIRY,
    SET_DRAIN,
    DROP_DRAIN,
    DRAINS,
    SET_USAGE,
    USAGE,
    BALANCES,
    QUOTA_USE,
    USE_IN_PERIOD,
    SET_GRANT,
    GRANTS,
    ADD_TOP_UP,
    TOP_UPS,
    ADD_YEARLY_SHARE,
    DROP_PROPOSAL,
    YEARLY_SHARES,
    SET_RESERVATION,
    RESERVATIONS,
    ADD_RESERVED_PART,
    RESERVED_PARTS,
    ADD_AUDIT,
    AUDIT,
    SET_POLICY_SUMMARY,
    DROP_POLICY_SUMMARY,
    POLICY_SUMMARY,
    FORECASTS,
    INSTANT_STARTS,
    LATEST_ENDED,
    RECENT_JOBS,
    TASKS_BY_STATE,

    /* What these write changes nothing for the scheduler. */
    FIRST_ASIDE,
    ADD_FORECAST = FIRST_ASIDE,
    PURGE_FORECASTS,
    SET_BALANCE,
    SET_USE,
    USE_OF_RUN,
    SET_GPU_USE,
    GPU_USES,
    KNOWN_GPUS,
    DROP_KNOWN_GPUS,
    ADD_KNOWN_GPU,
    SET_WITHHOLDING,
    WITHHOLDINGS,
    SET_TIME_SERIES,
    TIME_SERIES,
    AGED_TIME_SERIES,
    PURGE_TIME_SERIES,
    ADD_SHARE_SAMPLE,
    SHARE_SAMPLES,
    FIRST_SHARE_TIME,
    LAST_SHARE_TIME,
    PURGE_SHARE_SAMPLES,
    SCAN_RUNS,
    RUNS_IN_PERIOD,
    ALERTED_AT,
    SET_ALERTED,
    DROP_ALERTED,
    PURGE_ALERTED,
    NEXT_ALERT_ID,
    SET_ALERT,
    FIND_ALERT,
    LAST_OF_SERIES,
    COUNT_ALERTS,
    HURRY_DIGESTS,
    CLOSE_DIGESTS,
    PURGE_ALERTS,
    SET_INBOX,
    INBOX,
    COUNT_UNCLEARED,
    CLEAR_INBOX,
    SET_DELIVERY,
    DROP_DELIVERY,
    NEXT_DELIVERY,
    COUNT_DELIVERIES,
    ADD_LOGIN,
    FIND_LOGIN,
    DROP_LOGIN,
    DROP_LOGINS,
    TRIM_LOGINS,
    PURGE_LOGINS,
    NOTE,
    SET_NOTE,
    COUNT_ACTIVE,
    DROP_ACTIVE, /* these, up to DROP_NOTES, are a change of engine */
    RETIRE_RUNS,
    DROP_FORECASTS,
    DROP_DRAINS,
    DROP_NOTES,
    LAST_END,
    FIND_RUN,
    SUPERSEDE,
    DROP_USAGE,
    DROP_BALANCES,
    FORMER_QUOTA_USE,
    STATEMENT_COUNT,
} Statement;

typedef struct {
    CommitHook *call;
    void *context;
} PendingHook;

struct Store {
    sqlite3 *db;
    sqlite3_stmt *prepared[STATEMENT_COUNT];
    int64_t next_key, next_id; /* counted here, so that they differ even while writes fail */
    int64_t revision, outbox_revision, decisions_revision;
    bool is_open;    /* it was not refused */
    GError *failure; /* of the first write that failed since the last commit */
    GQueue hooks;    /* PendingHooks, for the next commit */

    char *write_fault; /* see store_write_fault */
    bool has_changes;  /* in the open transaction */
    bool caches_decisions;
    GByteArray *decisions; /* the cache, as decisions_write makes it; or NULL */
    GHashTable
        *user_bytes; /* by uid: what their jobs had when last counted, plus what they added */
};

/* Each binds the first parameters, and returns the statement. */
sqlite3_stmt *sql_with_number(Store *store, Statement statement, int64_t number);
sqlite3_stmt *sql_with_numbers(Store *store, Statement statement, int64_t first, int64_t second);
sqlite3_stmt *sql_with_text(Store *store, Statement statement, const char *text, int64_t number);

/* Readies a statement for its next use, and reports what went wrong in this one. */
bool sql_finish(Store *store, sqlite3_stmt *statement, GError **error);

/* For a read that later writes rest on: if it failed, so does the commit. */
void sql_finish_for_commit(Store *store, sqlite3_stmt *statement);
int64_t sql_read_number(Store *store, Statement statement);
void *sql_read_first(Store *store, Statement statement, size_t size); /* NULL without a row */

/* Opens a transaction if there is none. A failure is kept for the commit. */
void sql_write(Store *store, sqlite3_stmt *statement);

/* Binds the record from parameter `first` on, and writes it. */
void sql_write_record(Store *store, Statement statement, int first, const void *record);

/* Appends a record of `size` bytes for each row. */
bool sql_read_into(Store *store, Statement statement, size_t size, GPtrArray *records,
                   GError **error);

/* Returns a new array that owns a record of `size` bytes for each row; NULL on failure. */
GPtrArray *sql_read_all(Store *store, Statement statement, size_t size, GDestroyNotify destroy,
                        GError **error);

extern const Field stored_usage_fields[], balance_fields[], key_value_fields[],
    time_series_row_fields[], share_sample_fields[], known_gpu_fields[];

/* COLUMNS and PLACEHOLDERS stand for the record's columns and for a parameter for each. */
typedef struct {
    const Field *record;
    const char *sql;
} StatementText;

extern const StatementText statements[STATEMENT_COUNT];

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
    ENDED_SINCE,
    ENDED_WITH_ID,
    NAMESAKES,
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
    QUOTA_USE,
    USE_IN_PERIOD,
    SET_GRANT,
    GRANTS,
    ADD_TOP_UP,
    TOP_UPS,
    ADD_ALLOTMENT,
    DROP_PROPOSAL,
    ALLOTMENTS,
    SET_RESERVATION,
    RESERVATIONS,
    ADD_PIECE,
    PIECES,
    ADD_AUDIT,
    AUDIT,
    SET_TERMS,
    DROP_TERMS,
    TERMS,
    ADD_FORECAST,
    FORECASTS,
    INSTANT_STARTS,
    LATEST_ENDED,
    STATEMENT_COUNT,
} Statement;

struct Store {
    sqlite3 *db;
    sqlite3_stmt *prepared[STATEMENT_COUNT];
    int64_t next_key, next_id; /* counted here, so that they differ even while writes fail */
    int64_t forecasts_added;
    GError *failure; /* of the first write that failed since the last commit */
};

/* Each binds the first parameters, and returns the statement. */
sqlite3_stmt *sql_with_number(Store *store, Statement statement, int64_t number);
sqlite3_stmt *sql_with_numbers(Store *store, Statement statement, int64_t first, int64_t second);

/* Readies a statement for its next use, and reports what went wrong in this one. */
bool sql_finish(Store *store, sqlite3_stmt *statement, GError **error);

/* For a read that later writes rest on: if it failed, so does the commit. */
void sql_finish_for_commit(Store *store, sqlite3_stmt *statement);
int64_t sql_read_number(Store *store, Statement statement);

/* The second binds the record from parameter `first` on. */
void sql_write(Store *store, sqlite3_stmt *statement);
void sql_write_record(Store *store, Statement statement, int first, const void *record);

/* Appends a record of `size` bytes for each row. */
bool sql_read_into(Store *store, Statement statement, size_t size, GPtrArray *records,
                   GError **error);

/* Likewise, to a new array that owns them; NULL on failure. */
GPtrArray *sql_read_all(Store *store, Statement statement, size_t size, GDestroyNotify destroy,
                        GError **error);

extern const Field charge_fields[], terms_fields[];

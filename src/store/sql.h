/* sql.h - the store's connection and its queries. Nothing outside the store includes this.
 *
 * A query is declared where it is run:
 *
 *     QUERY find = {"SELECT COLUMNS FROM alerts WHERE id = ?", alert_fields};
 *     return sql_read_first(BIND(store, &find, NUMBER(id)), sizeof(Alert));
 *
 * The linker gathers all queries into one array. store_open prepares the whole array, so a query
 * that does not fit the schema fails at the start, and so does a store that lacks a table. */
#pragma once

#include "store/store.h"

#include <sqlite3.h>

typedef struct {
    CommitHook *call;
    void *context;
} PendingHook;

struct Store {
    sqlite3 *db;
    sqlite3_stmt **prepared;   /* one for each Query; NULL until it is needed */
    int64_t next_key, next_id; /* counted here, so that they differ even while writes fail */
    int64_t revision, outbox_revision;
    bool is_open;           /* it was not refused */
    GError *failure;        /* of the first write that failed since the last commit */
    GQueue hooks;           /* PendingHooks, for the next commit */
    char *write_fault;      /* see store_write_fault */
    bool has_changes;       /* in the open transaction */
    GByteArray *decisions;  /* the cache, as decisions_write makes it; or NULL */
    GHashTable *user_bytes; /* by uid: their jobs' bytes at the last count, plus those added */
};

/* Its size equals its alignment, so that the linker leaves no gap of part of a Query. */
typedef struct __attribute__((aligned(32))) {
    const char *sql;        /* COLUMNS and PLACEHOLDERS stand for one of each per field */
    const Field *record;    /* may be NULL */
    bool affects_scheduler; /* what it writes changes store_revision */
} Query;

#define AFFECTS_SCHEDULER .affects_scheduler = true

/* This ends an INSERT or a REPLACE of a whole record. */
#define VALUES " (COLUMNS) VALUES (PLACEHOLDERS)"

/* Declares a Query, or an array of them. */
#define QUERY static __attribute__((section("queries"), used)) Query

/* The value of a parameter. A record gives one parameter for each field of the query's record. */
typedef struct {
    enum { PARAMETER_END, PARAMETER_NUMBER, PARAMETER_TEXT, PARAMETER_RECORD } kind;
    const void *pointer;
    int64_t number;
} Parameter;

#define NUMBER(value) ((Parameter){PARAMETER_NUMBER, NULL, value})
#define TEXT(value) ((Parameter){PARAMETER_TEXT, value})
#define RECORD(value) ((Parameter){PARAMETER_RECORD, value})

/* A query that is ready to run. */
typedef struct {
    Store *store;
    const Query *query;
    sqlite3_stmt *handle;
} Statement;

/* Binds the parameters in order, and ignores any that the query lacks. Texts and records must last
 * until the statement is finished. */
Statement sql_bind(Store *store, const Query *query, const Parameter *parameters);
#define BIND(store, query, ...) sql_bind(store, query, (Parameter[]){__VA_ARGS__ __VA_OPT__(, ){0}})

/* Returns a store without a connection. */
Store *sql_create(void);
bool sql_connect(Store *store, const char *path, int mode, GError **error);
bool sql_prepare_all(Store *store, GError **error);

/* Reads the next key and the next id. Fails if that or an earlier read has failed. */
bool sql_read_counters(Store *store, GError **error);

/* Opens a transaction if there is none. A failure is kept for the commit. */
void sql_write(Statement statement);

/* Moves to the next row, and returns whether there is one. */
static inline bool sql_next(Statement statement)
{
    return sqlite3_step(statement.handle) == SQLITE_ROW;
}

/* Fills in `record` from the current row. A field whose column is NULL is left as it is. */
void sql_read_row(Statement statement, void *record);

/* Returns the next row as a new record of `size` bytes, or NULL. */
void *sql_next_record(Statement statement, size_t size);

/* Resets a statement for its next use, and reports what went wrong in this one. */
bool sql_finish(Statement statement, GError **error);

/* Returns the `error` to use for a read that later writes depend on. It makes the commit fail. */
static inline GError **sql_commit_error(Store *store)
{
    return store->failure ? NULL : &store->failure;
}

/* Returns the first column of the first row, or 0. A failure makes the commit fail. */
int64_t sql_read_number(Statement statement);
char *sql_read_text(Statement statement);

/* Returns a new record of `size` bytes, or NULL without a row. A failure makes the commit fail. */
void *sql_read_first(Statement statement, size_t size);

/* Appends a record of `size` bytes for each row. */
bool sql_read_into(Statement statement, size_t size, GPtrArray *records, GError **error);

/* Returns a new array that owns a record of `size` bytes for each row; NULL on failure. */
GPtrArray *sql_read_all(Statement statement, size_t size, GDestroyNotify destroy, GError **error);

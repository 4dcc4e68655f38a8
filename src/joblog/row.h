/* row.h - one row of a table, read as a run. */
#pragma once

#include "joblog/layout.h"
#include "joblog/timestamps.h"

typedef enum { ROW_RUN, ROW_STEP, ROW_BAD, ROW_AMBIGUOUS_DATE } RowKind;

/* This stays the same from row to row. */
typedef struct {
    const TableLayout *layout;
    GTimeZone *zone;
    DateOrder order;
} RowReader;

typedef struct {
    RowKind kind;
    Run run;                             /* without its texts and names */
    const char *text[COLUMN_KIND_COUNT]; /* borrowed; NULL where there is no such cell */
    char gpu_type[32];
    bool has_bare_limit; /* a number, in no known unit */
    const char *flaw;    /* why it is bad; NULL if the cell of `flawed` cannot be read */
    ColumnKind flawed;
} Row;

/* Fills `row` from the cells, which may be fewer than the columns. It strips them in place. */
void row_read_cells(const RowReader *reader, char **cells, guint count, Row *row);

/* Reads a row with too many cells. It tries each way of giving the spare cells to columns of free
 * text, and succeeds if all that make sense agree. The row borrows from `texts`. */
bool row_repair(const RowReader *reader, const GPtrArray *cells, GPtrArray *texts, Row *row);

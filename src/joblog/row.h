/* row.h - one row of a table, read as a run. */
#pragma once

#include "joblog/layout.h"
#include "joblog/timestamps.h"

typedef enum { ROW_RUN, ROW_STEP, ROW_BAD, ROW_AMBIGUOUS_DATE } RowKind;

/* What stays the same from row to row. */
typedef struct {
    const TableLayout *layout;
    GTimeZone *zone;
    DateOrder order;
    int place[COLUMN_KIND_COUNT]; /* of the first column of each kind; or -1 */
} RowReader;

typedef struct {
    RowKind kind;
    Run run;                             /* without its texts and names */
    const char *text[COLUMN_KIND_COUNT]; /* borrowed; NULL where there is no such cell */
    char gpu_type[32];
    bool has_bare_limit; /* a number, in no known unit */
    const char *flaw;    /* of one that is bad; NULL if that is the cell of `flawed` */
    ColumnKind flawed;
} Row;

void row_reader_init(RowReader *reader, const TableLayout *layout, GTimeZone *zone,
                     DateOrder order);

/* `cells` may be fewer than the columns. Their blanks are stripped in place. */
void row_read_cells(const RowReader *reader, char **cells, guint count, Row *row);

/* Whether two readings of a row agree on everything that is used of it but its title. */
bool row_agrees(const Row *a, const Row *b);

/* json_table.h - a table with one row for each object of a JSON array. */
#pragma once

#include "base/table.h"
#include "client/output.h"

/* Returns the text for a value, which may be NULL or a JSON null. */
typedef const char *ValueFormatter(Output *out, const json_t *value);

typedef struct {
    const char *heading;    /* as in table_create; NULL ends a list of columns */
    const char *path;       /* such as "waits.jobs"; NULL selects the whole object */
    ValueFormatter *format; /* NULL shows the value as it is, and null as an empty cell */
} JsonColumn;

void json_table_write(Output *out, const TableFormat *format, FILE *file, const JsonColumn *columns,
                      const json_t *rows);

/* Prints aligned text. If there are no rows, it prints `if_empty` unless that is NULL. */
void json_table_print(Output *out, const JsonColumn *columns, const json_t *rows,
                      const char *if_empty);

ValueFormatter as_integer;   /* 1234 */
ValueFormatter as_count;     /* 1,234 */
ValueFormatter as_number;    /* 12.34, with at most two decimals */
ValueFormatter as_percent;   /* 12.3%, or "-" for null */
ValueFormatter as_duration;  /* a number of seconds, without its sign; or "-" for null */
ValueFormatter as_date;      /* 2026-03-01, or nothing for null */
ValueFormatter as_date_time; /* 2026-03-01 14:05 */
ValueFormatter as_timestamp; /* 2026-03-01T14:05:00-03:00 */
ValueFormatter as_list;      /* an array of texts, with commas between them */

/* json_table.h - a table with one row for each object of a JSON array. */
#pragma once

#include "base/table.h"
#include "client/output.h"

/* A list of columns ends with one that has no heading. A value that is missing gives an empty cell,
 * or "-" in a column that is aligned to the right. A column with only a heading shows the member of
 * that name. */
typedef struct {
    const char *heading; /* as in table_create */
    const char *value;   /* a placeholder of text/sentence.h, such as "waits.jobs:count" */
    const char *(*describe)(Output *out, const json_t *row); /* used in place of `value` */
} JsonColumn;

void json_table_write(Output *out, const TableFormat *format, FILE *file, const JsonColumn *columns,
                      const json_t *rows);

/* Prints aligned text. If there are no rows, it prints `if_empty` unless that is NULL. */
void json_table_print(Output *out, const JsonColumn *columns, const json_t *rows,
                      const char *if_empty);

/* Prints CSV with a row for each item of each group's list `key`. The columns name the members of
 * an item directly, and those of its group as "group.NAME". */
void json_table_print_grouped_csv(Output *out, const JsonColumn *columns, const json_t *groups,
                                  const char *key);

/* table_format.h - what a format of tables must provide. Only base/table*.c include this. */
#pragma once

#include "base/table.h"

#include <stdbool.h>

struct Table {
    const TableFormat *format;
    FILE *file;
    size_t column_count;
    bool *is_right_aligned; /* for each column */
    size_t row, column;     /* of the next cell; row 0 has the headings */
    GString *scratch;
    GPtrArray *cells; /* the texts of all rows, if the format has no write_cell */
};

struct TableFormat {
    /* Writes the cell at the table's row and column; `text` has only printable characters. If this
     * is NULL, the table keeps its cells for `finish`. */
    void (*write_cell)(const Table *table, const char *text, bool is_number);

    /* Writes whatever follows the last cell. It may be NULL. */
    void (*finish)(const Table *table);
};

/* table_text.c - aligned text. It has its own file, so that only the programs that print this
 * format link libsmartcols. */
#include "base/table_format.h"

#include <libsmartcols/libsmartcols.h>

static void finish_text(const Table *table)
{
    struct libscols_table *layout = scols_new_table();
    scols_table_set_stream(layout, table->file);
    scols_table_set_column_separator(layout, "  ");
    char **cell = (char **)table->cells->pdata;
    for (size_t i = 0; i < table->column_count; i++)
        scols_table_new_column(layout, *cell++, 0, table->is_right_aligned[i] ? SCOLS_FL_RIGHT : 0);
    for (size_t row = 1; row < table->row; row++) {
        struct libscols_line *line = scols_table_new_line(layout, NULL);
        for (size_t i = 0; i < table->column_count; i++)
            scols_line_set_data(line, i, *cell++);
    }
    scols_print_table(layout);
    scols_unref_table(layout);
}

const TableFormat table_text = {.finish = finish_text};

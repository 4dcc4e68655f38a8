#include "cmd/fatia/table.h"

#include "base/text.h"

Table *table_create(const char *const *headings)
{
    Table *table = scols_new_table();
    scols_table_set_column_separator(table, "  ");
    for (; *headings; headings++)
        scols_table_new_column(table, *headings + (**headings == '>'), 0,
                               **headings == '>' ? SCOLS_FL_RIGHT : 0);
    return table;
}

void table_add(Table *table, const char *const *cells)
{
    struct libscols_line *line = scols_table_new_line(table, NULL);
    for (size_t i = 0; i < scols_table_get_ncols(table); i++)
        scols_line_refer_data(line, i, text_printable(cells[i] ? cells[i] : ""));
}

void table_finish(Table *table)
{
    scols_print_table(table);
    scols_unref_table(table);
}

void table_finish_or(Table *table, const char *if_empty)
{
    if (scols_table_is_empty(table))
        puts(if_empty);
    table_finish(table);
}

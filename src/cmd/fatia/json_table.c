#include "cmd/fatia/json_table.h"

#include <float.h>
#include <string.h>

static void put_cell(Output *out, Table *table, const JsonColumn *column, const json_t *row)
{
    /* A number without a format stays a number, for CSV. */
    const char *value = column->value ? column->value : column->heading;
    const json_t *bare = strchr(value, ':') ? NULL : json_find(row, value);
    if (column->describe) {
        table_put(table, column->describe(out, row));
    } else if (json_is_number(bare)) {
        table_put_number(table, json_number_value(bare), DBL_DIG);
    } else if (json_is_boolean(bare)) {
        table_put(table, json_is_true(bare) ? "true" : "false");
    } else {
        g_autofree char *text = sentence_value(OUTPUT_LOCALE(out), value, row);
        table_put(table, !text && *column->heading == '>' ? "-" : text);
    }
}

void json_table_write(Output *out, const TableFormat *format, FILE *file, const JsonColumn *columns,
                      const json_t *rows)
{
    g_autoptr(GPtrArray) headings = g_ptr_array_new();
    for (const JsonColumn *column = columns; column->heading; column++)
        g_ptr_array_add(headings, (char *)column->heading);
    g_ptr_array_add(headings, NULL);
    Table *table = table_create(format, file, (const char **)headings->pdata);
    FOR_EACH_JSON(row, rows)
        for (const JsonColumn *column = columns; column->heading; column++)
            put_cell(out, table, column, row);
    table_finish(table);
}

void json_table_print(Output *out, const JsonColumn *columns, const json_t *rows,
                      const char *if_empty)
{
    if (json_array_size(rows) > 0)
        json_table_write(out, &table_text, stdout, columns, rows);
    else if (if_empty)
        puts(if_empty);
}

void json_table_print_grouped_csv(Output *out, const JsonColumn *columns, const json_t *groups,
                                  const char *key)
{
    g_autoptr(json_t) rows = json_array();
    FOR_EACH_JSON(group, groups)
        FOR_EACH_JSON(item, json_object_get(group, key))
            json_array_append_new(
                rows, JSON_SET(json_copy((json_t *)item), {"group", json_incref((json_t *)group)}));
    json_table_write(out, &table_csv, stdout, columns, rows);
}

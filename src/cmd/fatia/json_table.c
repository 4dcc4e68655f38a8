#include "cmd/fatia/json_table.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* A step of the path is a key in an object, or an index in an array. */
static const json_t *value_at(const json_t *value, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path ? path : "", ".", -1);
    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, strtoul(*step, NULL, 10))
                                     : json_object_get(value, *step);
    return value;
}

static void put_value(Output *out, Table *table, const JsonColumn *column, const json_t *value)
{
    if (column->format)
        table_put(table, column->format(out, value));
    else if (json_is_number(value))
        table_put_number(table, json_number_value(value), DBL_DIG);
    else if (json_is_boolean(value))
        table_put(table, json_is_true(value) ? "true" : "false");
    else
        table_put(table, json_string_value(value));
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
            put_value(out, table, column, value_at(row, column->path));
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

const char *as_integer(Output *out, const json_t *value)
{
    return output_format(out, "%" PRId64, (int64_t)json_integer_value(value));
}

const char *as_count(Output *out, const json_t *value)
{
    GString *digits = g_string_new(NULL);
    g_string_printf(digits, "%.0f", json_number_value(value));
    for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
        g_string_insert_c(digits, at, ',');
    return output_keep(out, g_string_free(digits, FALSE));
}

const char *as_number(Output *out, const json_t *value)
{
    return output_number(out, json_number_value(value));
}

const char *as_percent(Output *out, const json_t *value)
{
    return json_is_number(value) ? output_format(out, "%.1f%%", 100 * json_number_value(value))
                                 : "-";
}

const char *as_duration(Output *out, const json_t *value)
{
    Duration duration = llround(fabs(json_number_value(value))) * SECOND;
    return json_is_number(value) ? output_duration(out, duration) : "-";
}

static const char *format_time(Output *out, const json_t *value, const char *format)
{
    Instant time = llround(json_number_value(value) * SECOND);
    return json_is_number(value) ? output_clock(out, time, format) : NULL;
}

const char *as_date(Output *out, const json_t *value)
{
    return format_time(out, value, "%F");
}

const char *as_date_time(Output *out, const json_t *value)
{
    return format_time(out, value, "%F %H:%M");
}

const char *as_timestamp(Output *out, const json_t *value)
{
    return format_time(out, value, "%FT%T%:z");
}

const char *as_list(Output *out, const json_t *value)
{
    return output_list(out, value, ", ");
}

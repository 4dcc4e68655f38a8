#include "base/table_format.h"

#include "base/foreach.h"
#include "base/text.h"

#include <csv.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_NUMBER_LENGTH = 32 };

Table *table_create(const TableFormat *format, FILE *file, const char *const *headings)
{
    size_t count = g_strv_length((char **)headings);
    Table *table = NEW(Table, .format = format, .file = file, .column_count = count,
                       .is_right_aligned = g_new(bool, count), .scratch = g_string_new(NULL),
                       .cells = g_ptr_array_new_with_free_func(g_free));
    for (size_t i = 0; i < count; i++) {
        table->is_right_aligned[i] = *headings[i] == '>';
        table_put(table, headings[i] + table->is_right_aligned[i]);
    }
    return table;
}

static void put_cell(Table *table, const char *text, bool is_number)
{
    if (table->format->write_cell)
        table->format->write_cell(table, text, is_number);
    else
        g_ptr_array_add(table->cells, g_strdup(text));
    if (++table->column == table->column_count) {
        table->column = 0;
        table->row++;
    }
}

void table_put(Table *table, const char *text)
{
    text_append_printable(g_string_truncate(table->scratch, 0), text ? text : "");
    put_cell(table, table->scratch->str, false);
}

void table_put_number(Table *table, double number, int digits)
{
    char text[MAX_NUMBER_LENGTH] = "";
    if (isfinite(number))
        snprintf(text, sizeof text, "%.*g", digits, number);
    put_cell(table, text, true);
}

void table_put_integer(Table *table, gint64 number)
{
    char text[MAX_NUMBER_LENGTH];
    snprintf(text, sizeof text, "%" PRId64, number);
    put_cell(table, text, true);
}

void table_add(Table *table, const char *const *cells)
{
    for (size_t i = 0; i < table->column_count; i++)
        table_put(table, cells[i]);
}

void table_finish(Table *table)
{
    if (table->format->finish)
        table->format->finish(table);
    g_ptr_array_unref(table->cells);
    g_string_free(table->scratch, TRUE);
    g_free(table->is_right_aligned);
    g_free(table);
}

void table_finish_or(Table *table, const char *if_empty)
{
    if (table->row == 1)
        fprintf(table->file, "%s\n", if_empty);
    table_finish(table);
}

static bool is_last_column(const Table *table)
{
    return table->column + 1 == table->column_count;
}

/* A text that a spreadsheet could read as a formula gets a leading apostrophe. */
static void write_csv_cell(const Table *table, const char *text, bool is_number)
{
    const char *first = text + strspn(text, " ");
    g_autofree char *guarded = NULL;
    if (!is_number && *first && strchr("=+-@", *first)) {
        guarded = g_strconcat("'", text, NULL);
        text = guarded;
    }
    if (!is_number && strpbrk(text, ",;\""))
        csv_fwrite(table->file, text, strlen(text));
    else
        fputs_unlocked(text, table->file);
    putc_unlocked(is_last_column(table) ? '\n' : ',', table->file);
}

const TableFormat table_csv = {.write_cell = write_csv_cell};

static void write_html_cell(const Table *table, const char *text, bool is_number)
{
    const char *tag = table->row == 0 ? "th" : "td";
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    if (table->column == 0)
        fputs(table->row == 0 ? "<div><table>\n<tr>" : "<tr>", table->file);
    fprintf(table->file, "<%s%s>%s</%s>\n%s", tag,
            table->is_right_aligned[table->column] ? " class=\"r\"" : "", escaped, tag,
            is_last_column(table) ? "</tr>\n" : "");
}

static void finish_html(const Table *table)
{
    fputs("</table></div>\n", table->file);
}

const TableFormat table_html = {.write_cell = write_html_cell, .finish = finish_html};

/* The cells are padded, so that the table is also easy to read in a terminal. */
static void finish_markdown(const Table *table)
{
    size_t count = table->column_count;
    g_autofree long *widths = g_new0(long, count);
    FOR_EACH(const char, text, table->cells)
        widths[text_index % count] = MAX(widths[text_index % count], g_utf8_strlen(text, -1));
    for (size_t row = 0; row < table->row; row++) {
        for (size_t i = 0; i < count; i++) {
            const char *text = table->cells->pdata[row * count + i];
            fprintf(table->file, "| %s%*s ", text, (int)(widths[i] - g_utf8_strlen(text, -1)), "");
        }
        fputs("|\n", table->file);
        for (size_t i = 0; row == 0 && i < count; i++) {
            g_autofree char *rule = g_strnfill(widths[i] + 2, '-');
            fprintf(table->file, "|%s%s", rule, i + 1 < count ? "" : "|\n");
        }
    }
}

const TableFormat table_markdown = {.finish = finish_markdown};

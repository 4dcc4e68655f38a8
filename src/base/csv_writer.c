#include "base/csv_writer.h"

#include "base/text.h"

#include <csv.h>
#include <string.h>

void csv_write_text(FILE *out, const char *text)
{
    g_autofree char *printable = text_printable(text);
    const char *first = printable + strspn(printable, " ");
    g_autofree char *safe =
        g_strconcat(*first && strchr("=+-@", *first) ? "'" : "", printable, NULL);
    if (strpbrk(safe, ",;\""))
        csv_fwrite(out, safe, strlen(safe));
    else
        fputs(safe, out);
}

void csv_print_row(json_t *cells)
{
    FOR_EACH_JSON(cell, cells) {
        fputs(cell_index ? "," : "", stdout);
        if (json_is_string(cell))
            csv_write_text(stdout, json_string_value(cell));
        else if (json_is_number(cell))
            printf("%.15g", json_number_value(cell));
        else if (json_is_boolean(cell))
            fputs(json_is_true(cell) ? "true" : "false", stdout);
    }
    putchar('\n');
    json_decref(cells);
}

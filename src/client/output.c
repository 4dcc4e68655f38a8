#include "client/output.h"

#include "base/calendar.h"
#include "base/text.h"
#include "os/user.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MAX_LINE_WIDTH = 100 };

Output output_open(const json_t *report)
{
    return (Output){.report = report,
                    .now = json_instant_at(report, "now"),
                    .zone = calendar_zone(json_text_at(report, "timezone")),
                    .reader = user_name(geteuid()),
                    .strings = string_pool_create()};
}

void output_close(Output *out)
{
    g_time_zone_unref(out->zone);
    g_free(out->reader);
    g_ptr_array_unref(out->strings);
}

const char *output_time(Output *out, Instant instant)
{
    return output_keep(out, calendar_format_near(instant, out->now, out->zone));
}

const char *output_clock(Output *out, Instant instant, const char *format)
{
    return output_keep(out, calendar_format(instant, out->zone, format));
}

const char *output_number(Output *out, double number)
{
    return output_format(out, "%.12g", round(number * 100) / 100);
}

const char *output_list(Output *out, const json_t *texts, const char *separator)
{
    return output_keep(out, sentence_join(texts, separator));
}

const char *output_fill(Output *out, const json_t *values, const char *template)
{
    return output_keep(out, sentence_format(OUTPUT_LOCALE(out), template, values));
}

const char *output_resources(Output *out, const json_t *object)
{
    Resources resources = {json_count_at(object, "cpus"), json_count_at(object, "memory_bytes"),
                           json_count_at(object, "gpus")};
    return output_keep(out, resources_format(&resources));
}

/* Returns the width at which text wraps. In a pipe a paragraph stays on one line, for grep. */
static long line_width(void)
{
    struct winsize terminal;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col
               ? MIN(terminal.ws_col, MAX_LINE_WIDTH)
               : G_MAXINT;
}

void output_print(const char *lead, const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
    g_autofree char *printable = text_printable(text);
    g_auto(GStrv) words = g_strsplit(printable, " ", -1);

    long width = line_width();
    int indent = printf("%s", lead);
    long column = indent;
    for (char **word = words; *word; word++) {
        long length = g_utf8_strlen(*word, -1);
        if (word != words && column + 1 + length > width)
            column = printf("\n%*s", indent, "") - 1;
        else if (word != words)
            column += printf(" ");
        fputs(*word, stdout);
        column += length;
    }
    putchar('\n');
}

bool output_hides(const Output *out, const char *kind)
{
    FOR_EACH_JSON(hidden, json_object_get(out->report, "private"))
        if (g_strcmp0(json_string_value(hidden), kind) == 0)
            return true;
    return false;
}

void output_print_privacy(Output *out)
{
    if (json_object_get(out->report, "private"))
        print_filled(out, out->report,
                     "This leaves out what Slurm's PrivateData hides from you ({private}).");
}

void print_json(const json_t *report)
{
    json_dumpf(report, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    putchar('\n');
}

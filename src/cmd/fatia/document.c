#include "cmd/fatia/document.h"

#include "base/text.h"
#include "joblog/log.h"
#include "os/file.h"

#include <inttypes.h>
#include <stdio.h>

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n"
    "<style>\n"
    "body { font: 16px/1.5 system-ui, sans-serif; color: #1d2733; background: #fff;\n"
    "  max-width: 52rem; margin: 2.5rem auto; padding: 0 1rem }\n"
    "h1 { font-size: 1.8rem; line-height: 1.2; overflow-wrap: anywhere }\n"
    "h2 { font-size: 1.2rem; margin-top: 2.5rem; padding-top: 1rem; border-top: 1px solid "
    "#d8dee6;\n"
    "  break-after: avoid }\n"
    "div { overflow-x: auto }\n"
    "table { border-collapse: collapse; width: 100%; margin: 1rem 0; font-size: .9rem;\n"
    "  font-variant-numeric: tabular-nums }\n"
    "th, td { text-align: left; padding: .25rem .6rem; border-bottom: 1px solid #e8ecf1 }\n"
    "th { font-size: .75rem; color: #566373 }\n"
    ".r { text-align: right; white-space: nowrap }\n"
    "figure { margin: 1.5rem 0; break-inside: avoid }\n"
    "figcaption { font-size: .9rem; font-weight: 600 }\n"
    "figcaption span { font-weight: 400; margin-left: 1em; white-space: nowrap }\n"
    "svg { width: 100%; font-size: 12px }\n"
    "text { fill: #566373 }\n"
    "</style>\n";

const char *document_escape(Document *document, const char *text)
{
    g_autofree char *printable = text_printable(text ? text : "");
    return output_keep(&document->out, g_markup_escape_text(printable, -1));
}

static void write_element(Document *document, const char *tag, const char *text)
{
    fprintf(document->html, "<%s>%s</%s>\n", tag, document_escape(document, text), tag);
}

static bool write_page(const json_t *report, const char *title, DocumentPrinter *print,
                       const char *path, GError **error)
{
    g_autofree char *page = NULL;
    size_t length = 0;
    Document document = {output_open(report), open_memstream(&page, &length)};
    g_autofree char *name = g_path_get_basename(json_text_at(report, "log"));
    const char *whole = output_format(&document.out, "%s: %s", title, name);
    fputs(head, document.html);
    write_element(&document, "title", whole);
    fputs("</head>\n<body>\n", document.html);
    write_element(&document, "h1", whole);
    print(&document);
    fputs("</body>\n</html>\n", document.html);
    fclose(document.html);
    output_close(&document.out);
    return file_write(path, page, error);
}

bool document_publish(const json_t *report, const char *title, DocumentPrinter *print, bool as_json,
                      const char *html_path, GError **error)
{
    Document document = {output_open(report)};
    if (as_json)
        print_json(report);
    else
        print(&document);
    output_close(&document.out);
    return !html_path || write_page(report, title, print, html_path, error);
}

void document_heading(Document *document, const char *text)
{
    if (document->html)
        write_element(document, "h2", text);
    else
        output_print("\n== ", "%s", text);
}

void document_print(Document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (document->html)
        write_element(document, "p", text);
    else
        output_print("", "%s", text);
}

void document_table(Document *document, const JsonColumn *columns, const json_t *rows,
                    size_t max_rows)
{
    g_autoptr(json_t) shown = json_array();
    for (size_t i = 0; i < MIN(json_array_size(rows), max_rows); i++)
        json_array_append(shown, json_array_get(rows, i));
    if (document->html)
        json_table_write(&document->out, &table_html, document->html, columns, shown);
    else
        json_table_print(&document->out, columns, shown, NULL);
}

Table *document_create_table(Document *document, const char *const *headings)
{
    return document->html ? table_create(&table_html, document->html, headings)
                          : table_create(&table_text, stdout, headings);
}

const char *document_count(Document *document, const json_t *object, const char *key)
{
    return as_count(&document->out, json_object_get(object, key));
}

const char *document_seconds(Document *document, const json_t *object, const char *key)
{
    return as_duration(&document->out, json_object_get(object, key));
}

const char *document_percent(Document *document, const json_t *object, const char *key)
{
    return as_percent(&document->out, json_object_get(object, key));
}

const char *document_date(Output *out, Instant time, bool with_clock)
{
    if (json_is_true(json_object_get(out->report, "is_dated")))
        return output_clock(out, time, with_clock ? "%F %H:%M" : "%F");
    return output_format(out, "day %.1f",
                         (double)(time - log_instant(&(Log){.origin = NOT_KNOWN}, 0)) / DAY);
}

static void print_skips(Document *document, const json_t *skips)
{
    enum { MAX_LINES = 8 };
    g_autoptr(GString) lines = g_string_new(NULL);
    FOR_EACH_JSON(line, json_object_get(skips, "lines"))
        if (line_index < MAX_LINES)
            g_string_append_printf(lines, "%s%" PRId64, line_index ? ", " : "",
                                   (int64_t)json_integer_value(line));
    int64_t count = json_count_at(skips, "count");
    const char *example = json_text_at(skips, "example");
    document_print(document, "Skipped %s%s %s%s, as %s%s.",
                   count > MAX_LINES ? output_format(&document->out, "%s rows, at ",
                                                     document_count(document, skips, "count"))
                                     : "",
                   count > 1 ? "lines" : "line", lines->str, count > MAX_LINES ? " and on" : "",
                   json_text_at(skips, "reason"),
                   example ? output_format(&document->out, " (\"%s\")", example) : "");
}

static const char *clause(Document *document, const char *key, const char *words)
{
    const json_t *report = document->out.report;
    return json_count_at(report, key) ? output_format(&document->out, ", %s %s",
                                                      document_count(document, report, key), words)
                                      : "";
}

void document_print_input_summary(Document *document)
{
    const json_t *report = document->out.report;
    document_print(document, "Read %s %s (%s)%s%s, and %s skipped. Jobs: %s%s%s.",
                   document_count(document, report, "rows_read"),
                   json_count_at(report, "rows_read") == 1 ? "row" : "rows",
                   json_text_at(report, "format"), clause(document, "steps", "of them steps"),
                   clause(document, "rows_recovered", "mended for a delimiter in their text"),
                   json_count_at(report, "rows_skipped")
                       ? document_count(document, report, "rows_skipped")
                       : "none",
                   document_count(document, report, "jobs"),
                   clause(document, "jobs_never_started", "never started"),
                   clause(document, "jobs_running", "still running"));
    if (json_instant_at(report, "first_submit_time"))
        document_print(
            document, "They were submitted from %s to %s%s.",
            document_date(&document->out, json_instant_at(report, "first_submit_time"), true),
            document_date(&document->out, json_instant_at(report, "last_submit_time"), true),
            json_is_true(json_object_get(report, "is_dated"))
                ? output_format(&document->out, " (%s)", json_text_at(report, "timezone"))
                : "");
    FOR_EACH_JSON(skips, json_object_get(report, "skipped"))
        print_skips(document, skips);
    FOR_EACH_JSON(note, json_object_get(report, "notes"))
        document_print(document, "%s", json_string_value(note));
}

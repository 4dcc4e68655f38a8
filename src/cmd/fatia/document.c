#include "cmd/fatia/document.h"

#include "base/text.h"
#include "joblog/log.h"
#include "os/file.h"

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

const char *document_escape(Document *doc, const char *text)
{
    g_autofree char *printable = text_printable(text ? text : "");
    return output_keep(&doc->out, g_markup_escape_text(printable, -1));
}

static bool write_page(Document *doc, const char *title, DocumentPrinter *print, const char *path,
                       GError **error)
{
    g_autofree char *page = NULL;
    size_t length = 0;
    doc->html = open_memstream(&page, &length);
    g_autofree char *name = g_path_get_basename(json_text_at(doc->out.report, "log"));
    const char *heading = document_escape(doc, output_format(&doc->out, "%s: %s", title, name));
    fprintf(doc->html, "%s<title>%s</title>\n</head>\n<body>\n<h1>%s</h1>\n", head, heading,
            heading);
    print(doc);
    fputs("</body>\n</html>\n", doc->html);
    fclose(doc->html);
    return file_write(path, page, error);
}

bool document_publish(const json_t *report, const Invocation *invocation, const char *title,
                      DocumentPrinter *print, GError **error)
{
    const char *path = command_request_option(&invocation->command, "html");
    Document doc = {output_open(report)};
    if (invocation->json)
        print_json(report);
    else
        print(&doc);
    bool is_written = !path || write_page(&doc, title, print, path, error);
    output_close(&doc.out);
    return is_written;
}

void document_heading(Document *doc, const char *text)
{
    if (doc->html)
        fprintf(doc->html, "<h2>%s</h2>\n", document_escape(doc, text));
    else
        output_print("\n== ", "%s", text);
}

void document_print(Document *doc, const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
    if (doc->html)
        fprintf(doc->html, "<p>%s</p>\n", document_escape(doc, text));
    else
        print_text("%s", text);
}

void document_table(Document *doc, const JsonColumn *columns, const json_t *rows, size_t max_rows)
{
    g_autoptr(json_t) shown = json_array();
    for (size_t i = 0; i < MIN(json_array_size(rows), max_rows); i++)
        json_array_append(shown, json_array_get(rows, i));
    if (doc->html)
        json_table_write(&doc->out, &table_html, doc->html, columns, shown);
    else
        json_table_print(&doc->out, columns, shown, NULL);
}

Table *document_create_table(Document *doc, const char *const *headings)
{
    return doc->html ? table_create(&table_html, doc->html, headings)
                     : table_create(&table_text, stdout, headings);
}

const char *document_date(Output *out, Instant time, bool with_clock)
{
    if (json_true_at(out->report, "is_dated"))
        return output_clock(out, time, with_clock ? "%F %H:%M" : "%F");
    return output_format(out, "day %.1f",
                         (double)(time - log_instant(&(Log){.origin = NOT_KNOWN}, 0)) / DAY);
}

static void print_skips(Document *doc, const json_t *skips)
{
    enum { MAX_LINES = 8 };
    Output *out = &doc->out;
    int64_t count = json_count_at(skips, "count");
    GString *text =
        g_string_new(count > MAX_LINES ? "Skipped {count:count} rows, at " : "Skipped ");
    g_string_append(text, count > 1 ? "lines" : "line");
    FOR_EACH_JSON(line, json_object_get(skips, "lines"))
        if (line_index < MAX_LINES)
            g_string_append_printf(text, "%s %.0f", line_index ? "," : "", json_number_value(line));
    g_string_append_printf(text, "%s, as {reason}%s.", count > MAX_LINES ? " and on" : "",
                           json_text_at(skips, "example") ? " (\"{example}\")" : "");
    document_fill(doc, skips, output_keep(out, g_string_free(text, FALSE)));
}

/* Returns ", 1,234 WORDS" for a count in the report, or "" if the count is 0. */
static const char *clause(Output *out, const char *key, const char *words)
{
    const char *template = output_format(out, ", {%s:count} %s", key, words);
    return json_count_at(out->report, key) ? output_fill(out, out->report, template) : "";
}

void document_print_input_summary(Document *doc)
{
    Output *out = &doc->out;
    const json_t *report = out->report;
    const char *summary = output_format(
        out, "Read {rows_read:count} %s ({format})%s%s, and %s skipped. Jobs: {jobs:count}%s%s.",
        json_count_at(report, "rows_read") == 1 ? "row" : "rows",
        clause(out, "steps", "of them steps"),
        clause(out, "rows_recovered", "repaired because their text had a delimiter"),
        json_count_at(report, "rows_skipped") ? "{rows_skipped:count}" : "none",
        clause(out, "jobs_never_started", "never started"),
        clause(out, "jobs_running", "still running"));
    document_fill(doc, report, summary);
    if (json_instant_at(report, "first_submit_time"))
        document_print(doc, "They were submitted from %s to %s%s.",
                       document_date(out, json_instant_at(report, "first_submit_time"), true),
                       document_date(out, json_instant_at(report, "last_submit_time"), true),
                       json_true_at(report, "is_dated") ? output_fill(out, report, " ({timezone})")
                                                        : "");
    FOR_EACH_JSON(skips, json_object_get(report, "skipped"))
        print_skips(doc, skips);
    FOR_EACH_JSON(note, json_object_get(report, "notes"))
        document_print(doc, "%s", json_string_value(note));
}

/* fatia report - the history, summed up or job by job. */
#include "base/calendar.h"
#include "base/error.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/csv.h"
#include "cli/table.h"
#include "cli/watch/spark.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_JOBS_IN_TABLE = 50000, PAST_MONTHS = 12, BAR_WIDTH = 20 };

#define FIGURE_HEADINGS ">GPU-H", ">USED", ">CPU-H", ">USED", ">CHARGE", ">WAIT", ">KWH", NULL

static const char *const job_keys[] = {"name",  "user",       "account",  "qos",
                                       "state", "start_time", "end_time", NULL};

typedef struct {
    Page page;
    const Invocation *invocation;
    const char *by;
    bool is_by_job, is_csv;
    Table *table;
    size_t count; /* of the rows so far */
} Printer;

static const char *amount(Page *page, const json_t *row, const char *key)
{
    double figure = json_figure_at(row, key);
    return isnan(figure) ? "-"
                         : page_format(page, "%.*f",
                                       figure >= 100 || figure == 0 ? 0
                                       : figure >= 10               ? 1
                                                                    : 2,
                                       figure);
}

static void add_to_table(Printer *printer, const json_t *row, const char *name)
{
    Page *page = &printer->page;
    table_add(printer->table,
              (const char *[]){
                  name,
                  !printer->is_by_job ? page_format(page, "%" PRId64, json_count_at(row, "jobs"))
                  : json_text_at(row, "user")
                      ? page_format(page, "%s: %.*s", json_text_at(row, "user"), 24,
                                    json_text_at(row, "name"))
                      : phrase_count(page->phrases, json_count_at(row, "jobs"), "job"),
                  amount(page, row, "reserved_gpu_hours"),
                  phrase_percent(page->phrases, json_figure_at(row, "gpu_efficiency")),
                  amount(page, row, "reserved_cpu_hours"),
                  phrase_percent(page->phrases, json_figure_at(row, "cpu_efficiency")),
                  amount(page, row, "charge"),
                  json_count_at(row, "jobs")
                      ? page_duration(page, json_duration_at(row, "median_wait_seconds"))
                      : "-",
                  amount(page, row, "gpu_energy_kwh")});
}

/* The headings for NULL. The figures are those that the total has. */
static void print_csv_row(Printer *printer, const json_t *row)
{
    Page *page = &printer->page;
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_ptr_array_add(keys, (char *)printer->by);
    for (const char *const *key = job_keys; printer->is_by_job && *key; key++)
        g_ptr_array_add(keys, (char *)*key);
    json_t *total = json_object_get(page->report, "total");
    for (void *at = json_object_iter(total); at; at = json_object_iter_next(total, at))
        g_ptr_array_add(keys, (char *)json_object_iter_key(at));

    json_t *cells = json_array();
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i];
        Instant time = g_str_has_suffix(key, "_time") ? json_instant_at(row, key) : 0;
        g_autofree char *date = time ? calendar_format(time, page->zone, "%FT%T%:z") : NULL;
        json_array_append_new(cells, !row   ? json_string(key)
                                     : date ? json_string(date)
                                            : json_incref(json_object_get(row, key)));
    }
    csv_print_row(cells);
}

static void print_rows(Printer *printer, const json_t *rows)
{
    FOR_EACH_JSON(row, rows) {
        if (printer->invocation->json) {
            fputs(printer->count ? ",\n    " : "\n    ", stdout);
            json_dumpf(row, stdout, JSON_ENSURE_ASCII);
        } else if (printer->is_csv) {
            print_csv_row(printer, row);
        } else {
            add_to_table(printer, row, json_text_at(row, printer->by));
        }
        printer->count++;
    }
}

static json_t *ask(const Form *form, GError **error)
{
    return client_ask_json(message_of(MESSAGE_REPORT, form_fields, form), error);
}

/* A page at a time, so that a million jobs need no more memory than a thousand. */
static bool print_jobs(Printer *printer, GError **error)
{
    for (int64_t after = 0; after >= 0 && !ferror(stdout);) {
        g_auto(GStrv) options = g_strdupv(printer->invocation->form.options);
        texts_add(&options, page_format(&printer->page, "after=%" PRId64, after));
        texts_add(&options, page_format(&printer->page, "as-of=%" PRId64, printer->page.now));
        g_autoptr(json_t) more = ask(&(Form){"report", NULL, options}, error);
        if (!more)
            return false;
        print_rows(printer, json_object_get(more, "rows"));
        after = json_object_get(more, "after") ? json_count_at(more, "after") : -1;
    }
    return true;
}

static void print_capacity(Page *page, const json_t *kind, const char *unit)
{
    const json_t *months = json_object_get(kind, "months");
    const json_t *projection = json_object_get(kind, "projection");
    double capacity = json_number_at(kind, "capacity");
    const char *full = NULL;
    Table *table = table_create(
        (const char *[]){"MONTH", ">RESERVED", ">DEMAND", "OF CAPACITY", "> ", "RANGE", NULL});
    g_autoptr(json_t) all = json_copy((json_t *)months);
    json_array_extend(all, (json_t *)projection);
    FOR_EACH_JSON(month, all) {
        double load = json_number_at(month, "demand") / capacity;
        bool is_ahead = json_object_get(month, "high");
        full = !full && is_ahead && load >= 1 ? json_text_at(month, "month") : full;
        if (month_index + PAST_MONTHS >= json_array_size(months))
            table_add(table, (const char *[]){json_text_at(month, "month"),
                                              is_ahead ? NULL : amount(page, month, "reserved"),
                                              amount(page, month, "demand"),
                                              spark_bar(page, load, BAR_WIDTH),
                                              phrase_percent(page->phrases, load),
                                              is_ahead ? page_format(page, "%s to %s",
                                                                     amount(page, month, "low"),
                                                                     amount(page, month, "high"))
                                                       : NULL});
    }
    printf("\nDemand against %g %s: the mean that would be in use if no job waited.\n", capacity,
           unit);
    table_finish(table);
    if (json_array_size(projection) == 0)
        page_say("", "A projection needs four weeks of history.");
    else
        page_say("", "The months with a range are projected from the trend%s.",
                 full ? page_format(page, ", by which demand is over capacity in %s", full) : "");
}

static void finish_table(Printer *printer)
{
    Page *page = &printer->page;
    const json_t *total = json_object_get(page->report, "total");
    if (printer->count == 0) {
        table_finish_or(printer->table, "No such job ran in that period.");
        return;
    }
    add_to_table(printer, total, "total");
    table_finish(printer->table);
    putchar('\n');
    page_say("",
             "Hours are those reserved, and USED is the part of them that was busy, where that was "
             "measured. WAIT is the median, and KWH the GPUs' energy.");
    if (printer->is_by_job)
        return;
    const json_t *capacity = json_object_get(page->report, "capacity");
    bool has_gpus = json_is_object(json_object_get(capacity, "gpus")) &&
                    json_number_at(total, "reserved_gpu_hours") > 0;
    print_capacity(page, json_object_get(capacity, has_gpus ? "gpus" : "cpus"),
                   has_gpus ? "GPUs" : "CPUs");
}

/* All but its rows, and left open for them. */
static void begin_json(const json_t *report)
{
    g_autoptr(json_t) head = json_copy((json_t *)report);
    json_object_del(head, "rows");
    g_autofree char *text = json_dumps(head, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    printf("%.*s,\n  \"rows\": [", (int)(strlen(text) - strlen("\n}")), text);
}

bool command_report(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = ask(&invocation->form, error);
    if (!report)
        return false;
    Printer printer = {.invocation = invocation,
                       json_text_at(report, "by"),
                       json_is_at(report, "by", "job"),
                       form_option(&invocation->form, "csv")};
    bool is_table = !invocation->json && !printer.is_csv;
    int64_t jobs = json_count_at(json_object_get(report, "total"), "jobs");
    if (is_table && printer.is_by_job && jobs > MOST_JOBS_IN_TABLE)
        return fail(
            error, ERROR_FAILED,
            "%" PRId64
            " jobs are too many for a table; use --csv, or choose fewer with --from or --user",
            jobs);
    g_auto(Page) page = printer.page = page_open(report);

    if (invocation->json)
        begin_json(report);
    else if (printer.is_csv)
        print_csv_row(&printer, NULL);
    else
        printer.table = table_create(
            (const char *[]){page_keep(&page, g_ascii_strup(printer.by, -1)),
                             printer.is_by_job ? "USER: NAME" : ">JOBS", FIGURE_HEADINGS});
    print_rows(&printer, json_object_get(report, "rows"));
    bool is_whole = !printer.is_by_job || print_jobs(&printer, error);
    if (invocation->json && is_whole)
        puts("\n  ]\n}");
    else if (is_table)
        finish_table(&printer);
    return is_whole;
}

/* fatia report - the history, summed up or job by job. */
#include "protocol/report.h"
#include "cmd/fatia/commands.h"
#include "model/report_csv.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_JOBS_IN_TABLE = 50000, MAX_NAME_LENGTH = 24, PAST_MONTHS = 12, BAR_WIDTH = 20 };

typedef struct {
    Output *out;
    const char *by;
    bool is_by_job, is_json;
    Table *table, *csv; /* at most one of them is set */
    size_t count;       /* the rows printed so far */
} ReportPrinter;

static bool ask(char **options, ReportReply *reply, GError **error)
{
    Message *request = message_of(MESSAGE_COMMAND, command_request_fields,
                                  &(CommandRequest){"report", NULL, options});
    if (!report_reply_read(client_ask(request, error), reply, error))
        return false;
    client_warn_if_stale(reply->head);
    return true;
}

/* Returns the number with about three digits, or "-" for NAN. */
static const char *amount(Output *out, double number)
{
    int decimals = number == 0 ? 0 : (number < 100) + (number < 10);
    return isnan(number) ? "-" : output_format(out, "%.*f", decimals, number);
}

static void add_to_table(const ReportPrinter *printer, const ReportRow *row)
{
    Output *out = printer->out;
    const ReportMetrics *metrics = &row->metrics;
    const char *jobs = printer->is_by_job ? pool_count(out->strings, row->jobs, "job")
                                          : output_format(out, "%" PRId64, row->jobs);
    if (row->user)
        jobs = output_format(out, "%s: %.*s", row->user, MAX_NAME_LENGTH, row->name);
    TABLE_ADD(printer->table, row->subject, jobs, amount(out, metrics->reserved_gpu_hours),
              pool_percent(out->strings, metrics->gpu_efficiency),
              amount(out, metrics->reserved_cpu_hours),
              pool_percent(out->strings, metrics->cpu_efficiency), amount(out, metrics->charge),
              row->jobs ? output_duration(out, llround(metrics->median_wait_seconds * SECOND))
                        : "-",
              amount(out, metrics->gpu_energy_kwh));
}

static bool print_rows(ReportPrinter *printer, Cursor *rows, GError **error)
{
    for (; rows->left > 0; printer->count++) {
        g_auto(ReportRow) row = {0};
        if (!report_row_read(rows, &row, error))
            return false;
        if (printer->is_json) {
            g_autoptr(json_t) report = report_row_json(&row, printer->by);
            g_autofree char *text = json_dumps(report, JSON_ENSURE_ASCII);
            printf("%s\n    %s", printer->count ? "," : "", text);
        } else if (printer->table) {
            add_to_table(printer, &row);
        } else {
            report_csv_add(printer->csv, &row, printer->out->zone);
        }
    }
    return true;
}

/* Prints the jobs a page at a time, so that a million jobs need no more memory than a few. */
static bool print_jobs(ReportPrinter *printer, const CommandRequest *command,
                       const ReportReply *first, GError **error)
{
    g_auto(ReportReply) page = {0};
    g_auto(GStrv) options = report_next_page(command->options, first, true);
    while (options && !ferror(stdout)) {
        if (!ask(options, &page, error) || !print_rows(printer, &page.rows, error))
            return false;
        g_strfreev(options);
        options = report_next_page(command->options, &page, false);
    }
    return true;
}

/* Prints past and projected demand. `kind` is the object for GPUs or for CPUs, as `unit` says. */
static void print_capacity(Output *out, const json_t *kind, const char *unit)
{
    const json_t *months = json_object_get(kind, "months");
    const json_t *projection = json_object_get(kind, "projection");
    double capacity = json_number_at(kind, "capacity");
    const char *full = NULL;
    Table *table = TEXT_TABLE("MONTH", ">RESERVED", ">DEMAND", "OF CAPACITY", "> ", "RANGE");
    g_autoptr(json_t) all = json_copy((json_t *)months);
    json_array_extend(all, (json_t *)projection);
    FOR_EACH_JSON(month, all) {
        double load = json_number_at(month, "demand") / capacity;
        bool is_ahead = json_object_get(month, "high");
        if (!full && is_ahead && load >= 1)
            full = json_text_at(month, "month");
        const char *range =
            output_format(out, "%s to %s", amount(out, json_number_at(month, "low")),
                          amount(out, json_number_at(month, "high")));
        if (month_index + PAST_MONTHS >= json_array_size(months))
            TABLE_ADD(table, json_text_at(month, "month"),
                      is_ahead ? NULL : amount(out, json_number_at(month, "reserved")),
                      amount(out, json_number_at(month, "demand")), spark_bar(out, load, BAR_WIDTH),
                      pool_percent(out->strings, load), is_ahead ? range : NULL);
    }
    printf("\nDemand against %g %s: the mean that would be in use if no job waited.\n", capacity,
           unit);
    table_finish(table);
    if (json_array_size(projection) == 0)
        print_text("A projection needs four weeks of history.");
    else
        print_text("The months with a range are projected from the trend%s%s.",
                   full ? ", by which demand is over capacity in " : "", full ? full : "");
}

static void finish_table(const ReportPrinter *printer, const ReportRow *total)
{
    Output *out = printer->out;
    if (printer->count > 0)
        add_to_table(printer, total);
    table_finish_or(printer->table, "No matching job ran in that period.");
    if (printer->count == 0)
        return;
    putchar('\n');
    double measured = total->metrics.measured_cpu_hours / total->metrics.reserved_cpu_hours;
    print_text("Hours are those reserved, and USED is the part that was busy. WAIT is the median, "
               "and KWH the GPUs' energy.");
    if (measured < 0.95)
        print_text("USED and KWH are of what was measured, which is %s of the CPU-hours.",
                   pool_percent(out->strings, measured));
    const json_t *capacity = json_object_get(out->report, "capacity");
    bool has_gpus =
        json_is_object(json_object_get(capacity, "gpus")) && total->metrics.reserved_gpu_hours > 0;
    output_print_privacy(out);
    if (!printer->is_by_job && capacity)
        print_capacity(out, json_object_get(capacity, has_gpus ? "gpus" : "cpus"),
                       has_gpus ? "GPUs" : "CPUs");
}

/* Prints the report without its rows, and leaves the JSON open for them. */
static void begin_json(json_t *head, const ReportRow *total)
{
    json_object_set_new(head, "total", report_row_json(total, NULL));
    g_autofree char *text = json_dumps(head, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    printf("%.*s,\n  \"rows\": [", (int)(strlen(text) - strlen("\n}")), text);
}

bool command_report(const Invocation *invocation, GError **error)
{
    g_auto(ReportReply) reply = {0};
    g_auto(ReportRow) total = {0};
    if (!ask(invocation->command.options, &reply, error) ||
        !report_row_read(&reply.rows, &total, error))
        return false;
    g_auto(Output) out = output_open(reply.head);
    ReportPrinter printer = {.out = &out,
                             .by = json_text_at(reply.head, "by"),
                             .is_by_job = json_is_at(reply.head, "by", "job"),
                             .is_json = invocation->json};
    if (invocation->json)
        begin_json(reply.head, &total);
    else if (command_request_option(&invocation->command, "csv"))
        printer.csv = report_csv_create(stdout, printer.by);
    else if (printer.is_by_job && total.jobs > MAX_JOBS_IN_TABLE)
        return fail(error, ERROR_FAILED,
                    "%s are too many for a table; use --csv, or choose fewer with --from or --user",
                    pool_count(out.strings, total.jobs, "job"));
    else
        printer.table = TEXT_TABLE(output_keep(&out, g_ascii_strup(printer.by, -1)),
                                   printer.is_by_job ? "USER: NAME" : ">JOBS", ">GPU-H", ">USED",
                                   ">CPU-H", ">USED", ">CHARGE", ">WAIT", ">KWH");

    bool is_complete = printer.is_by_job ? print_jobs(&printer, &invocation->command, &reply, error)
                                         : print_rows(&printer, &reply.rows, error);
    if (invocation->json && is_complete)
        puts("\n  ]\n}");
    else if (printer.table)
        finish_table(&printer, &total);
    else if (printer.csv)
        table_finish(printer.csv);
    return is_complete;
}

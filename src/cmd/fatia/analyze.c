/* fatia analyze - who waited, for how long, and what went with it. */
#include "analysis/analysis.h"
#include "cmd/fatia/chart.h"
#include "cmd/fatia/log_source.h"

#include <inttypes.h>

enum { MAX_NAMES = 10 };

static const json_t *part(const Document *document, const char *key)
{
    return json_object_get(document->out.report, key);
}

static void print_breakdown(Document *document, const char *key, const char *title,
                            const char *heading, size_t most)
{
    const json_t *rows = json_object_get(part(document, "waits"), key);
    if (json_array_size(rows) < 2)
        return;
    document_heading(document, title);
    chart_bars(document, "Wait", UNIT_SECONDS, most,
               (Series[]){{"mean", rows, "mean_seconds"}, {"median", rows, "median_seconds"}, {0}});
    if (document->html && g_str_equal(key, "by_hour"))
        return;
    const JsonColumn columns[] = {
        {heading, "name"},
        {">JOBS", "jobs", as_count},
        {">MEAN", "mean_seconds", as_duration},
        {">MEDIAN", "median_seconds", as_duration},
        {">9 IN 10", "p90_seconds", as_duration},
        {">LONGEST", "max_seconds", as_duration},
        {0},
    };
    document_table(document, columns, rows, most);
    if (json_array_size(rows) > most)
        document_print(document, "These %zu of %zu waited longest in all%s.", most,
                       json_array_size(rows), document->html ? "" : "; --json has every one");
}

static const char *peak_time(Output *out, const json_t *peak)
{
    return document_date(out, json_instant_at(peak, "time"), true);
}

static const char *peak_user(Output *out, const json_t *peak)
{
    return output_format(out, "%s (%s)", json_text_at(peak, "top_user"),
                         as_percent(out, json_object_get(peak, "top_user_fraction")));
}

static void print_demand(Document *document, const json_t *demand)
{
    const char *unit = json_is_at(demand, "resource", "gpus") ? "GPUs" : "CPUs";
    document_heading(document, "Peaks of demand");
    chart_lines(document, unit,
                (Series[]){{"running", json_object_get(demand, "running")},
                           {"queued", json_object_get(demand, "queued")},
                           {0}});
    const JsonColumn columns[] = {
        {"WHEN", NULL, peak_time},
        {*unit == 'G' ? ">GPUS RUNNING" : ">CPUS RUNNING", "running", as_count},
        {">QUEUED", "queued", as_count},
        {">JOBS QUEUED", "queued_jobs", as_count},
        {"MOST BY USER", NULL, peak_user},
        {0},
    };
    document_table(document, columns, json_object_get(demand, "peaks"), SIZE_MAX);
    if (json_is_integer(part(document, "machine_cpus")) && *unit == 'C')
        document_print(document, "The machine has %s CPUs.",
                       document_count(document, document->out.report, "machine_cpus"));
}

static void print_limits(Document *document, const json_t *limits)
{
    double jobs = json_number_at(limits, "jobs");
    g_autoptr(json_t) bars = json_array();
    FOR_EACH_JSON(count, json_object_get(limits, "jobs_by_tenth"))
        json_array_append_new(bars,
                              json_pack("{ss sf}", "name",
                                        output_format(&document->out, "%zu-%zu%%", 10 * count_index,
                                                      10 * count_index + 10),
                                        "share", json_number_value(count) / jobs));
    json_array_append_new(bars, json_pack("{ss sf}", "name", "all of it", "share",
                                          json_number_at(limits, "jobs_at_limit") / jobs));
    document_heading(document, "Requested time against real time");
    document_print(
        document,
        "The median job used %s of its time limit. %s of jobs used under a tenth of it, and %s "
        "reached it. Backfill trusts the limits, so loose ones hide gaps that jobs could use.",
        document_percent(document, limits, "median_fraction"),
        document_percent(document, json_array_get(bars, 0), "share"),
        document_percent(document, json_array_get(bars, json_array_size(bars) - 1), "share"));
    chart_bars(document, "Jobs, by how much of their limit they used", UNIT_FRACTION, SIZE_MAX,
               (Series[]){{"jobs", bars, "share"}, {0}});
}

static const char *const coefficients[][2] = {
    {"pearson", "Pearson"}, {"spearman", "Spearman"}, {"kendall_tau_b", "Kendall"}};

static const char *coefficient(Document *document, const json_t *feature, size_t which)
{
    const char *key = coefficients[which][0];
    return json_is_number(json_object_get(feature, key))
               ? output_format(&document->out, "%.3f (%2" PRId64 ")", json_number_at(feature, key),
                               json_count_at(json_object_get(feature, "ranks"), key))
               : "-";
}

static void print_verdict(Document *document)
{
    const json_t *verdict = part(document, "verdict");
    g_autoptr(GString) leaders = g_string_new(NULL);
    for (size_t which = 0; which < G_N_ELEMENTS(coefficients); which++) {
        const char *name =
            json_text_at(json_object_get(verdict, "strongest"), coefficients[which][0]);
        const json_t *feature = name ? json_object_get(part(document, "features"), name) : NULL;
        if (feature)
            g_string_append_printf(leaders, "%sby %s, %s (%.2f)", leaders->len ? "; " : "",
                                   coefficients[which][1], json_text_at(feature, "meaning"),
                                   json_number_at(feature, coefficients[which][0]));
    }
    document_print(
        document,
        "A study of an oil company's cluster found that a user's own queued work correlates "
        "most with their wait. %s The strongest here: %s.",
        json_is_at(verdict, "own_queue_leads", "yes") ? "That holds for this log."
        : json_is_at(verdict, "own_queue_leads", "partly")
            ? "That holds for this log only in part: the coefficients disagree."
            : "That does not hold for this log.",
        leaders->str);
}

static void print_wait_factors(Document *document)
{
    json_t *features = (json_t *)part(document, "features");
    document_heading(document, "What drives waiting");
    if (!json_text_at(part(document, "verdict"), "own_queue_leads")) {
        document_print(
            document,
            "This needs jobs with differing waits, and a submit time, a start, an end, CPUs "
            "and a time limit. %s have all of those.",
            json_count_at(document->out.report, "jobs_studied")
                ? document_count(document, document->out.report, "jobs_studied")
                : "None");
        return;
    }
    print_verdict(document);
    Table *table = document_create_table(
        document, (const char *[]){"AT ITS SUBMISSION", ">PEARSON", ">SPEARMAN", ">KENDALL", NULL});
    for (int64_t rank = 1; rank <= (int64_t)json_object_size(features); rank++)
        FOR_EACH_MEMBER(name, feature, features) {
            if (json_count_at(json_object_get(feature, "ranks"), "spearman") != rank)
                continue;
            bool is_hindsight = json_is_true(json_object_get(feature, "hindsight"));
            table_put(table, output_format(&document->out, "%s%s", json_text_at(feature, "meaning"),
                                           is_hindsight ? " (hindsight)" : ""));
            for (size_t which = 0; which < G_N_ELEMENTS(coefficients); which++)
                table_put(table, coefficient(document, feature, which));
        }
    table_finish(table);
    document_print(
        document,
        "Each is correlated with the waits of %s jobs, and has its rank in brackets. What is "
        "marked hindsight was not known at submission, so it cannot predict a wait. A "
        "correlation shows no cause.",
        document_count(document, document->out.report, "jobs_studied"));
}

static void print_analysis(Document *document)
{
    const json_t *waits = part(document, "waits");
    document_print_input_summary(document);
    if (json_count_at(waits, "jobs"))
        document_print(
            document,
            "Half the jobs waited %s or less, and 9 in 10 waited %s or less. The mean wait "
            "was %s, and the longest %s.",
            document_seconds(document, waits, "median_seconds"),
            document_seconds(document, waits, "p90_seconds"),
            document_seconds(document, waits, "mean_seconds"),
            document_seconds(document, waits, "max_seconds"));
    print_breakdown(document, "by_group", "Waits by group", "GROUP", MAX_NAMES);
    print_breakdown(document, "by_user", "Waits by user", "USER", MAX_NAMES);
    print_breakdown(document, "by_gpus", "Waits by GPUs", "GPUS", SIZE_MAX);
    print_breakdown(document, "by_cpus", "Waits by CPUs", "CPUS", SIZE_MAX);
    print_breakdown(document, "by_time_limit", "Waits by time limit", "LIMIT", SIZE_MAX);
    print_breakdown(document, "by_hour", "Waits by hour of submission", "HOUR", SIZE_MAX);
    if (json_is_object(part(document, "demand")))
        print_demand(document, part(document, "demand"));
    if (json_count_at(part(document, "time_limits"), "jobs"))
        print_limits(document, part(document, "time_limits"));
    print_wait_factors(document);
}

bool command_analyze(const Invocation *invocation, GError **error)
{
    g_autoptr(Log) log = source_load(&invocation->command, error);
    if (!log)
        return false;
    g_autoptr(json_t) report = analysis_of_log(log, show_progress);
    show_progress(NULL, 0, 0);
    return document_publish(report, "Waits in the queue", print_analysis, invocation->json,
                            command_request_option(&invocation->command, "html"), error);
}

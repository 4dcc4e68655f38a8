/* fatia analyze - who waited, for how long, and what went with it. */
#include "cli/logs/chart.h"
#include "cli/logs/source.h"
#include "insight/analysis.h"

#include <inttypes.h>

enum { MOST_NAMES = 10 };

static const json_t *part(const Sheet *sheet, const char *key)
{
    return json_object_get(sheet->page.report, key);
}

static void tell_breakdown(Sheet *sheet, const char *key, const char *title, const char *heading,
                           size_t most)
{
    const json_t *rows = json_object_get(part(sheet, "waits"), key);
    if (json_array_size(rows) < 2)
        return;
    sheet_heading(sheet, title);
    chart_bars(sheet, "Wait", UNIT_SECONDS, most,
               (Series[]){{"mean", rows, "mean_seconds"}, {"median", rows, "median_seconds"}, {0}});
    if (sheet->html && g_str_equal(key, "by_hour"))
        return;
    const char *headings[] = {heading, ">JOBS", ">MEAN", ">MEDIAN", ">9 IN 10", ">LONGEST", NULL};
    sheet_table(sheet, headings);
    FOR_EACH_JSON(row, rows)
        if (row_index < most)
            sheet_row(sheet,
                      (const char *[]){json_text_at(row, "name"), sheet_count(sheet, row, "jobs"),
                                       sheet_seconds(sheet, row, "mean_seconds"),
                                       sheet_seconds(sheet, row, "median_seconds"),
                                       sheet_seconds(sheet, row, "p90_seconds"),
                                       sheet_seconds(sheet, row, "max_seconds")});
    sheet_end_table(sheet);
    if (json_array_size(rows) > most)
        sheet_say(sheet, "These %zu of %zu waited longest in all%s.", most, json_array_size(rows),
                  sheet->html ? "" : "; --json has every one");
}

static void tell_demand(Sheet *sheet, const json_t *demand)
{
    const char *unit = json_is_at(demand, "resource", "gpus") ? "GPUs" : "CPUs";
    sheet_heading(sheet, "Peaks of demand");
    chart_lines(sheet, unit,
                (Series[]){{"running", json_object_get(demand, "running")},
                           {"queued", json_object_get(demand, "queued")},
                           {0}});
    const char *headings[] = {
        "WHEN",         page_format(&sheet->page, ">%s RUNNING", *unit == 'G' ? "GPUS" : "CPUS"),
        ">QUEUED",      ">JOBS QUEUED",
        "MOST BY USER", NULL};
    sheet_table(sheet, headings);
    FOR_EACH_JSON(peak, json_object_get(demand, "peaks"))
        sheet_row(sheet,
                  (const char *[]){
                      sheet_date(sheet, json_instant_at(peak, "time"), true),
                      sheet_count(sheet, peak, "running"), sheet_count(sheet, peak, "queued"),
                      sheet_count(sheet, peak, "queued_jobs"),
                      page_format(&sheet->page, "%s (%s)", json_text_at(peak, "top_user"),
                                  sheet_percent(sheet, peak, "top_user_fraction"))});
    sheet_end_table(sheet);
    if (json_is_integer(part(sheet, "machine_cpus")) && *unit == 'C')
        sheet_say(sheet, "The machine has %s CPUs.",
                  sheet_count(sheet, sheet->page.report, "machine_cpus"));
}

static void tell_limits(Sheet *sheet, const json_t *limits)
{
    double jobs = json_number_at(limits, "jobs");
    g_autoptr(json_t) bars = json_array();
    FOR_EACH_JSON(count, json_object_get(limits, "jobs_by_tenth"))
        json_array_append_new(bars, json_pack("{ss sf}", "name",
                                              page_format(&sheet->page, "%zu-%zu%%",
                                                          10 * count_index, 10 * count_index + 10),
                                              "share", json_number_value(count) / jobs));
    json_array_append_new(bars, json_pack("{ss sf}", "name", "all of it", "share",
                                          json_number_at(limits, "jobs_at_limit") / jobs));
    sheet_heading(sheet, "Requested time against real time");
    sheet_say(
        sheet,
        "The median job used %s of its time limit. %s of jobs used under a tenth of it, and %s "
        "reached it. Backfill trusts the limits, so loose ones hide gaps that jobs could use.",
        sheet_percent(sheet, limits, "median_fraction"),
        sheet_percent(sheet, json_array_get(bars, 0), "share"),
        sheet_percent(sheet, json_array_get(bars, json_array_size(bars) - 1), "share"));
    chart_bars(sheet, "Jobs, by how much of their limit they used", UNIT_FRACTION, SIZE_MAX,
               (Series[]){{"jobs", bars, "share"}, {0}});
}

static const char *const coefficients[][2] = {
    {"pearson", "Pearson"}, {"spearman", "Spearman"}, {"kendall_tau_b", "Kendall"}};

static const char *coefficient(Sheet *sheet, const json_t *feature, size_t which)
{
    const char *key = coefficients[which][0];
    return json_is_number(json_object_get(feature, key))
               ? page_format(&sheet->page, "%.3f (%2" PRId64 ")", json_number_at(feature, key),
                             json_count_at(json_object_get(feature, "ranks"), key))
               : "-";
}

static void tell_verdict(Sheet *sheet)
{
    const json_t *verdict = part(sheet, "verdict");
    g_autoptr(GString) leaders = g_string_new(NULL);
    for (size_t which = 0; which < G_N_ELEMENTS(coefficients); which++) {
        const char *name =
            json_text_at(json_object_get(verdict, "strongest"), coefficients[which][0]);
        const json_t *feature = name ? json_object_get(part(sheet, "features"), name) : NULL;
        if (feature)
            g_string_append_printf(leaders, "%sby %s, %s (%.2f)", leaders->len ? "; " : "",
                                   coefficients[which][1], json_text_at(feature, "meaning"),
                                   json_number_at(feature, coefficients[which][0]));
    }
    sheet_say(sheet,
              "A study of an oil company's cluster found that a user's own queued work correlates "
              "most with their wait. %s The strongest here: %s.",
              json_is_at(verdict, "own_queue_leads", "yes") ? "That holds for this log."
              : json_is_at(verdict, "own_queue_leads", "partly")
                  ? "That holds for this log only in part: the coefficients disagree."
                  : "That does not hold for this log.",
              leaders->str);
}

static void tell_study(Sheet *sheet)
{
    json_t *features = (json_t *)part(sheet, "features");
    sheet_heading(sheet, "What drives waiting");
    if (!json_text_at(part(sheet, "verdict"), "own_queue_leads")) {
        sheet_say(sheet,
                  "This needs jobs with differing waits, and a submit time, a start, an end, CPUs "
                  "and a time limit. %s have all of those.",
                  json_count_at(sheet->page.report, "jobs_studied")
                      ? sheet_count(sheet, sheet->page.report, "jobs_studied")
                      : "None");
        return;
    }
    tell_verdict(sheet);
    const char *headings[] = {"AT ITS SUBMISSION", ">PEARSON", ">SPEARMAN", ">KENDALL", NULL};
    sheet_table(sheet, headings);
    for (int64_t rank = 1; rank <= (int64_t)json_object_size(features); rank++)
        for (void *at = json_object_iter(features); at; at = json_object_iter_next(features, at)) {
            const json_t *feature = json_object_iter_value(at);
            if (json_count_at(json_object_get(feature, "ranks"), "spearman") == rank)
                sheet_row(sheet,
                          (const char *[]){
                              page_format(&sheet->page, "%s%s", json_text_at(feature, "meaning"),
                                          json_is_true(json_object_get(feature, "hindsight"))
                                              ? " (hindsight)"
                                              : ""),
                              coefficient(sheet, feature, 0), coefficient(sheet, feature, 1),
                              coefficient(sheet, feature, 2)});
        }
    sheet_end_table(sheet);
    sheet_say(sheet,
              "Each is correlated with the waits of %s jobs, and has its rank in brackets. What is "
              "marked hindsight was not known at submission, so it cannot predict a wait. A "
              "correlation shows no cause.",
              sheet_count(sheet, sheet->page.report, "jobs_studied"));
}

static void tell_analysis(Sheet *sheet)
{
    const json_t *waits = part(sheet, "waits");
    sheet_tell_reading(sheet);
    if (json_count_at(waits, "jobs"))
        sheet_say(sheet,
                  "Half the jobs waited %s or less, and 9 in 10 waited %s or less. The mean wait "
                  "was %s, and the longest %s.",
                  sheet_seconds(sheet, waits, "median_seconds"),
                  sheet_seconds(sheet, waits, "p90_seconds"),
                  sheet_seconds(sheet, waits, "mean_seconds"),
                  sheet_seconds(sheet, waits, "max_seconds"));
    tell_breakdown(sheet, "by_group", "Waits by group", "GROUP", MOST_NAMES);
    tell_breakdown(sheet, "by_user", "Waits by user", "USER", MOST_NAMES);
    tell_breakdown(sheet, "by_gpus", "Waits by GPUs", "GPUS", SIZE_MAX);
    tell_breakdown(sheet, "by_cpus", "Waits by CPUs", "CPUS", SIZE_MAX);
    tell_breakdown(sheet, "by_time_limit", "Waits by time limit", "LIMIT", SIZE_MAX);
    tell_breakdown(sheet, "by_hour", "Waits by hour of submission", "HOUR", SIZE_MAX);
    if (json_is_object(part(sheet, "demand")))
        tell_demand(sheet, part(sheet, "demand"));
    if (json_count_at(part(sheet, "time_limits"), "jobs"))
        tell_limits(sheet, part(sheet, "time_limits"));
    tell_study(sheet);
}

bool command_analyze(const Invocation *invocation, GError **error)
{
    g_autoptr(Log) log = source_load(&invocation->form, error);
    if (!log)
        return false;
    g_autoptr(json_t) report = analysis_of_log(log, show_progress);
    show_progress(NULL, 0, 0);
    return sheet_publish(report, "Waits in the queue", tell_analysis, invocation->json,
                         form_option(&invocation->form, "html"), error);
}

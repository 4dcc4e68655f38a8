/* fatia analyze - who waited, for how long, and what correlates with the wait. */
#include "analysis/analysis.h"
#include "cmd/fatia/document.h"
#include "cmd/fatia/log_source.h"

enum { MAX_NAMES = 10 };

static void print_breakdown(Document *doc, const char *key, const char *title, const char *heading,
                            size_t max_rows)
{
    const json_t *rows = json_find(doc->out.report, key);
    if (json_array_size(rows) < 2)
        return;
    document_heading(doc, title);
    chart_bars(doc, "Wait", UNIT_SECONDS, max_rows,
               (Series[]){{"mean", rows, "mean_seconds"}, {"median", rows, "median_seconds"}, {0}});
    if (doc->html && g_str_equal(key, "waits.by_hour"))
        return;
    const JsonColumn columns[] = {
        {heading, "name"},
        {">JOBS", "jobs:count"},
        {">MEAN", "mean_seconds:seconds"},
        {">MEDIAN", "median_seconds:seconds"},
        {">9 IN 10", "p90_seconds:seconds"},
        {">LONGEST", "max_seconds:seconds"},
        {0},
    };
    document_table(doc, columns, rows, max_rows);
    if (json_array_size(rows) > max_rows)
        document_print(doc, "These %zu of %zu waited longest in total%s.", max_rows,
                       json_array_size(rows), doc->html ? "" : "; --json has every one");
}

static const char *peak_time(Output *out, const json_t *peak)
{
    return document_date(out, json_instant_at(peak, "time"), true);
}

static const char *peak_user(Output *out, const json_t *peak)
{
    return output_fill(out, peak, "{top_user} ({top_user_fraction:percent1})");
}

static void print_demand(Document *doc, const json_t *demand)
{
    bool is_gpus = json_is_at(demand, "resource", "gpus");
    document_heading(doc, "Peaks of demand");
    chart_lines(doc, is_gpus ? "GPUs" : "CPUs",
                (Series[]){{"running", json_object_get(demand, "running")},
                           {"queued", json_object_get(demand, "queued")},
                           {0}});
    const JsonColumn columns[] = {
        {"WHEN", NULL, peak_time},
        {is_gpus ? ">GPUS RUNNING" : ">CPUS RUNNING", "running:count"},
        {">QUEUED", "queued:count"},
        {">JOBS QUEUED", "queued_jobs:count"},
        {"MOST BY USER", NULL, peak_user},
        {0},
    };
    document_table(doc, columns, json_object_get(demand, "peaks"), SIZE_MAX);
    if (json_is_integer(json_object_get(doc->out.report, "machine_cpus")) && !is_gpus)
        document_fill(doc, doc->out.report, "The machine has {machine_cpus:count} CPUs.");
}

static void print_limits(Document *doc, const json_t *limits)
{
    double jobs = json_number_at(limits, "jobs");
    g_autoptr(json_t) bars = json_array();
    FOR_EACH_JSON(count, json_object_get(limits, "jobs_by_tenth")) {
        json_t *name = json_sprintf("%zu-%zu%%", 10 * count_index, 10 * count_index + 10);
        double share = json_number_value(count) / jobs;
        json_array_append_new(bars, JSON_OF({"name", name}, {"share", json_real(share)}));
    }
    double at_limit = json_number_at(limits, "jobs_at_limit") / jobs;
    json_array_append_new(bars, json_pack("{ss sf}", "name", "all of it", "share", at_limit));
    document_heading(doc, "Requested time against real time");
    document_print(doc,
                   "The median job used %.1f%% of its time limit. %.1f%% of jobs used under a "
                   "tenth of it, and %.1f%% reached it. Backfill trusts the limits, so loose ones "
                   "hide gaps that jobs could use.",
                   100 * json_number_at(limits, "median_fraction"),
                   100 * json_number_value(json_find(bars, "0.share")), 100 * at_limit);
    chart_bars(doc, "Jobs, by how much of their limit they used", UNIT_FRACTION, SIZE_MAX,
               (Series[]){{"jobs", bars, "share"}, {0}});
}

static const char *const coefficients[][2] = {
    {"pearson", "Pearson"}, {"spearman", "Spearman"}, {"kendall_tau_b", "Kendall"}};

static const char *coefficient(Output *out, const json_t *feature, const char *key)
{
    const char *template = output_format(out, "{%s:%%.3f} ({ranks.%s:%%2.0f})", key, key);
    return json_is_number(json_object_get(feature, key)) ? output_fill(out, feature, template)
                                                         : "-";
}

static void print_verdict(Document *doc, const json_t *verdict, const json_t *features)
{
    g_autoptr(GString) leaders = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(coefficients); i++) {
        const char *name = json_text_at(json_object_get(verdict, "strongest"), coefficients[i][0]);
        const json_t *feature = name ? json_object_get(features, name) : NULL;
        if (feature)
            g_string_append_printf(leaders, "%sby %s, %s (%.2f)", leaders->len ? "; " : "",
                                   coefficients[i][1], json_text_at(feature, "meaning"),
                                   json_number_at(feature, coefficients[i][0]));
    }
    const char *finding = "That does not hold for this log.";
    if (json_is_at(verdict, "own_queue_leads", "yes"))
        finding = "That holds for this log.";
    else if (json_is_at(verdict, "own_queue_leads", "partly"))
        finding = "That holds for this log only in part: the coefficients disagree.";
    document_print(doc,
                   "A study of an oil company's cluster found that a user's own queued work "
                   "correlates most with their wait. %s The strongest here: %s.",
                   finding, leaders->str);
}

static void print_wait_factors(Document *doc)
{
    Output *out = &doc->out;
    const json_t *features = json_object_get(out->report, "features");
    const json_t *verdict = json_object_get(out->report, "verdict");
    const char *studied = json_count_at(out->report, "jobs_studied")
                              ? output_fill(out, out->report, "{jobs_studied:count}")
                              : "None";
    document_heading(doc, "What drives waiting");
    if (!json_text_at(verdict, "own_queue_leads")) {
        document_print(doc,
                       "This needs jobs with differing waits, and a submit time, a start, an end, "
                       "CPUs and a time limit. %s have all of those.",
                       studied);
        return;
    }
    print_verdict(doc, verdict, features);
    Table *table = document_create_table(
        doc, (const char *[]){"AT ITS SUBMISSION", ">PEARSON", ">SPEARMAN", ">KENDALL", NULL});
    for (int64_t rank = 1; rank <= (int64_t)json_object_size(features); rank++)
        FOR_EACH_MEMBER(name, feature, features) {
            if (json_integer_value(json_find(feature, "ranks.spearman")) != rank)
                continue;
            table_put(table,
                      output_format(out, "%s%s", json_text_at(feature, "meaning"),
                                    json_true_at(feature, "hindsight") ? " (hindsight)" : ""));
            for (size_t i = 0; i < G_N_ELEMENTS(coefficients); i++)
                table_put(table, coefficient(out, feature, coefficients[i][0]));
        }
    table_finish(table);
    document_print(doc,
                   "Each is correlated with the waits of %s jobs, and has its rank in brackets. "
                   "What is marked hindsight was not known at submission, so it cannot predict a "
                   "wait. A correlation does not prove a cause.",
                   studied);
}

static void print_analysis(Document *doc)
{
    const json_t *waits = json_object_get(doc->out.report, "waits");
    const json_t *demand = json_object_get(doc->out.report, "demand");
    const json_t *limits = json_object_get(doc->out.report, "time_limits");
    document_print_input_summary(doc);
    if (json_count_at(waits, "jobs"))
        document_fill(doc, waits,
                      "Half the jobs waited {median_seconds:seconds} or less, and 9 in 10 waited "
                      "{p90_seconds:seconds} or less. The mean wait was {mean_seconds:seconds}, "
                      "and the longest {max_seconds:seconds}.");
    print_breakdown(doc, "waits.by_group", "Waits by group", "GROUP", MAX_NAMES);
    print_breakdown(doc, "waits.by_user", "Waits by user", "USER", MAX_NAMES);
    print_breakdown(doc, "waits.by_gpus", "Waits by GPUs", "GPUS", SIZE_MAX);
    print_breakdown(doc, "waits.by_cpus", "Waits by CPUs", "CPUS", SIZE_MAX);
    print_breakdown(doc, "waits.by_time_limit", "Waits by time limit", "LIMIT", SIZE_MAX);
    print_breakdown(doc, "waits.by_hour", "Waits by hour of submission", "HOUR", SIZE_MAX);
    if (json_is_object(demand))
        print_demand(doc, demand);
    if (json_count_at(limits, "jobs"))
        print_limits(doc, limits);
    print_wait_factors(doc);
}

bool command_analyze(const Invocation *invocation, GError **error)
{
    g_autoptr(Log) log = source_load(&invocation->command, error);
    if (!log)
        return false;
    g_autoptr(json_t) report = analysis_of_log(log, show_progress);
    show_progress(NULL, 0, 0);
    return document_publish(report, invocation, "Waits in the queue", print_analysis, error);
}

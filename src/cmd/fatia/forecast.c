/* fatia forecast - how good the forecasts are: on a log, or on this site so far. */
#include "analysis/analysis.h"
#include "analysis/backtest.h"
#include "analysis/replay.h"
#include "base/error.h"
#include "base/log.h"
#include "client/client.h"
#include "cmd/fatia/document.h"
#include "cmd/fatia/log_source.h"

#include <inttypes.h>
#include <math.h>

static const char *as_log_error(Output *out, const json_t *value)
{
    return output_format(out, "%.3f", json_number_value(value));
}

static void print_scores(Document *document, const char *heading, const json_t *scores)
{
    const JsonColumn columns[] = {
        {heading, "name"},
        {">JOBS", "score.jobs", as_count},
        {">LOG ERROR", "score.log_error", as_log_error},
        {">MEAN ERROR", "score.mae_s", as_duration},
        {">WITHIN 10m", "score.within_10min", as_percent},
        {">IN RANGE", "score.hit_rate", as_percent},
        {">NOT LATE", "score.p90_coverage", as_percent},
        {">IF LONG", "score.p90_coverage_long", as_percent},
        {0},
    };
    g_autoptr(json_t) rows = json_array();
    FOR_EACH_MEMBER(name, score, scores)
        if (json_count_at(score, "jobs") > 0)
            json_array_append_new(rows, json_pack("{ss sO}", "name", name, "score", score));
    putchar('\n');
    document_table(document, columns, rows, SIZE_MAX);
    putchar('\n');
    document_print(
        document,
        "A log error of 0.69 is a wait twice or half as long as forecast. A true range holds "
        "80%% of starts, and 90%% are not later than it; the last column counts only "
        "forecasts of over 10 minutes.");
}

static void print_summary(Document *document)
{
    const json_t *report = document->out.report;
    document_print_input_summary(document);
    if (json_count_at(report, "jobs_scored") == 0) {
        document_print(document,
                       "No job has both a wait and a run time, so there is nothing to score.");
        return;
    }
    document_print(document,
                   "The earlier half of the jobs is for learning, and the later half is scored%s.",
                   json_text_at(report, "policy")
                       ? output_format(&document->out, " on its waits in a replay under %s",
                                       json_text_at(report, "policy"))
                       : "");
    print_scores(document, "METHOD", json_object_get(report, "methods"));
    document_print(document, "Without --summary, the forecasts of '%s' are printed.",
                   json_text_at(report, "policy") ? "combined" : "forest");
}

static void print_accuracy(Document *document)
{
    const json_t *report = document->out.report;
    if (json_count_at(report, "jobs") == 0) {
        document_print(document,
                       "No job that had to wait has started yet, so there is no record. "
                       "'fatia forecast --backtest LOG --summary' tries the method on a log.");
    } else {
        document_print(
            document,
            "Since %s, of the jobs that had to wait, %s started within the range that was "
            "forecast at their submission; the aim is 80%%. The likeliest time was off by %s "
            "on average.%s",
            output_clock(&document->out, json_instant_at(report, "since"), "%F"),
            document_percent(document, report, "hit_rate"),
            document_seconds(document, report, "mae_s"),
            json_count_at(report, "jobs") < 30 ? " That is too few jobs to say much." : "");
        g_autoptr(json_t) scores = json_copy(json_object_get(report, "by_forecast_wait"));
        json_object_set(scores, "all", (json_t *)report);
        print_scores(document, "FORECAST WAIT", scores);
    }
    document_print(
        document,
        "Not counted: %s started at once; %s not started (%s of them past the range); %s "
        "held or enlarged after the forecast.",
        document_count(document, report, "started_at_once"),
        document_count(document, report, "not_started"),
        document_count(document, report, "not_started_and_late"),
        document_count(document, report, "held_or_changed"));
}

static void print_forecasts_as_csv(const Log *log, const Forecasts *forecasts, Method method)
{
    Table *table =
        table_create(&table_csv, stdout, (const char *[]){"job_id", "p10", "p50", "p90", NULL});
    FOR_EACH_RUN(run, log) {
        const double *at = forecasts[run - (Run *)log->runs->data].by[method].at;
        if (run->submit == NOT_KNOWN)
            continue;
        table_put(table, run->id);
        table_put_integer(table, llrint(at[P10]));
        table_put_integer(table, llrint(at[P50]));
        table_put_integer(table, llrint(at[P90]));
    }
    table_finish(table);
}

/* Prints a row at a time, since there may be millions. */
static void print_forecasts_as_json(const Log *log, const Forecasts *forecasts, Method method)
{
    const char *separator = "";
    putchar('[');
    FOR_EACH_RUN(run, log) {
        const double *at = forecasts[run - (Run *)log->runs->data].by[method].at;
        if (run->submit == NOT_KNOWN)
            continue;
        g_autoptr(json_t) row =
            json_pack("{so sI sI sI}", "job_id", json_of_text(run->id), "p10", (json_int_t)at[P10],
                      "p50", (json_int_t)at[P50], "p90", (json_int_t)at[P90]);
        printf("%s\n  ", separator);
        json_dumpf(row, stdout, 0);
        separator = ",";
    }
    puts("\n]");
}

static bool check_has_submissions(const Log *log, GError **error)
{
    FOR_EACH_RUN(run, log)
        if (run->submit != NOT_KNOWN)
            return true;
    show_progress(NULL, 0, 0);
    return fail(error, ERROR_FAILED,
                "%s: no job has a submit time; dump it with the columns Submit, Start and End",
                log->path);
}

static bool backtest(const CommandRequest *command, bool as_json, GError **error)
{
    const char *path = command_request_option(command, "policy");
    g_autoptr(Log) log = source_load(command, error);
    if (!log || !(path ? source_check_arrivals(log, error) : check_has_submissions(log, error)))
        return false;
    g_autoptr(Policy) policy = path ? source_load_policy(log, path, error) : NULL;
    if (path && !policy)
        return false;

    bool wants_summary = command_request_option(command, "summary");
    g_autoptr(json_t) report = analysis_of_reading(log);
    g_autofree Forecasts *forecasts = g_new0(Forecasts, log->runs->len);
    if (policy)
        backtest_replay(log, policy, forecasts, show_progress);
    if (!policy || wants_summary)
        backtest_log(log, forecasts, show_progress);
    show_progress(NULL, 0, 0);
    Method best = policy ? METHOD_COMBINED : METHOD_FOREST;
    if (!wants_summary) {
        (as_json ? print_forecasts_as_json : print_forecasts_as_csv)(log, forecasts, best);
        if (json_count_at(report, "rows_skipped"))
            log_line("rows skipped: %" PRId64 "; --summary says which, and why",
                     json_count_at(report, "rows_skipped"));
        return true;
    }
    json_object_set_new(report, "policy", json_of_text(path));
    json_object_update_new(report, backtest_report(log, forecasts, best + 1));
    return document_publish(report, NULL, print_summary, as_json, NULL, error);
}

bool command_forecast(const Invocation *invocation, GError **error)
{
    CommandRequest command = invocation->command;
    char *named[] = {(char *)command_request_option(&command, "backtest"), NULL};
    g_auto(GStrv) policies = command_request_values(&command, "policy");
    bool is_accuracy = command_request_option(&command, "accuracy");
    if (is_accuracy ? *command.args || g_strv_length(command.options) > 1
                    : !*named || (**named && *command.args) || (policies && policies[1]))
        return fail(error, ERROR_USAGE,
                    "give --accuracy alone, or --backtest LOG [--policy FILE] [--summary]; for one "
                    "job's start, use 'fatia when'");
    if (!is_accuracy) {
        command.args = **named ? named : command.args;
        return backtest(&command, invocation->json, error);
    }
    g_autoptr(json_t) report = client_command(&command, error);
    return report && document_publish(report, NULL, print_accuracy, invocation->json, NULL, error);
}

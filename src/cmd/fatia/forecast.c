/* fatia forecast - how good the forecasts are: on a log, or on this site so far. */
#include "analysis/analysis.h"
#include "analysis/backtest.h"
#include "base/log.h"
#include "cmd/fatia/document.h"
#include "cmd/fatia/log_source.h"

#include <inttypes.h>

static void print_scores(Document *doc, const char *heading, const json_t *scores)
{
    const JsonColumn columns[] = {
        {heading, "name"},
        {">JOBS", "score.jobs:count"},
        {">LOG ERROR", "score.log_error:%.3f"},
        {">MEAN ERROR", "score.mae_s:seconds"},
        {">WITHIN 10m", "score.within_10min:percent1"},
        {">IN RANGE", "score.hit_rate:percent1"},
        {">NOT LATE", "score.p90_coverage:percent1"},
        {">IF LONG", "score.p90_coverage_long:percent1"},
        {0},
    };
    g_autoptr(json_t) rows = json_array();
    FOR_EACH_MEMBER(name, score, scores)
        if (json_count_at(score, "jobs") > 0)
            json_array_append_new(rows, json_pack("{ss sO}", "name", name, "score", score));
    putchar('\n');
    document_table(doc, columns, rows, SIZE_MAX);
    putchar('\n');
    document_print(doc, "A log error of 0.69 is a wait twice or half as long as forecast. A "
                        "correct range holds 80%% of starts, and 90%% are not later than its end; "
                        "the last column counts only forecasts of over 10 minutes.");
}

static void print_summary(Document *doc)
{
    const json_t *report = doc->out.report;
    document_print_input_summary(doc);
    if (json_count_at(report, "jobs_scored") == 0) {
        document_print(doc, "No job has both a wait and a run time, so there is nothing to score.");
        return;
    }
    const char *policy = json_text_at(report, "policy");
    document_print(
        doc, "The earlier half of the jobs is for learning, and the later half is scored%s%s.",
        policy ? " on its waits in a replay under " : "", policy ? policy : "");
    print_scores(doc, "METHOD", json_object_get(report, "methods"));
    document_print(doc, "Without --summary, the forecasts of '%s' are printed.",
                   policy ? "combined" : "forest");
}

static void print_accuracy(Document *doc)
{
    const json_t *report = doc->out.report;
    if (json_count_at(report, "jobs") == 0) {
        document_print(doc, "No job that had to wait has started yet, so there is no record. "
                            "'fatia forecast --backtest LOG --summary' tries the method on a log.");
    } else {
        document_fill(doc, report,
                      "Since {since:date}, of the jobs that had to wait, {hit_rate:percent1} "
                      "started within the range that was forecast at their submission; the aim is "
                      "80%. The likeliest time was off by {mae_s:seconds} on average.");
        if (json_count_at(report, "jobs") < 30)
            document_print(doc, "That is too few jobs to say much.");
        g_autoptr(json_t) scores = json_copy(json_object_get(report, "by_forecast_wait"));
        json_object_set(scores, "all", (json_t *)report);
        print_scores(doc, "FORECAST WAIT", scores);
    }
    document_fill(doc, report,
                  "Not counted: {started_at_once:count} started at once; {not_started:count} not "
                  "started ({not_started_and_late:count} of them past the range); "
                  "{held_or_changed:count} held or enlarged after the forecast.");
}

/* Prints CSV or JSON a row at a time, since there may be millions. */
static void print_forecasts(const Log *log, const Forecasts *forecasts, Method method, bool as_json)
{
    static const char *const headings[] = {"job_id", "p10", "p50", "p90", NULL};
    Table *csv = as_json ? NULL : table_create(&table_csv, stdout, headings);
    const char *separator = "[";
    FOR_EACH_RUN(run, log) {
        const double *at = forecasts[run_index].by[method].at;
        if (run->submit == NOT_KNOWN)
            continue;
        if (csv) {
            table_put(csv, run->id);
            table_put_integer(csv, llrint(at[P10]));
            table_put_integer(csv, llrint(at[P50]));
            table_put_integer(csv, llrint(at[P90]));
            continue;
        }
        g_autoptr(json_t) row = JSON_OF(
            {"job_id", json_of_text(run->id)}, {"p10", json_integer((json_int_t)at[P10])},
            {"p50", json_integer((json_int_t)at[P50])}, {"p90", json_integer((json_int_t)at[P90])});
        printf("%s\n  ", separator);
        json_dumpf(row, stdout, 0);
        separator = ",";
    }
    if (csv)
        table_finish(csv);
    else
        puts("\n]");
}

static bool backtest(const Invocation *invocation, GError **error)
{
    const CommandRequest *command = &invocation->command;
    const char *path = command_request_option(command, "policy");
    g_autoptr(Log) log = source_load(command, error);
    if (!log || !source_check_jobs(log, path != NULL, error))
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
        print_forecasts(log, forecasts, best, invocation->json);
        if (json_count_at(report, "rows_skipped"))
            log_line("rows skipped: %" PRId64 "; --summary says which, and why",
                     json_count_at(report, "rows_skipped"));
        return true;
    }
    json_object_set_new(report, "policy", json_of_text(path));
    json_object_update_new(report, backtest_report(log, forecasts, best + 1));
    return document_publish(report, invocation, NULL, print_summary, error);
}

bool command_forecast(const Invocation *invocation, GError **error)
{
    CommandRequest command = invocation->command;
    char *named[] = {(char *)command_request_option(&command, "backtest"), NULL};
    g_auto(GStrv) policies = command_request_values(&command, "policy");
    bool is_accuracy = command_request_option(&command, "accuracy");
    bool is_alone = !*command.args && (!command.options || g_strv_length(command.options) <= 1);
    bool is_backtest = *named && !(**named && *command.args) && !(policies && policies[1]);
    if (is_accuracy ? !is_alone : !is_backtest)
        return fail(error, ERROR_USAGE,
                    "give --accuracy alone, or --backtest LOG [--policy FILE] [--summary]; for one "
                    "job's start, use 'fatia when'");
    if (!is_accuracy) {
        if (**named)
            command.args = named;
        return backtest(&(Invocation){command, invocation->json}, error);
    }
    g_autoptr(json_t) report = client_command(&command, error);
    return report && document_publish(report, invocation, NULL, print_accuracy, error);
}

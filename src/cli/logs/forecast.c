/* fatia forecast - how good the forecasts are: on a log, or on this site so far. */
#include "base/csv_writer.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/logs/sheet.h"
#include "cli/logs/source.h"
#include "insight/analysis.h"
#include "insight/backtest.h"
#include "insight/replay.h"

#include <inttypes.h>

static void add_score(Sheet *sheet, const char *name, const json_t *score)
{
    if (json_count_at(score, "jobs") == 0)
        return;
    sheet_row(sheet,
              (const char *[]){
                  name, sheet_count(sheet, score, "jobs"),
                  page_format(&sheet->page, "%.3f", json_number_at(score, "log_error")),
                  sheet_seconds(sheet, score, "mae_s"), sheet_percent(sheet, score, "within_10min"),
                  sheet_percent(sheet, score, "hit_rate"),
                  sheet_percent(sheet, score, "p90_coverage"),
                  sheet_percent(sheet, score, "p90_coverage_long")});
}

static void tell_scores(Sheet *sheet, const char *heading, const json_t *scores)
{
    const char *const headings[] = {heading,       ">JOBS",       ">LOG ERROR",
                                    ">MEAN ERROR", ">WITHIN 10m", ">IN RANGE",
                                    ">NOT LATE",   ">IF LONG",    NULL};
    putchar('\n');
    sheet_table(sheet, headings);
    for (void *at = json_object_iter((json_t *)scores); at;
         at = json_object_iter_next((json_t *)scores, at))
        add_score(sheet, json_object_iter_key(at), json_object_iter_value(at));
    sheet_end_table(sheet);
    putchar('\n');
    sheet_say(sheet,
              "A log error of 0.69 is a wait twice or half as long as forecast. A true range holds "
              "80%% of starts, and 90%% are not later than it; the last column counts only "
              "forecasts of over 10 minutes.");
}

static void tell_summary(Sheet *sheet)
{
    const json_t *report = sheet->page.report;
    sheet_tell_reading(sheet);
    if (json_count_at(report, "jobs_scored") == 0) {
        sheet_say(sheet, "No job has both a wait and a run time, so there is nothing to score.");
        return;
    }
    sheet_say(sheet,
              "The earlier half of the jobs is for learning, and the later half is scored%s.",
              json_text_at(report, "policy")
                  ? page_format(&sheet->page, " on its waits in a replay under %s",
                                json_text_at(report, "policy"))
                  : "");
    tell_scores(sheet, "METHOD", json_object_get(report, "methods"));
    sheet_say(sheet, "Without --summary, the forecasts of '%s' are printed.",
              json_text_at(report, "policy") ? "combined" : "forest");
}

static void tell_accuracy(Sheet *sheet)
{
    const json_t *report = sheet->page.report;
    if (json_count_at(report, "jobs") == 0) {
        sheet_say(sheet, "No job that had to wait has started yet, so there is no record. "
                         "'fatia forecast --backtest LOG --summary' tries the method on a log.");
    } else {
        sheet_say(sheet,
                  "Since %s, of the jobs that had to wait, %s started within the range that was "
                  "forecast at their submission; the aim is 80%%. The likeliest time was off by %s "
                  "on average.%s",
                  page_clock(&sheet->page, json_instant_at(report, "since"), "%F"),
                  sheet_percent(sheet, report, "hit_rate"), sheet_seconds(sheet, report, "mae_s"),
                  json_count_at(report, "jobs") < 30 ? " That is too few jobs to say much." : "");
        g_autoptr(json_t) scores = json_copy(json_object_get(report, "by_forecast_wait"));
        json_object_set(scores, "all", (json_t *)report);
        tell_scores(sheet, "FORECAST WAIT", scores);
    }
    sheet_say(sheet,
              "Not counted: %s started at once; %s not started (%s of them past the range); %s "
              "held or enlarged after the forecast.",
              sheet_count(sheet, report, "started_at_once"),
              sheet_count(sheet, report, "not_started"),
              sheet_count(sheet, report, "not_started_and_late"),
              sheet_count(sheet, report, "held_or_changed"));
}

static void print_forecasts(const Log *log, const Forecasts *forecasts, Method method, bool as_json)
{
    const char *separator = "";
    fputs(as_json ? "[" : "job_id,p10,p50,p90\n", stdout);
    FOR_EACH_RUN(run, log) {
        const double *at = forecasts[run - (Run *)log->runs->data].by[method].at;
        if (run->submit == NOT_KNOWN)
            continue;
        if (as_json) { /* a row at a time, since there may be millions */
            g_autoptr(json_t) row = json_pack("{so sI sI sI}", "job_id", json_of_text(run->id),
                                              "p10", (json_int_t)at[P10], "p50",
                                              (json_int_t)at[P50], "p90", (json_int_t)at[P90]);
            printf("%s\n  ", separator);
            json_dumpf(row, stdout, 0);
            separator = ",";
        } else {
            csv_write_text(stdout, run->id);
            printf(",%.0f,%.0f,%.0f\n", at[P10], at[P50], at[P90]);
        }
    }
    fputs(as_json ? "\n]\n" : "", stdout);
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

static bool backtest(const Form *form, bool as_json, GError **error)
{
    const char *path = form_option(form, "policy");
    g_autoptr(Log) log = source_load(form, error);
    if (!log || !(path ? source_check_arrivals(log, error) : check_has_submissions(log, error)))
        return false;
    g_autoptr(Policy) policy = path ? source_load_policy(log, path, error) : NULL;
    if (path && !policy)
        return false;

    bool wants_summary = form_option(form, "summary");
    g_autoptr(json_t) report = analysis_of_reading(log);
    g_autofree Forecasts *forecasts = g_new0(Forecasts, log->runs->len);
    if (policy)
        backtest_replay(log, policy, forecasts, show_progress);
    if (!policy || wants_summary)
        backtest_log(log, forecasts, show_progress);
    show_progress(NULL, 0, 0);
    Method best = policy ? METHOD_COMBINED : METHOD_FOREST;
    if (!wants_summary) {
        print_forecasts(log, forecasts, best, as_json);
        if (json_count_at(report, "rows_skipped"))
            log_line("rows skipped: %" PRId64 "; --summary says which, and why",
                     json_count_at(report, "rows_skipped"));
        return true;
    }
    json_object_set_new(report, "policy", json_of_text(path));
    json_object_update_new(report, backtest_report(log, forecasts, best + 1));
    return sheet_publish(report, NULL, tell_summary, as_json, NULL, error);
}

bool command_forecast(const Invocation *invocation, GError **error)
{
    Form form = invocation->form;
    char *named[] = {(char *)form_option(&form, "backtest"), NULL};
    g_auto(GStrv) policies = form_values(&form, "policy");
    bool is_accuracy = form_option(&form, "accuracy");
    if (is_accuracy ? *form.words || g_strv_length(form.options) > 1
                    : !*named || (**named && *form.words) || (policies && policies[1]))
        return fail(error, ERROR_USAGE,
                    "give --accuracy alone, or --backtest LOG [--policy FILE] [--summary]; for one "
                    "job's start, use 'fatia when'");
    if (!is_accuracy) {
        form.words = **named ? named : form.words;
        return backtest(&form, invocation->json, error);
    }
    g_autoptr(json_t) report = client_form(&form, error);
    return report && sheet_publish(report, NULL, tell_accuracy, invocation->json, NULL, error);
}

/* fatia replay - what a policy would have done with a log's jobs. */
#include "analysis/analysis.h"
#include "analysis/replay_report.h"
#include "base/error.h"
#include "base/foreach.h"
#include "base/table.h"
#include "cmd/fatia/log_source.h"
#include "cmd/fatia/replay_text.h"

#define CAVEAT                                                                                     \
    "Under another policy people would have submitted differently: other jobs, at other times, "   \
    "and a refused job would have come back in another shape. A log also lacks dependencies, "     \
    "holds, reservations and downtime, so replayed waits tend to be shorter than real ones. "      \
    "Compare policies with each other, rather than with the log."

static void add_rows(Table *table, const Replay *replay, const char *policy)
{
    const Log *log = replay->log;
    FOR_EACH_RUN(run, log) {
        const ReplayResult *result = &replay->results[run - (Run *)log->runs->data];
        if (result->start == NOT_KNOWN)
            continue;
        table_put(table, run->id);
        table_put(table, log_name(log, run->user));
        table_put(table, result->account);
        table_put_integer(table, run->submit);
        table_put_integer(table, result->start);
        table_put_integer(table, result->end);
        if (policy)
            table_put(table, policy);
    }
}

static bool write_jobs(const char *path, const GPtrArray *replays, char **policies, GError **error)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return fail_errno(error, "cannot write %s", path);
    bool names_policy = policies && replays->len > 1;
    Table *table = table_create(&table_csv, out,
                                (const char *[]){"job_id", "user", "account", "submit", "start",
                                                 "end", names_policy ? "policy" : NULL, NULL});
    FOR_EACH(const Replay, replay, replays)
        add_rows(table, replay, names_policy ? policies[replay_index] : NULL);
    table_finish(table);
    bool has_failed = ferror(out);
    return (fclose(out) == 0 && !has_failed) || fail_errno(error, "cannot write %s", path);
}

static json_t *report_on(const Log *log, const GPtrArray *replays, char **policies)
{
    json_t *list = json_array();
    FOR_EACH(const Replay, replay, replays) {
        json_t *one =
            json_pack("{so}", "policy", json_of_text(policies ? policies[replay_index] : NULL));
        json_object_update_new(one, replay_report(replay));
        json_array_append_new(list, one);
    }
    json_t *report = analysis_of_reading(log);
    json_object_update_new(report, json_pack("{sb ss so so}", "has_machine", log->machine.cpus > 0,
                                             "caveat", CAVEAT, "recorded",
                                             replay_report_recorded(log), "replays", list));
    if (replays->len > 1)
        json_object_set_new(report, "comparison",
                            replay_report_change(replays->pdata[0], replays->pdata[1]));
    return report;
}

bool command_replay(const Invocation *invocation, GError **error)
{
    const CommandRequest *command = &invocation->command;
    g_auto(GStrv) paths = command_request_values(command, "policy");
    guint count = paths ? g_strv_length(paths) : 1;
    if (count > 2)
        return fail(error, ERROR_USAGE, "give --policy at most twice");
    g_autoptr(Log) log = source_load(command, error);
    if (!log || !source_check_arrivals(log, error))
        return false;

    g_autoptr(GPtrArray) policies = g_ptr_array_new_with_free_func((GDestroyNotify)policy_destroy);
    while (policies->len < count) {
        Policy *policy = source_load_policy(log, paths ? paths[policies->len] : NULL, error);
        if (!policy)
            return false;
        g_ptr_array_add(policies, policy);
    }
    g_autoptr(GPtrArray) replays = g_ptr_array_new_with_free_func((GDestroyNotify)replay_destroy);
    FOR_EACH(const Policy, policy, policies)
        g_ptr_array_add(replays, replay_run(log, policy, NULL, show_progress));
    g_autoptr(json_t) report = report_on(log, replays, paths);
    show_progress(NULL, 0, 0);

    const char *jobs_path = command_request_option(command, "jobs");
    return document_publish(report, count > 1 ? "Two policies compared" : "A replay", print_replays,
                            invocation->json, command_request_option(command, "html"), error) &&
           (!jobs_path || write_jobs(jobs_path, replays, paths, error));
}

/* fatia replay - what a policy would have done with a log's jobs. */
#include "analysis/replay.h"
#include "analysis/analysis.h"
#include "cmd/fatia/document.h"
#include "cmd/fatia/log_source.h"

enum { MAX_GROUPS = 12, MAX_CHANGES = 5, MAX_REFUSALS = 5, MAX_REPLAYS = 2 };

#define CAVEAT                                                                                     \
    "Under another policy people would have submitted differently: other jobs, at other times, "   \
    "and a refused job would have come back in another shape. A log also lacks dependencies, "     \
    "holds, reservations and downtime, so replayed waits tend to be shorter than real ones. "      \
    "Compare policies with each other, rather than with the log."

static const json_t *replay_at(const Document *doc, size_t index)
{
    return json_array_get(json_object_get(doc->out.report, "replays"), index);
}

/* Returns "A" or "B" if two replays are compared, and otherwise `if_alone`. */
static const char *name_of(const Document *doc, size_t index, const char *if_alone)
{
    const char *letter = index ? "B" : "A";
    return replay_at(doc, 1) ? letter : if_alone;
}

static void print_setting(Document *doc, const json_t *replay, size_t index)
{
    const json_t *machine = json_object_get(replay, "machine");
    const char *policy = json_text_at(replay, "policy");
    g_autoptr(GString) size =
        g_string_new(json_count_at(machine, "cpus") == 1 ? "1 CPU" : "{cpus:count} CPUs");
    if (json_count_at(machine, "gpus"))
        g_string_append(size, json_count_at(machine, "gpus") == 1 ? " and 1 GPU"
                                                                  : " and {gpus:count} GPUs");
    if (!json_is_false(json_object_get(machine, "is_from_log")))
        g_string_append(size, json_true_at(doc->out.report, "has_machine")
                                  ? ", as the log says"
                                  : ", the most that the log shows in use");
    if (json_is_null(json_object_get(machine, "memory_bytes")))
        g_string_append(size, "; memory is ignored");
    document_print(doc, "%s is under %s, on %s.", name_of(doc, index, "The replay"),
                   policy ? policy : "the default policy",
                   output_fill(&doc->out, machine, size->str));
    if (json_count_at(replay, "jobs_moved_to_default"))
        document_fill(doc, replay,
                      "Jobs whose partition or QoS it lacks, and which get its default: "
                      "{jobs_moved_to_default:count}.");
}

static void print_metrics(Document *doc)
{
    static const struct {
        const char *heading, *path, *format;
        bool is_optional;
    } rows[] = {
        {"Jobs run", "waits.jobs", "count"},
        {"Jobs refused", "jobs_refused", "count"},
        {"Jobs left waiting for ever", "jobs_stranded", "count", true},
        {"Jobs stopped at their limit", "jobs_cut_short", "count", true},
        {"Mean wait", "waits.mean_seconds", "seconds"},
        {"Median wait", "waits.median_seconds", "seconds"},
        {"9 in 10 wait at most", "waits.p90_seconds", "seconds"},
        {"Longest wait", "waits.max_seconds", "seconds"},
        {"Mean slowdown", "slowdown.mean", "%.1f"},
        {"Median slowdown", "slowdown.median", "%.1f"},
        {"Utilisation of CPUs", "utilisation.cpus", "percent1"},
        {"Utilisation of GPUs", "utilisation.gpus", "percent1", true},
    };
    Output *out = &doc->out;
    const json_t *columns[] = {json_object_get(doc->out.report, "recorded"), replay_at(doc, 0),
                               replay_at(doc, 1)};
    const char *headings[] = {"", ">IN THE LOG", columns[2] ? ">A" : ">REPLAY",
                              columns[2] ? ">B" : NULL, NULL};
    document_heading(doc, "Waits and use");
    Table *table = document_create_table(doc, headings);
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
        const char *cells[1 + G_N_ELEMENTS(columns)] = {rows[row].heading};
        const char *template = output_format(out, "{%s:%s}", rows[row].path, rows[row].format);
        bool is_shown = !rows[row].is_optional;
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            const json_t *value = json_find(columns[i], rows[row].path);
            if (value)
                cells[1 + i] = json_is_null(value) ? "-" : output_fill(out, columns[i], template);
            is_shown |= json_number_value(value) > 0;
        }
        if (is_shown)
            table_add(table, cells);
    }
    table_finish(table);
    document_print(doc, "Slowdown is the wait plus the run time, over the run time; a run counts "
                        "as at least 10 s.");

    Series queues[MAX_REPLAYS + 1] = {0};
    for (size_t i = 0; i < MAX_REPLAYS && replay_at(doc, i); i++)
        queues[i] =
            (Series){name_of(doc, i, "replay"), json_find(replay_at(doc, i), "demand.queued")};
    bool is_gpus = json_is_at(json_object_get(columns[1], "demand"), "resource", "gpus");
    chart_lines(doc, is_gpus ? "GPUs queued" : "CPUs queued", queues);
}

static const char *group_label(Output *out, const json_t *group)
{
    return output_fill(out, group,
                       json_text_at(group, "parent") ? "{name} (in {parent})" : "{name}");
}

static void print_groups(Document *doc, const json_t *replay, size_t index)
{
    const json_t *groups = json_object_get(replay, "groups");
    const char *letter = name_of(doc, index, NULL);
    document_heading(doc, letter ? output_format(&doc->out, "Groups under %s", letter) : "Groups");
    chart_bars(doc, "Share of the machine", UNIT_FRACTION, MAX_GROUPS,
               (Series[]){{"received", groups, "share_received"},
                          {"entitlement", groups, "entitlement"},
                          {0}});
    static const JsonColumn columns[] = {
        {"GROUP", NULL, group_label},
        {">JOBS", "waits.jobs:count"},
        {">ENTITLEMENT", "entitlement:percent1"},
        {">RECEIVED", "share_received:percent1"},
        {">OF ALL USE", "share_overall:percent1"},
        {">MEAN WAIT", "waits.mean_seconds:seconds"},
        {">MEDIAN", "waits.median_seconds:seconds"},
        {0},
    };
    document_table(doc, columns, groups, MAX_GROUPS);
    const char *cut = output_format(&doc->out, " These %d of %zu used most.", MAX_GROUPS,
                                    json_array_size(groups));
    document_print(doc,
                   "Received is a group's part of the use while several groups had jobs waiting; "
                   "one that asks for little gets little.%s",
                   json_array_size(groups) > MAX_GROUPS ? cut : "");
}

static void print_refusals(Document *doc, const json_t *replay, size_t index)
{
    g_autoptr(json_t) shown = json_object();
    document_heading(doc, output_format(&doc->out, "Jobs that %s would have refused: %s",
                                        name_of(doc, index, "the policy"),
                                        output_fill(&doc->out, replay, "{jobs_refused:count}")));
    FOR_EACH_JSON(job, json_object_get(replay, "refused")) {
        const char *reason = json_text_at(job, "reason");
        if (json_object_size(shown) == MAX_REFUSALS || json_object_get(shown, reason))
            continue;
        json_object_set_new(shown, reason, json_true());
        document_fill(doc, job, "Job {job_id}, of user {user}: {reason}.");
    }
    if ((int64_t)json_object_size(shown) < json_count_at(replay, "jobs_refused"))
        document_print(doc, "--json lists the others.");
}

static void print_stranded(Document *doc, const json_t *replay, size_t index)
{
    document_heading(doc, output_format(&doc->out, "Jobs that %s would never have started: %s",
                                        name_of(doc, index, "the policy"),
                                        output_fill(&doc->out, replay, "{jobs_stranded:count}")));
    FOR_EACH_JSON(job, json_object_get(replay, "stranded"))
        if (job_index < MAX_REFUSALS)
            document_fill(doc, job, "Job {job_id}, of user {user}.");
    document_print(
        doc, "An account may have ended, or a quota run out, as they waited.%s",
        json_count_at(replay, "jobs_stranded") > MAX_REFUSALS ? " --json lists the others." : "");
}

static const char *describe_change(Output *out, const json_t *row)
{
    double change = json_number_at(row, "change_seconds");
    if (change == 0)
        return "the same";
    return output_fill(
        out, row, change < 0 ? "gains {change_seconds:seconds}" : "loses {change_seconds:seconds}");
}

static void print_changes(Document *doc, const json_t *rows, const char *heading)
{
    const JsonColumn columns[] = {
        {heading, "name"},
        {">JOBS", "jobs:count"},
        {">MEAN WAIT, A", "mean_wait_seconds.0:seconds"},
        {">B", "mean_wait_seconds.1:seconds"},
        {"UNDER B", NULL, describe_change},
        {0},
    };
    g_autoptr(json_t) extremes = json_array();
    FOR_EACH_JSON(row, rows)
        if (row_index < MAX_CHANGES || row_index + MAX_CHANGES >= json_array_size(rows))
            json_array_append(extremes, (json_t *)row);
    document_table(doc, columns, extremes, SIZE_MAX);
}

static void print_comparison(Document *doc, const json_t *comparison)
{
    document_heading(doc, "Who gains and who loses");
    document_fill(doc, comparison,
                  "Jobs that start sooner under B than under A: {jobs_sooner:count}. Later: "
                  "{jobs_later:count}. At the same time: {jobs_unchanged:count}.");
    if (json_count_at(comparison, "jobs_only_first") ||
        json_count_at(comparison, "jobs_only_second"))
        document_fill(doc, comparison,
                      "Jobs that run only under A: {jobs_only_first:count}. Only under B: "
                      "{jobs_only_second:count}. Their waits are not compared.");
    if (!json_count_at(comparison, "jobs_sooner") && !json_count_at(comparison, "jobs_later"))
        return;
    document_print(doc, "These change most:");
    print_changes(doc, json_object_get(comparison, "groups"), "GROUP");
    document_print(doc, "%s", "");
    print_changes(doc, json_object_get(comparison, "users"), "USER");
}

static void print_replays(Document *doc)
{
    const json_t *report = doc->out.report;
    const json_t *replays = json_object_get(report, "replays");
    document_print_input_summary(doc);
    if (json_count_at(replay_at(doc, 0), "jobs_left_out"))
        document_fill(doc, replay_at(doc, 0),
                      "Jobs left out, because they have no submit time, run time or size: "
                      "{jobs_left_out:count}.");
    FOR_EACH_JSON(replay, replays)
        print_setting(doc, replay, replay_index);
    print_metrics(doc);
    if (json_object_get(report, "comparison"))
        print_comparison(doc, json_object_get(report, "comparison"));
    FOR_EACH_JSON(replay, replays) {
        if (json_count_at(replay, "jobs_run"))
            print_groups(doc, replay, replay_index);
        if (json_count_at(replay, "jobs_refused"))
            print_refusals(doc, replay, replay_index);
        if (json_count_at(replay, "jobs_stranded"))
            print_stranded(doc, replay, replay_index);
    }
    document_heading(doc, "What a replay cannot know");
    document_print(doc, "%s", json_text_at(report, "caveat"));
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
        FOR_EACH_RUN(run, replay->log) {
            const ReplayResult *result = &replay->results[run_index];
            if (result->start == NOT_KNOWN)
                continue;
            table_put(table, run->id);
            table_put(table, log_name(replay->log, run->user));
            table_put(table, result->account);
            table_put_integer(table, run->submit);
            table_put_integer(table, result->start);
            table_put_integer(table, result->end);
            if (names_policy)
                table_put(table, policies[replay_index]);
        }
    table_finish(table);
    bool has_failed = ferror(out);
    return (fclose(out) == 0 && !has_failed) || fail_errno(error, "cannot write %s", path);
}

static json_t *report_on(const Log *log, const GPtrArray *replays, char **policies)
{
    json_t *list = json_array();
    FOR_EACH(const Replay, replay, replays) {
        json_t *one = JSON_OF({"policy", json_of_text(policies ? policies[replay_index] : NULL)});
        json_object_update_new(one, replay_report(replay));
        json_array_append_new(list, one);
    }
    json_t *report = analysis_of_reading(log);
    JSON_SET(report, {"has_machine", json_boolean(log->machine.cpus > 0)},
             {"caveat", json_string(CAVEAT)}, {"recorded", replay_report_recorded(log)},
             {"replays", list});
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
    if (count > MAX_REPLAYS)
        return fail(error, ERROR_USAGE, "give --policy at most twice");
    g_autoptr(Log) log = source_load(command, error);
    if (!log || !source_check_jobs(log, true, error))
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
    const char *title = count > 1 ? "Two policies compared" : "A replay";
    return document_publish(report, invocation, title, print_replays, error) &&
           (!jobs_path || write_jobs(jobs_path, replays, paths, error));
}

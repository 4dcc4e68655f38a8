#include "cmd/fatia/replay_text.h"

#include "cmd/fatia/chart.h"

enum { MAX_GROUPS = 12, MAX_CHANGES = 5, MAX_REFUSALS = 5, MAX_REPLAYS = 2 };

static const json_t *replay_at(const Document *document, size_t index)
{
    return json_array_get(json_object_get(document->out.report, "replays"), index);
}

/* A and B, where there are two. */
static const char *short_name(const Document *document, size_t index)
{
    return !replay_at(document, 1) ? "replay" : index ? "B" : "A";
}

static const char *amount(Document *document, const json_t *machine, const char *key,
                          const char *noun)
{
    return output_format(&document->out, "%s %s%s", document_count(document, machine, key), noun,
                         json_count_at(machine, key) == 1 ? "" : "s");
}

static void print_setting(Document *document, const json_t *replay, size_t index)
{
    const json_t *machine = json_object_get(replay, "machine");
    const char *policy = json_text_at(replay, "policy");
    document_print(
        document, "%s is under %s, on %s%s%s%s.",
        replay_at(document, 1) ? short_name(document, index) : "The replay",
        policy ? policy : "the default policy", amount(document, machine, "cpus", "CPU"),
        json_count_at(machine, "gpus")
            ? output_format(&document->out, " and %s", amount(document, machine, "gpus", "GPU"))
            : "",
        json_is_false(json_object_get(machine, "is_from_log")) ? ""
        : json_is_true(json_object_get(document->out.report, "has_machine"))
            ? ", as the log says"
            : ", the most that the log shows in use",
        json_is_null(json_object_get(machine, "memory_bytes")) ? "; memory is ignored" : "");
    if (json_count_at(replay, "jobs_moved_to_default"))
        document_print(document,
                       "Jobs whose partition or QoS it lacks, and which get its default: %s.",
                       document_count(document, replay, "jobs_moved_to_default"));
}

static const char *as_decimal(Output *out, const json_t *value)
{
    return json_is_number(value) ? output_format(out, "%.1f", json_number_value(value)) : "-";
}

static void print_figures(Document *document)
{
    static const struct {
        const char *heading, *part, *key;
        ValueFormatter *format;
        bool is_optional;
    } rows[] = {
        {"Jobs run", "waits", "jobs", as_count},
        {"Jobs refused", NULL, "jobs_refused", as_count},
        {"Jobs left waiting for ever", NULL, "jobs_stranded", as_count, true},
        {"Jobs stopped at their limit", NULL, "jobs_cut_short", as_count, true},
        {"Mean wait", "waits", "mean_seconds", as_duration},
        {"Median wait", "waits", "median_seconds", as_duration},
        {"9 in 10 wait at most", "waits", "p90_seconds", as_duration},
        {"Longest wait", "waits", "max_seconds", as_duration},
        {"Mean slowdown", "slowdown", "mean", as_decimal},
        {"Median slowdown", "slowdown", "median", as_decimal},
        {"Utilisation of CPUs", "utilisation", "cpus", as_percent},
        {"Utilisation of GPUs", "utilisation", "gpus", as_percent, true},
    };
    const json_t *columns[] = {json_object_get(document->out.report, "recorded"),
                               replay_at(document, 0), replay_at(document, 1)};
    const char *headings[] = {"", ">IN THE LOG", columns[2] ? ">A" : ">REPLAY",
                              columns[2] ? ">B" : NULL, NULL};
    document_heading(document, "Waits and use");
    Table *table = document_create_table(document, headings);
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
        const char *cells[1 + G_N_ELEMENTS(columns)] = {rows[row].heading};
        bool is_shown = !rows[row].is_optional;
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            const json_t *object =
                rows[row].part ? json_object_get(columns[i], rows[row].part) : columns[i];
            const json_t *value = json_object_get(object, rows[row].key);
            cells[1 + i] = value ? rows[row].format(&document->out, value) : NULL;
            is_shown |= json_number_value(value) > 0;
        }
        if (is_shown)
            table_add(table, cells);
    }
    table_finish(table);
    document_print(document,
                   "Slowdown is the wait plus the run time, over the run time; a run counts as "
                   "at least 10 s.");

    Series queues[MAX_REPLAYS + 1] = {0};
    for (size_t i = 0; i < MAX_REPLAYS && replay_at(document, i); i++)
        queues[i] =
            (Series){short_name(document, i),
                     json_object_get(json_object_get(replay_at(document, i), "demand"), "queued")};
    chart_lines(document,
                json_is_at(json_object_get(columns[1], "demand"), "resource", "gpus")
                    ? "GPUs queued"
                    : "CPUs queued",
                queues);
}

static const char *group_label(Output *out, const json_t *group)
{
    const char *name = json_text_at(group, "name");
    const char *parent = json_text_at(group, "parent");
    return parent ? output_format(out, "%s (in %s)", name, parent) : name;
}

static void print_groups(Document *document, const json_t *replay, size_t index)
{
    const json_t *groups = json_object_get(replay, "groups");
    document_heading(document, replay_at(document, 1)
                                   ? output_format(&document->out, "Groups under %s",
                                                   short_name(document, index))
                                   : "Groups");
    chart_bars(document, "Share of the machine", UNIT_FRACTION, MAX_GROUPS,
               (Series[]){{"received", groups, "share_received"},
                          {"entitlement", groups, "entitlement"},
                          {0}});
    static const JsonColumn columns[] = {
        {"GROUP", NULL, group_label},
        {">JOBS", "waits.jobs", as_count},
        {">ENTITLEMENT", "entitlement", as_percent},
        {">RECEIVED", "share_received", as_percent},
        {">OF ALL USE", "share_overall", as_percent},
        {">MEAN WAIT", "waits.mean_seconds", as_duration},
        {">MEDIAN", "waits.median_seconds", as_duration},
        {0},
    };
    document_table(document, columns, groups, MAX_GROUPS);
    document_print(
        document,
        "Received is a group's part of the use while several groups had jobs waiting; one "
        "that asks for little gets little.%s",
        json_array_size(groups) > MAX_GROUPS
            ? output_format(&document->out, " These %d of %zu used most.", MAX_GROUPS,
                            json_array_size(groups))
            : "");
}

static void print_refusals(Document *document, const json_t *replay, size_t index)
{
    g_autoptr(json_t) told = json_object();
    document_heading(
        document, output_format(&document->out, "Jobs that %s would have refused: %s",
                                replay_at(document, 1) ? short_name(document, index) : "the policy",
                                document_count(document, replay, "jobs_refused")));
    FOR_EACH_JSON(job, json_object_get(replay, "refused")) {
        const char *reason = json_text_at(job, "reason");
        if (json_object_size(told) == MAX_REFUSALS || json_object_get(told, reason))
            continue;
        json_object_set_new(told, reason, json_true());
        document_print(document, "Job %s, of user %s: %s.", json_text_at(job, "job_id"),
                       json_text_at(job, "user"), reason);
    }
    if ((int64_t)json_object_size(told) < json_count_at(replay, "jobs_refused"))
        document_print(document, "--json lists the others.");
}

static void print_stranded(Document *document, const json_t *replay, size_t index)
{
    document_heading(
        document, output_format(&document->out, "Jobs that %s would never have started: %s",
                                replay_at(document, 1) ? short_name(document, index) : "the policy",
                                document_count(document, replay, "jobs_stranded")));
    FOR_EACH_JSON(job, json_object_get(replay, "stranded"))
        if (job_index < MAX_REFUSALS)
            document_print(document, "Job %s, of user %s.", json_text_at(job, "job_id"),
                           json_text_at(job, "user"));
    document_print(
        document, "An account may have ended, or a quota run out, as they waited.%s",
        json_count_at(replay, "jobs_stranded") > MAX_REFUSALS ? " --json lists the others." : "");
}

static const char *as_change(Output *out, const json_t *seconds)
{
    double change = json_number_value(seconds);
    if (change == 0)
        return "the same";
    return output_format(out, "%s %s", change < 0 ? "gains" : "loses", as_duration(out, seconds));
}

static void print_changes(Document *document, const json_t *rows, const char *heading)
{
    const JsonColumn columns[] = {
        {heading, "name"},
        {">JOBS", "jobs", as_count},
        {">MEAN WAIT, A", "mean_wait_seconds.0", as_duration},
        {">B", "mean_wait_seconds.1", as_duration},
        {"UNDER B", "change_seconds", as_change},
        {0},
    };
    g_autoptr(json_t) extremes = json_array();
    FOR_EACH_JSON(row, rows)
        if (row_index < MAX_CHANGES || row_index + MAX_CHANGES >= json_array_size(rows))
            json_array_append(extremes, (json_t *)row);
    document_table(document, columns, extremes, SIZE_MAX);
}

static void print_comparison(Document *document, const json_t *comparison)
{
    document_heading(document, "Who gains and who loses");
    document_print(
        document,
        "Jobs that start sooner under B than under A: %s. Later: %s. At the same time: %s.",
        document_count(document, comparison, "jobs_sooner"),
        document_count(document, comparison, "jobs_later"),
        document_count(document, comparison, "jobs_unchanged"));
    if (json_count_at(comparison, "jobs_only_first") ||
        json_count_at(comparison, "jobs_only_second"))
        document_print(
            document,
            "Jobs that run only under A: %s. Only under B: %s. Their waits are not compared.",
            document_count(document, comparison, "jobs_only_first"),
            document_count(document, comparison, "jobs_only_second"));
    if (!json_count_at(comparison, "jobs_sooner") && !json_count_at(comparison, "jobs_later"))
        return;
    document_print(document, "These change most:");
    print_changes(document, json_object_get(comparison, "groups"), "GROUP");
    document_print(document, "%s", "");
    print_changes(document, json_object_get(comparison, "users"), "USER");
}

void print_replays(Document *document)
{
    const json_t *report = document->out.report;
    const json_t *replays = json_object_get(report, "replays");
    document_print_input_summary(document);
    if (json_count_at(replay_at(document, 0), "jobs_left_out"))
        document_print(document,
                       "Jobs left out, for want of a submit time, a run time or a size: %s.",
                       document_count(document, replay_at(document, 0), "jobs_left_out"));
    FOR_EACH_JSON(replay, replays)
        print_setting(document, replay, replay_index);
    print_figures(document);
    if (json_object_get(report, "comparison"))
        print_comparison(document, json_object_get(report, "comparison"));
    FOR_EACH_JSON(replay, replays) {
        if (json_count_at(replay, "jobs_run"))
            print_groups(document, replay, replay_index);
        if (json_count_at(replay, "jobs_refused"))
            print_refusals(document, replay, replay_index);
        if (json_count_at(replay, "jobs_stranded"))
            print_stranded(document, replay, replay_index);
    }
    document_heading(document, "What a replay cannot know");
    document_print(document, "%s", json_text_at(report, "caveat"));
}

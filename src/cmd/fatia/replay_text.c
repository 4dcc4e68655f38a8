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

static const char *decimal(Document *document, const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key))
               ? output_format(&document->out, "%.1f", json_number_at(object, key))
               : "-";
}

static void print_figures(Document *document)
{
    static const struct {
        const char *heading, *part, *key;
        const char *(*spell)(Document *document, const json_t *object, const char *key);
        bool is_optional;
    } rows[] = {
        {"Jobs run", "waits", "jobs", document_count},
        {"Jobs refused", NULL, "jobs_refused", document_count},
        {"Jobs left waiting for ever", NULL, "jobs_stranded", document_count, true},
        {"Jobs stopped at their limit", NULL, "jobs_cut_short", document_count, true},
        {"Mean wait", "waits", "mean_seconds", document_seconds},
        {"Median wait", "waits", "median_seconds", document_seconds},
        {"9 in 10 wait at most", "waits", "p90_seconds", document_seconds},
        {"Longest wait", "waits", "max_seconds", document_seconds},
        {"Mean slowdown", "slowdown", "mean", decimal},
        {"Median slowdown", "slowdown", "median", decimal},
        {"Utilisation of CPUs", "utilisation", "cpus", document_percent},
        {"Utilisation of GPUs", "utilisation", "gpus", document_percent, true},
    };
    const json_t *columns[] = {json_object_get(document->out.report, "recorded"),
                               replay_at(document, 0), replay_at(document, 1)};
    const char *headings[] = {"", ">IN THE LOG", columns[2] ? ">A" : ">REPLAY",
                              columns[2] ? ">B" : NULL, NULL};
    document_heading(document, "Waits and use");
    document_table(document, headings);
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
        const char *cells[1 + G_N_ELEMENTS(columns)] = {rows[row].heading};
        bool is_shown = !rows[row].is_optional;
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            const json_t *object =
                rows[row].part ? json_object_get(columns[i], rows[row].part) : columns[i];
            cells[1 + i] = json_object_get(object, rows[row].key)
                               ? rows[row].spell(document, object, rows[row].key)
                               : NULL;
            is_shown |= json_number_at(object, rows[row].key) > 0;
        }
        if (is_shown)
            document_row(document, cells);
    }
    document_end_table(document);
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

static const char *group_label(Document *document, const json_t *group)
{
    const char *name = json_text_at(group, "name");
    const char *parent = json_text_at(group, "parent");
    return parent ? output_format(&document->out, "%s (in %s)", name, parent) : name;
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
    const char *headings[] = {"GROUP",       ">JOBS",      ">ENTITLEMENT", ">RECEIVED",
                              ">OF ALL USE", ">MEAN WAIT", ">MEDIAN",      NULL};
    document_table(document, headings);
    FOR_EACH_JSON(group, groups) {
        const json_t *waits = json_object_get(group, "waits");
        if (group_index < MAX_GROUPS)
            document_row(document,
                         (const char *[]){group_label(document, group),
                                          document_count(document, waits, "jobs"),
                                          document_percent(document, group, "entitlement"),
                                          document_percent(document, group, "share_received"),
                                          document_percent(document, group, "share_overall"),
                                          document_seconds(document, waits, "mean_seconds"),
                                          document_seconds(document, waits, "median_seconds")});
    }
    document_end_table(document);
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

static void alert_failed_dependency(Document *document, const json_t *replay, size_t index)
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

static void print_changes(Document *document, const json_t *rows, const char *heading)
{
    const char *headings[] = {heading, ">JOBS", ">MEAN WAIT, A", ">B", "UNDER B", NULL};
    document_table(document, headings);
    FOR_EACH_JSON(row, rows) {
        double change = json_number_at(row, "change_seconds");
        const json_t *waits = json_object_get(row, "mean_wait_seconds");
        g_autoptr(json_t) both =
            json_pack("{sO sO}", "a", json_array_get(waits, 0), "b", json_array_get(waits, 1));
        if (row_index < MAX_CHANGES || row_index + MAX_CHANGES >= json_array_size(rows))
            document_row(
                document,
                (const char *[]){
                    json_text_at(row, "name"), document_count(document, row, "jobs"),
                    document_seconds(document, both, "a"), document_seconds(document, both, "b"),
                    change == 0
                        ? "the same"
                        : output_format(&document->out, "%s %s", change < 0 ? "gains" : "loses",
                                        document_seconds(document, row, "change_seconds"))});
    }
    document_end_table(document);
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
            alert_failed_dependency(document, replay, replay_index);
    }
    document_heading(document, "What a replay cannot know");
    document_print(document, "%s", json_text_at(report, "caveat"));
}

#include "cli/logs/replay_words.h"

#include "cli/logs/chart.h"

enum { MOST_GROUPS = 12, MOST_CHANGES = 5, MOST_REFUSALS = 5, MOST_REPLAYS = 2 };

static const json_t *replay_at(const Sheet *sheet, size_t index)
{
    return json_array_get(json_object_get(sheet->page.report, "replays"), index);
}

/* A and B, where there are two. */
static const char *short_name(const Sheet *sheet, size_t index)
{
    return !replay_at(sheet, 1) ? "replay" : index ? "B" : "A";
}

static const char *amount(Sheet *sheet, const json_t *machine, const char *key, const char *noun)
{
    return page_format(&sheet->page, "%s %s%s", sheet_count(sheet, machine, key), noun,
                       json_count_at(machine, key) == 1 ? "" : "s");
}

static void tell_setting(Sheet *sheet, const json_t *replay, size_t index)
{
    const json_t *machine = json_object_get(replay, "machine");
    const char *policy = json_text_at(replay, "policy");
    sheet_say(sheet, "%s is under %s, on %s%s%s%s.",
              replay_at(sheet, 1) ? short_name(sheet, index) : "The replay",
              policy ? policy : "the default policy", amount(sheet, machine, "cpus", "CPU"),
              json_count_at(machine, "gpus")
                  ? page_format(&sheet->page, " and %s", amount(sheet, machine, "gpus", "GPU"))
                  : "",
              json_is_false(json_object_get(machine, "is_from_log")) ? ""
              : json_is_true(json_object_get(sheet->page.report, "has_machine"))
                  ? ", as the log says"
                  : ", the most that the log shows in use",
              json_is_null(json_object_get(machine, "memory_bytes")) ? "; memory is ignored" : "");
    if (json_count_at(replay, "jobs_moved_to_default"))
        sheet_say(sheet, "Jobs whose partition or QoS it lacks, and which get its default: %s.",
                  sheet_count(sheet, replay, "jobs_moved_to_default"));
}

static const char *decimal(Sheet *sheet, const json_t *object, const char *key)
{
    return json_is_number(json_object_get(object, key))
               ? page_format(&sheet->page, "%.1f", json_number_at(object, key))
               : "-";
}

static void tell_figures(Sheet *sheet)
{
    static const struct {
        const char *heading, *part, *key;
        const char *(*spell)(Sheet *sheet, const json_t *object, const char *key);
        bool is_optional;
    } rows[] = {
        {"Jobs run", "waits", "jobs", sheet_count},
        {"Jobs refused", NULL, "jobs_refused", sheet_count},
        {"Jobs left waiting for ever", NULL, "jobs_stranded", sheet_count, true},
        {"Jobs stopped at their limit", NULL, "jobs_cut_short", sheet_count, true},
        {"Mean wait", "waits", "mean_seconds", sheet_seconds},
        {"Median wait", "waits", "median_seconds", sheet_seconds},
        {"9 in 10 wait at most", "waits", "p90_seconds", sheet_seconds},
        {"Longest wait", "waits", "max_seconds", sheet_seconds},
        {"Mean slowdown", "slowdown", "mean", decimal},
        {"Median slowdown", "slowdown", "median", decimal},
        {"Utilisation of CPUs", "utilisation", "cpus", sheet_percent},
        {"Utilisation of GPUs", "utilisation", "gpus", sheet_percent, true},
    };
    const json_t *columns[] = {json_object_get(sheet->page.report, "recorded"), replay_at(sheet, 0),
                               replay_at(sheet, 1)};
    const char *headings[] = {"", ">IN THE LOG", columns[2] ? ">A" : ">REPLAY",
                              columns[2] ? ">B" : NULL, NULL};
    sheet_heading(sheet, "Waits and use");
    sheet_table(sheet, headings);
    for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
        const char *cells[1 + G_N_ELEMENTS(columns)] = {rows[row].heading};
        bool is_shown = !rows[row].is_optional;
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            const json_t *object =
                rows[row].part ? json_object_get(columns[i], rows[row].part) : columns[i];
            cells[1 + i] = json_object_get(object, rows[row].key)
                               ? rows[row].spell(sheet, object, rows[row].key)
                               : NULL;
            is_shown |= json_number_at(object, rows[row].key) > 0;
        }
        if (is_shown)
            sheet_row(sheet, cells);
    }
    sheet_end_table(sheet);
    sheet_say(sheet, "Slowdown is the wait plus the run time, over the run time; a run counts as "
                     "at least 10 s.");

    Series queues[MOST_REPLAYS + 1] = {0};
    for (size_t i = 0; i < MOST_REPLAYS && replay_at(sheet, i); i++)
        queues[i] =
            (Series){short_name(sheet, i),
                     json_object_get(json_object_get(replay_at(sheet, i), "demand"), "queued")};
    chart_lines(sheet,
                json_is_at(json_object_get(columns[1], "demand"), "resource", "gpus")
                    ? "GPUs queued"
                    : "CPUs queued",
                queues);
}

static const char *group_label(Sheet *sheet, const json_t *group)
{
    const char *name = json_text_at(group, "name");
    const char *parent = json_text_at(group, "parent");
    return parent ? page_format(&sheet->page, "%s (in %s)", name, parent) : name;
}

static void tell_groups(Sheet *sheet, const json_t *replay, size_t index)
{
    const json_t *groups = json_object_get(replay, "groups");
    sheet_heading(sheet, replay_at(sheet, 1) ? page_format(&sheet->page, "Groups under %s",
                                                           short_name(sheet, index))
                                             : "Groups");
    chart_bars(sheet, "Share of the machine", UNIT_FRACTION, MOST_GROUPS,
               (Series[]){{"received", groups, "share_received"},
                          {"entitlement", groups, "entitlement"},
                          {0}});
    const char *headings[] = {"GROUP",       ">JOBS",      ">ENTITLEMENT", ">RECEIVED",
                              ">OF ALL USE", ">MEAN WAIT", ">MEDIAN",      NULL};
    sheet_table(sheet, headings);
    FOR_EACH_JSON(group, groups) {
        const json_t *waits = json_object_get(group, "waits");
        if (group_index < MOST_GROUPS)
            sheet_row(sheet,
                      (const char *[]){group_label(sheet, group), sheet_count(sheet, waits, "jobs"),
                                       sheet_percent(sheet, group, "entitlement"),
                                       sheet_percent(sheet, group, "share_received"),
                                       sheet_percent(sheet, group, "share_overall"),
                                       sheet_seconds(sheet, waits, "mean_seconds"),
                                       sheet_seconds(sheet, waits, "median_seconds")});
    }
    sheet_end_table(sheet);
    sheet_say(sheet,
              "Received is a group's part of the use while several groups had jobs waiting; one "
              "that asks for little gets little.%s",
              json_array_size(groups) > MOST_GROUPS
                  ? page_format(&sheet->page, " These %d of %zu used most.", MOST_GROUPS,
                                json_array_size(groups))
                  : "");
}

static void tell_refusals(Sheet *sheet, const json_t *replay, size_t index)
{
    g_autoptr(json_t) told = json_object();
    sheet_heading(sheet, page_format(&sheet->page, "Jobs that %s would have refused: %s",
                                     replay_at(sheet, 1) ? short_name(sheet, index) : "the policy",
                                     sheet_count(sheet, replay, "jobs_refused")));
    FOR_EACH_JSON(job, json_object_get(replay, "refused")) {
        const char *reason = json_text_at(job, "reason");
        if (json_object_size(told) == MOST_REFUSALS || json_object_get(told, reason))
            continue;
        json_object_set_new(told, reason, json_true());
        sheet_say(sheet, "Job %s, of user %s: %s.", json_text_at(job, "job_id"),
                  json_text_at(job, "user"), reason);
    }
    if ((int64_t)json_object_size(told) < json_count_at(replay, "jobs_refused"))
        sheet_say(sheet, "--json lists the others.");
}

static void tell_stranded(Sheet *sheet, const json_t *replay, size_t index)
{
    sheet_heading(sheet, page_format(&sheet->page, "Jobs that %s would never have started: %s",
                                     replay_at(sheet, 1) ? short_name(sheet, index) : "the policy",
                                     sheet_count(sheet, replay, "jobs_stranded")));
    FOR_EACH_JSON(job, json_object_get(replay, "stranded"))
        if (job_index < MOST_REFUSALS)
            sheet_say(sheet, "Job %s, of user %s.", json_text_at(job, "job_id"),
                      json_text_at(job, "user"));
    sheet_say(sheet, "An account may have ended, or a quota run out, as they waited.%s",
              json_count_at(replay, "jobs_stranded") > MOST_REFUSALS ? " --json lists the others."
                                                                     : "");
}

static void tell_changes(Sheet *sheet, const json_t *rows, const char *heading)
{
    const char *headings[] = {heading, ">JOBS", ">MEAN WAIT, A", ">B", "UNDER B", NULL};
    sheet_table(sheet, headings);
    FOR_EACH_JSON(row, rows) {
        double change = json_number_at(row, "change_seconds");
        const json_t *waits = json_object_get(row, "mean_wait_seconds");
        g_autoptr(json_t) both =
            json_pack("{sO sO}", "a", json_array_get(waits, 0), "b", json_array_get(waits, 1));
        if (row_index < MOST_CHANGES || row_index + MOST_CHANGES >= json_array_size(rows))
            sheet_row(sheet,
                      (const char *[]){
                          json_text_at(row, "name"), sheet_count(sheet, row, "jobs"),
                          sheet_seconds(sheet, both, "a"), sheet_seconds(sheet, both, "b"),
                          change == 0
                              ? "the same"
                              : page_format(&sheet->page, "%s %s", change < 0 ? "gains" : "loses",
                                            sheet_seconds(sheet, row, "change_seconds"))});
    }
    sheet_end_table(sheet);
}

static void tell_comparison(Sheet *sheet, const json_t *comparison)
{
    sheet_heading(sheet, "Who gains and who loses");
    sheet_say(
        sheet, "Jobs that start sooner under B than under A: %s. Later: %s. At the same time: %s.",
        sheet_count(sheet, comparison, "jobs_sooner"), sheet_count(sheet, comparison, "jobs_later"),
        sheet_count(sheet, comparison, "jobs_unchanged"));
    if (json_count_at(comparison, "jobs_only_first") ||
        json_count_at(comparison, "jobs_only_second"))
        sheet_say(sheet,
                  "Jobs that run only under A: %s. Only under B: %s. Their waits are not compared.",
                  sheet_count(sheet, comparison, "jobs_only_first"),
                  sheet_count(sheet, comparison, "jobs_only_second"));
    if (!json_count_at(comparison, "jobs_sooner") && !json_count_at(comparison, "jobs_later"))
        return;
    sheet_say(sheet, "These change most:");
    tell_changes(sheet, json_object_get(comparison, "groups"), "GROUP");
    sheet_say(sheet, "%s", "");
    tell_changes(sheet, json_object_get(comparison, "users"), "USER");
}

void tell_replays(Sheet *sheet)
{
    const json_t *report = sheet->page.report;
    const json_t *replays = json_object_get(report, "replays");
    sheet_tell_reading(sheet);
    if (json_count_at(replay_at(sheet, 0), "jobs_left_out"))
        sheet_say(sheet, "Jobs left out, for want of a submit time, a run time or a size: %s.",
                  sheet_count(sheet, replay_at(sheet, 0), "jobs_left_out"));
    FOR_EACH_JSON(replay, replays)
        tell_setting(sheet, replay, replay_index);
    tell_figures(sheet);
    if (json_object_get(report, "comparison"))
        tell_comparison(sheet, json_object_get(report, "comparison"));
    FOR_EACH_JSON(replay, replays) {
        if (json_count_at(replay, "jobs_run"))
            tell_groups(sheet, replay, replay_index);
        if (json_count_at(replay, "jobs_refused"))
            tell_refusals(sheet, replay, replay_index);
        if (json_count_at(replay, "jobs_stranded"))
            tell_stranded(sheet, replay, replay_index);
    }
    sheet_heading(sheet, "What a replay cannot know");
    sheet_say(sheet, "%s", json_text_at(report, "caveat"));
}

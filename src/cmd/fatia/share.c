/* fatia share, fatia share history - shares, recent use and factors, now and over time. */
#include "cmd/fatia/commands.h"

#include <math.h>

enum { CHART_WIDTH = 20 };

static void add_row(Output *out, Table *table, const json_t *row)
{
    const char *user = json_text_at(row, "user");
    const char *account = json_text_at(row, "account");
    int depth = (int)json_count_at(row, "depth");
    bool is_idle_root =
        g_strcmp0(user, "root") == 0 && depth == 1 && json_number_at(row, "usage_hours") == 0;
    if (depth == 0 || is_idle_root)
        return;
    bool lacks_group = user && depth == 1 && output_hides(out, "usage");
    TABLE_ADD(
        table,
        output_format(out, "%*s%s%s%s", 2 * (depth - 1), "", user ? user : account,
                      g_strcmp0(user, out->reader) == 0 ? " (you)" : "",
                      lacks_group ? output_format(out, " in %s", account) : ""),
        output_fill(out, row,
                    json_is_null(json_object_get(row, "shares")) ? "group's" : "{share:percent1}"),
        output_format(out, "%.1f%%", 100 * json_number_at(row, "usage_fraction")),
        output_format(out, "%.2f", json_number_at(row, "usage_hours")),
        output_fill(out, row,
                    json_is_null(json_object_get(row, "factor")) ? "" : "{factor:factor}"),
        output_format(out, "%+.0f", round(json_number_at(row, "balance_hours")) + 0.0));
}

/* Balances are shown only once one of them can change the order. */
static bool has_large_balance(const json_t *rows)
{
    const double threshold = 0.02 * json_number_at(json_array_get(rows, 0), "usage_hours");
    FOR_EACH_JSON(row, rows)
        if (fabs(json_number_at(row, "balance_hours")) > fmax(threshold, 1))
            return true;
    return false;
}

static const char *explain_factor(const json_t *report)
{
    if (json_is_at(report, "algorithm", "group_first"))
        return "It is 0.5 when use equals the share. The group that has used least of its share "
               "comes "
               "first, and within it the member who has used least. The next 6 hours of each "
               "running job count as used.";
    if (json_is_at(report, "algorithm", "fair_tree"))
        return "It is a rank: everyone in a group that has used less of its share comes before "
               "everyone in one that has used more.";
    if (json_is_at(report, "algorithm", "classic"))
        return "It falls from 1 with one's own use and that of one's group.";
    return "It is 1 with no recent use, and 0.5 when use equals the share.";
}

void print_fairshare(Output *out, const CommandRequest *command)
{
    const json_t *report = out->report;
    bool has_balances = has_large_balance(json_object_get(report, "associations"));
    Table *table = TEXT_TABLE("GROUP / USER", ">SHARE", ">RECENT USE", ">POINTS", ">FACTOR",
                              has_balances ? ">BALANCE" : NULL);
    FOR_EACH_JSON(row, json_object_get(report, "associations"))
        add_row(out, table, row);
    table_finish_or(table, "Nobody has submitted a job yet.");

    putchar('\n');
    output_print_privacy(out);
    print_text("The highest factor goes first. %s", explain_factor(report));
    if (has_balances)
        print_text("The balance is the points used over (+) or under (-) one's share while others "
                   "waited. Half of it counts as use, and it lasts for months.");
    print_text(
        "An hour costs %s. Past use counts half as much after %s.",
        output_fill(
            out, json_object_get(report, "billing"),
            "{cpu|point|points} per CPU, {gpu:%g} per GPU and {memory_gb:%g} per GB of memory"),
        output_duration(out, json_duration_at(report, "half_life_seconds")));
    FOR_EACH_JSON(recovery, json_object_get(report, "recovery")) {
        Duration wait = json_instant_at(recovery, "time") - out->now;
        if (wait > 0)
            print_text(
                "If you stopped now and the others went on, your factor in %s would be 0.5 in %s.",
                json_text_at(recovery, "account"),
                output_duration(out, (wait + MINUTE) / MINUTE * MINUTE));
    }
}

/* Points are not evenly spaced, so each column shows the last point up to its time. */
static const char *chart(Output *out, const json_t *points, const char *key, Instant from,
                         Instant until)
{
    g_autoptr(json_t) values = json_array();
    size_t passed = 0;
    for (int column = 1; column <= CHART_WIDTH; column++) {
        Instant time = until - (until - from) / CHART_WIDTH * (CHART_WIDTH - column);
        while (passed < json_array_size(points) &&
               json_instant_at(json_array_get(points, passed), "time") <= time)
            passed++;
        json_array_append(values, passed ? json_object_get(json_array_get(points, passed - 1), key)
                                         : json_null());
    }
    return spark_line(out, values, 1, CHART_WIDTH);
}

void print_share_history(Output *out, const CommandRequest *command)
{
    static const JsonColumn csv_columns[] = {{"time", "time:timestamp"},
                                             {"account", "group.account"},
                                             {"user", "group.user"},
                                             {"factor"},
                                             {"share"},
                                             {"usage_fraction"},
                                             {"usage_hours"},
                                             {0}};
    const json_t *associations = json_object_get(out->report, "associations");
    if (command_request_option(command, "csv")) {
        json_table_print_grouped_csv(out, csv_columns, associations, "points");
        return;
    }
    Instant from = NEVER;
    Instant until = 0;
    FOR_EACH_JSON(association, associations)
        FOR_EACH_JSON(point, json_object_get(association, "points")) {
            from = MIN(from, json_instant_at(point, "time"));
            until = MAX(until, json_instant_at(point, "time"));
        }
    if (!until) {
        puts("Nothing was recorded in that period.");
        return;
    }
    Table *table = TEXT_TABLE("GROUP / USER", ">SHARE", "RECENT USE", "> ", "FACTOR", "> ");
    FOR_EACH_JSON(association, associations) {
        const json_t *points = json_object_get(association, "points");
        const json_t *last = json_array_get(points, json_array_size(points) - 1);
        double factor = json_number_or_nan_at(last, "factor");
        TABLE_ADD(
            table,
            output_fill(out, association,
                        json_text_at(association, "user") ? "{account} / {user}" : "{account}"),
            pool_percent(out->strings, json_number_or_nan_at(last, "share")),
            chart(out, points, "usage_fraction", from, until),
            pool_percent(out->strings, json_number_or_nan_at(last, "usage_fraction")),
            chart(out, points, "factor", from, until),
            isnan(factor) ? NULL : output_format(out, "%.3f", factor));
    }
    table_finish(table);
    putchar('\n');
    print_text("The charts run from %s to %s, and from 0 to 1. Each number is the latest value.",
               output_clock(out, from, "%F %H:%M"), output_clock(out, until, "%F %H:%M"));
}

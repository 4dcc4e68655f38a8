/* fatia share - each group's and user's share, recent use and factor. */
#include "base/table.h"
#include "client/client.h"
#include "client/output.h"
#include "cmd/fatia/commands.h"

#include <math.h>
#include <stdio.h>

static void add_row(Output *out, Table *table, const json_t *row)
{
    const char *user = json_text_at(row, "user");
    double hours = json_number_at(row, "usage_hours");
    bool is_idle_root =
        g_strcmp0(user, "root") == 0 && json_count_at(row, "depth") == 1 && hours == 0;
    if (json_count_at(row, "depth") == 0 || is_idle_root)
        return;
    bool lacks_group = user && json_count_at(row, "depth") == 1 && output_hides(out, "usage");
    TABLE_ADD(table,
              output_format(out, "%*s%s%s%s", 2 * ((int)json_count_at(row, "depth") - 1), "",
                            user ? user : json_text_at(row, "account"),
                            g_strcmp0(user, out->reader) == 0 ? " (you)" : "",
                            lacks_group ? output_format(out, " in %s", json_text_at(row, "account"))
                                        : ""),
              json_is_null(json_object_get(row, "shares"))
                  ? "group's"
                  : output_format(out, "%.1f%%", 100 * json_number_at(row, "share")),
              output_format(out, "%.1f%%", 100 * json_number_at(row, "usage_fraction")),
              output_format(out, "%.2f", hours),
              json_is_null(json_object_get(row, "factor"))
                  ? ""
                  : output_format(out, "%.3f", json_number_at(row, "factor")),
              output_format(out, "%+.0f", round(json_number_at(row, "balance_hours")) + 0.0));
}

/* Balances are shown only once one of them can change the order. */
static bool has_large_balance(const json_t *rows)
{
    const double least = 0.02 * json_number_at(json_array_get(rows, 0), "usage_hours");
    FOR_EACH_JSON(row, rows)
        if (fabs(json_number_at(row, "balance_hours")) > fmax(least, 1))
            return true;
    return false;
}

bool command_share(const Invocation *invocation, GError **error)
{
    g_autoptr(json_t) report = client_report("share", NULL, error);
    if (report && invocation->json)
        print_json(report);
    if (!report || invocation->json)
        return report;

    g_auto(Output) out = output_open(report);
    bool has_balances = has_large_balance(json_object_get(report, "associations"));
    Table *table = TEXT_TABLE("GROUP / USER", ">SHARE", ">RECENT USE", ">POINTS", ">FACTOR",
                              has_balances ? ">BALANCE" : NULL);
    FOR_EACH_JSON(row, json_object_get(report, "associations"))
        add_row(&out, table, row);
    table_finish_or(table, "Nobody has submitted a job yet.");

    const json_t *billing = json_object_get(report, "billing");
    const char *algorithm = json_text_at(report, "algorithm");
    putchar('\n');
    output_print_privacy(&out);
    output_print(
        "", "The highest factor goes first. %s",
        g_str_equal(algorithm, "group_first")
            ? "0.5 means exactly one's share. The group that has used least of its share comes "
              "first, and within it the member who has. The next 6 hours of each running job "
              "count as used."
        : g_str_equal(algorithm, "fair_tree")
            ? "It is a rank: everyone in a group that has used less of its share comes before "
              "everyone in one that has used more."
        : g_str_equal(algorithm, "classic")
            ? "It falls from 1 with one's own use and that of one's group."
            : "1 means no recent use, and 0.5 exactly one's share.");
    if (has_balances)
        output_print("", "The balance is the points used over (+) or under (-) one's share while "
                         "others waited. Half of it counts as use, and it lasts for months.");
    output_print("",
                 "Points for an hour reserved: %g a CPU, %g a GPU, %g a GB of memory. They halve "
                 "every %s.",
                 json_number_at(billing, "cpu"), json_number_at(billing, "gpu"),
                 json_number_at(billing, "memory_gb"),
                 output_duration(&out, json_duration_at(report, "half_life_seconds")));
    FOR_EACH_JSON(recovery, json_object_get(report, "recovery"))
        if (json_instant_at(recovery, "time") > out.now)
            output_print(
                "",
                "If you stopped now and the others went on, your factor in %s would be 0.5 in %s.",
                json_text_at(recovery, "account"),
                output_duration(&out, (json_instant_at(recovery, "time") - out.now + MINUTE) /
                                          MINUTE * MINUTE));
    return true;
}

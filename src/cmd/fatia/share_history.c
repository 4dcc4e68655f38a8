/* fatia share history - factors, shares and use over time. */
#include "cmd/fatia/commands.h"
#include "cmd/fatia/json_table.h"
#include "cmd/fatia/sparkline.h"

#include <math.h>
#include <stdio.h>

enum { CHART_WIDTH = 20 };

static void print_csv(Output *out, const json_t *associations)
{
    static const JsonColumn columns[] = {
        {"time", "point.time", as_timestamp},
        {"account", "association.account"},
        {"user", "association.user"},
        {"factor", "point.factor"},
        {"share", "point.share"},
        {"usage_fraction", "point.usage_fraction"},
        {"usage_hours", "point.usage_hours"},
        {0},
    };
    g_autoptr(json_t) rows = json_array();
    FOR_EACH_JSON(of, associations)
        FOR_EACH_JSON(point, json_object_get(of, "points"))
            json_array_append_new(rows, json_pack("{sO sO}", "association", of, "point", point));
    json_table_write(out, &table_csv, stdout, columns, rows);
}

/* Points are not evenly spaced, so each column takes the last one by its time. */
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

static const json_t *last_of(const json_t *points)
{
    return json_array_get(points, json_array_size(points) - 1);
}

void print_share_history(Output *out, const CommandRequest *command)
{
    const json_t *associations = json_object_get(out->report, "associations");
    if (command_request_option(command, "csv")) {
        print_csv(out, associations);
        return;
    }
    Instant from = NEVER;
    Instant until = 0;
    FOR_EACH_JSON(of, associations)
        FOR_EACH_JSON(point, json_object_get(of, "points")) {
            from = MIN(from, json_instant_at(point, "time"));
            until = MAX(until, json_instant_at(point, "time"));
        }
    if (!until) {
        puts("Nothing was recorded in that period.");
        return;
    }
    Table *table = TEXT_TABLE("GROUP / USER", ">SHARE", "RECENT USE", "> ", "FACTOR", "> ");
    FOR_EACH_JSON(of, associations) {
        const json_t *points = json_object_get(of, "points");
        const char *user = json_text_at(of, "user");
        double factor = json_number_or_nan_at(last_of(points), "factor");
        TABLE_ADD(
            table,
            user ? output_format(out, "%s / %s", json_text_at(of, "account"), user)
                 : json_text_at(of, "account"),
            pool_percent(out->strings, json_number_or_nan_at(last_of(points), "share")),
            chart(out, points, "usage_fraction", from, until),
            pool_percent(out->strings, json_number_or_nan_at(last_of(points), "usage_fraction")),
            chart(out, points, "factor", from, until),
            isnan(factor) ? NULL : output_format(out, "%.3f", factor));
    }
    table_finish(table);
    putchar('\n');
    output_print("", "The charts run from %s to %s, and from 0 to 1. Each figure is the last.",
                 output_clock(out, from, "%F %H:%M"), output_clock(out, until, "%F %H:%M"));
}

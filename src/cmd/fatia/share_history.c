/* fatia share history - factors, shares and use over time. */
#include "base/csv_writer.h"
#include "cmd/fatia/commands.h"
#include "cmd/fatia/sparkline.h"
#include "cmd/fatia/table.h"

#include <math.h>
#include <stdio.h>

enum { CHART_WIDTH = 20 };

static void print_csv(Output *out, const json_t *associations)
{
    csv_print_row(json_pack("[s s s s s s s]", "time", "account", "user", "factor", "share",
                            "usage_fraction", "usage_hours"));
    FOR_EACH_JSON(of, associations)
        FOR_EACH_JSON(point, json_object_get(of, "points"))
            csv_print_row(json_pack(
                "[s O O O O O O]", output_clock(out, json_instant_at(point, "time"), "%FT%T%:z"),
                json_object_get(of, "account"), json_object_get(of, "user"),
                json_object_get(point, "factor"), json_object_get(point, "share"),
                json_object_get(point, "usage_fraction"), json_object_get(point, "usage_hours")));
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
    Table *table = table_create(
        (const char *[]){"GROUP / USER", ">SHARE", "RECENT USE", "> ", "FACTOR", "> ", NULL});
    FOR_EACH_JSON(of, associations) {
        const json_t *points = json_object_get(of, "points");
        const char *user = json_text_at(of, "user");
        double factor = json_number_or_nan_at(last_of(points), "factor");
        table_add(table,
                  (const char *[]){
                      user ? output_format(out, "%s / %s", json_text_at(of, "account"), user)
                           : json_text_at(of, "account"),
                      pool_percent(out->strings, json_number_or_nan_at(last_of(points), "share")),
                      chart(out, points, "usage_fraction", from, until),
                      pool_percent(out->strings,
                                   json_number_or_nan_at(last_of(points), "usage_fraction")),
                      chart(out, points, "factor", from, until),
                      isnan(factor) ? NULL : output_format(out, "%.3f", factor)});
    }
    table_finish(table);
    putchar('\n');
    output_print("", "The charts run from %s to %s, and from 0 to 1. Each figure is the last.",
                 output_clock(out, from, "%F %H:%M"), output_clock(out, until, "%F %H:%M"));
}

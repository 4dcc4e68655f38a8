/* fatia share history - factors, shares and use over time. */
#include "base/csv_writer.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "cli/watch/spark.h"

#include <math.h>
#include <stdio.h>

enum { CHART_WIDTH = 20 };

static void print_csv(Page *page, const json_t *associations)
{
    csv_print_row(json_pack("[s s s s s s s]", "time", "account", "user", "factor", "share",
                            "usage_fraction", "usage_hours"));
    FOR_EACH_JSON(of, associations)
        FOR_EACH_JSON(point, json_object_get(of, "points"))
            csv_print_row(json_pack(
                "[s O O O O O O]", page_clock(page, json_instant_at(point, "time"), "%FT%T%:z"),
                json_object_get(of, "account"), json_object_get(of, "user"),
                json_object_get(point, "factor"), json_object_get(point, "share"),
                json_object_get(point, "usage_fraction"), json_object_get(point, "usage_hours")));
}

/* Points are not evenly spaced, so each column takes the last one by its time. */
static const char *chart(Page *page, const json_t *points, const char *key, Instant from,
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
    return spark_line(page, values, 1, CHART_WIDTH);
}

static const json_t *last_of(const json_t *points)
{
    return json_array_get(points, json_array_size(points) - 1);
}

void tell_share_history(Page *page, const Form *form)
{
    const json_t *associations = json_object_get(page->report, "associations");
    if (form_option(form, "csv")) {
        print_csv(page, associations);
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
        double factor = json_figure_at(last_of(points), "factor");
        table_add(
            table,
            (const char *[]){
                user ? page_format(page, "%s / %s", json_text_at(of, "account"), user)
                     : json_text_at(of, "account"),
                phrase_percent(page->phrases, json_figure_at(last_of(points), "share")),
                chart(page, points, "usage_fraction", from, until),
                phrase_percent(page->phrases, json_figure_at(last_of(points), "usage_fraction")),
                chart(page, points, "factor", from, until),
                isnan(factor) ? NULL : page_format(page, "%.3f", factor)});
    }
    table_finish(table);
    putchar('\n');
    page_say("", "The charts run from %s to %s, and from 0 to 1. Each figure is the last.",
             page_clock(page, from, "%F %H:%M"), page_clock(page, until, "%F %H:%M"));
}

#include "cmd/fatia/capacity.h"

#include "base/table.h"
#include "cmd/fatia/sparkline.h"

#include <stdio.h>

enum { PAST_MONTHS = 12, BAR_WIDTH = 20 };

void print_capacity(Output *out, const json_t *kind, const char *unit)
{
    const json_t *months = json_object_get(kind, "months");
    const json_t *projection = json_object_get(kind, "projection");
    double capacity = json_number_at(kind, "capacity");
    const char *full = NULL;
    Table *table = TEXT_TABLE("MONTH", ">RESERVED", ">DEMAND", "OF CAPACITY", "> ", "RANGE");
    g_autoptr(json_t) all = json_copy((json_t *)months);
    json_array_extend(all, (json_t *)projection);
    FOR_EACH_JSON(month, all) {
        double load = json_number_at(month, "demand") / capacity;
        bool is_ahead = json_object_get(month, "high");
        if (!full && is_ahead && load >= 1)
            full = json_text_at(month, "month");
        if (month_index + PAST_MONTHS >= json_array_size(months))
            TABLE_ADD(table, json_text_at(month, "month"),
                      is_ahead ? NULL : output_amount(out, json_number_at(month, "reserved")),
                      output_amount(out, json_number_at(month, "demand")),
                      spark_bar(out, load, BAR_WIDTH), pool_percent(out->strings, load),
                      is_ahead ? output_format(out, "%s to %s",
                                               output_amount(out, json_number_at(month, "low")),
                                               output_amount(out, json_number_at(month, "high")))
                               : NULL);
    }
    printf("\nDemand against %g %s: the mean that would be in use if no job waited.\n", capacity,
           unit);
    table_finish(table);
    if (json_array_size(projection) == 0)
        output_print("", "A projection needs four weeks of history.");
    else
        output_print("", "The months with a range are projected from the trend%s.",
                     full ? output_format(out, ", by which demand is over capacity in %s", full)
                          : "");
}

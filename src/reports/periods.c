#include "reports/periods.h"

Periods periods_of_months(Period period, GTimeZone *zone)
{
    Periods slots = {g_array_new(FALSE, FALSE, sizeof(Instant))};
    Date month = date_of(period.from, zone);
    for (Instant edge = period.from; edge < period.until; edge = date_start(month, zone)) {
        g_array_append_val(slots.edges, edge);
        month = date_month_after(month, 1);
    }
    g_array_append_val(slots.edges, period.until);
    return slots;
}

Periods periods_of_weeks(Period period, guint max)
{
    Periods slots = {g_array_new(FALSE, FALSE, sizeof(Instant))};
    for (int64_t left = CLAMP((period.until - period.from) / (7 * DAY), 0, max); left >= 0; left--)
        g_array_append_vals(slots.edges, &(Instant){period.until - left * 7 * DAY}, 1);
    return slots;
}

void periods_clear(Periods *slots)
{
    g_array_unref(slots->edges);
}

guint periods_find(Periods *slots, Instant time)
{
    if (slots->last < periods_count(slots) && period_has(periods_at(slots, slots->last), time))
        return slots->last;
    guint low = 0;
    for (guint high = periods_count(slots); low < high;) {
        guint middle = (low + high) / 2;
        if (periods_at(slots, middle).until <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return slots->last = low;
}

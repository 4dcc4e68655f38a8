/* periods.h - time cut into consecutive periods, such as calendar months. */
#pragma once

#include "base/calendar.h"
#include "model/reservation.h"

typedef struct {
    GArray *edges; /* Instants; one more than there are slots */
    guint last;    /* that was found, since runs come roughly in order */
} Periods;

/* The months that a period touches, with the first and the last cut to it. */
Periods periods_of_months(Period period, GTimeZone *zone);

/* The whole weeks that fit in a period and end with it; at most so many. */
Periods periods_of_weeks(Period period, guint most);

void periods_clear(Periods *slots);

static inline guint periods_count(const Periods *slots)
{
    return slots->edges->len - 1;
}

static inline Period periods_at(const Periods *slots, guint slot)
{
    const Instant *edges = (Instant *)slots->edges->data;
    return (Period){edges[slot], edges[slot + 1]};
}

/* The first that ends after `time`; periods_count if none does. */
guint periods_find(Periods *slots, Instant time);

/* Loops over the slots in which a period has a part, or a moment has its place. */
#define FOR_EACH_PERIOD(slot, slots, period)                                                       \
    for (guint slot = periods_find(slots, (period).from);                                          \
         slot < periods_count(slots) &&                                                            \
         periods_at(slots, slot).from < MAX((period).until, (period).from + 1);                    \
         slot++)

/* The first day of the month that comes so many after the date's. */
Date month_after(Date date, guint months);

/* slots.h - time cut into consecutive periods, such as calendar months. */
#pragma once

#include "base/calendar.h"
#include "model/reservation.h"

typedef struct {
    GArray *edges; /* Instants; one more than there are slots */
    guint last;    /* that was found, since runs come roughly in order */
} Slots;

/* The months that a period touches, with the first and the last cut to it. */
Slots slots_of_months(Period period, GTimeZone *zone);

/* The whole weeks that fit in a period and end with it; at most so many. */
Slots slots_of_weeks(Period period, guint most);

void slots_clear(Slots *slots);

static inline guint slots_count(const Slots *slots)
{
    return slots->edges->len - 1;
}

static inline Period slots_period(const Slots *slots, guint slot)
{
    const Instant *edges = (Instant *)slots->edges->data;
    return (Period){edges[slot], edges[slot + 1]};
}

/* The first that ends after `time`; slots_count if none does. */
guint slots_find(Slots *slots, Instant time);

/* Loops over the slots in which a period has a part, or a moment has its place. */
#define FOR_EACH_SLOT(slot, slots, period)                                                         \
    for (guint slot = slots_find(slots, (period).from);                                            \
         slot < slots_count(slots) &&                                                              \
         slots_period(slots, slot).from < MAX((period).until, (period).from + 1);                  \
         slot++)

/* The first day of the month that comes so many after the date's. */
Date month_after(Date date, guint months);

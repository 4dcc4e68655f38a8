/* periods.h - time cut into consecutive periods, such as calendar months. */
#pragma once

#include "base/calendar.h"
#include "model/reservation.h"

typedef struct {
    GArray *edges; /* Instants; one more than there are slots */
    guint last;    /* the slot last found, which is tried first since runs come roughly in order */
} Periods;

/* Returns the months that a period touches, with the first and the last cut to fit it. */
Periods periods_of_months(Period period, GTimeZone *zone);

/* Returns up to `max` whole weeks that fit in a period and end with it. */
Periods periods_of_weeks(Period period, guint max);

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

/* Returns the first slot that ends after `time`, or periods_count if none does. */
guint periods_find(Periods *slots, Instant time);

/* Loops over the slots that a period overlaps, or over the one that holds an empty period. */
#define FOR_EACH_PERIOD(slot, slots, period)                                                       \
    for (guint slot = periods_find(slots, (period).from);                                          \
         slot < periods_count(slots) &&                                                            \
         periods_at(slots, slot).from < MAX((period).until, (period).from + 1);                    \
         slot++)

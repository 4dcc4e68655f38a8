/* calendar.h - dates and times of day in the site's time zone. */
#pragma once

#include "base/duration.h"

typedef unsigned Date; /* GLib's Julian day; 0 is "none" */

/* Reads a date whose year comes first. It refuses other orders, which are ambiguous. */
bool date_parse(const char *text, Date *date, GError **error);

/* Returns a text such as "2031-06-30". */
char *date_format(Date date);

/* Returns the day on which `instant` falls in `zone`. */
Date date_of(Instant instant, GTimeZone *zone);

/* Returns the first instant of a day, which may have 23 or 25 hours; NEVER after the year 9998. */
Instant date_start(Date date, GTimeZone *zone);

int date_year(Date date);
Date date_first_of_year(int year);

/* Returns the first day of the month that is `months` after the month of `date`. */
Date date_month_after(Date date, guint months);

/* Returns the named time zone, or the machine's if `name` is NULL or unknown. */
GTimeZone *calendar_zone(const char *name);

/* Formats as g_date_time_format does. */
char *calendar_format(Instant instant, GTimeZone *zone, const char *format);

/* Returns the shortest form that is clear at `now`: "14:20", "Tue 14:20" or "2031-06-30 14:20". */
char *calendar_format_near(Instant instant, Instant now, GTimeZone *zone);

/* A time of day without a date is today's in the past tense, and the next one in the future. */
typedef enum { TENSE_PAST, TENSE_FUTURE } Tense;

/* Reads "now", "now+2hours", a time of day ("14:20", "2:20pm", "noon"), or a date ("2031-06-30",
 * "06/30/31", "today", "tomorrow") that a time of day may follow. */
bool calendar_parse(const char *text, Instant now, GTimeZone *zone, Tense tense, Instant *instant,
                    GError **error);

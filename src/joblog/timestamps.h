/* timestamps.h - times and lengths of time, as sacct, scripts and spreadsheets write them. */
#pragma once

#include "joblog/log.h"

typedef enum { ORDER_NOT_KNOWN, ORDER_DAY_FIRST, ORDER_MONTH_FIRST } DateOrder;

typedef enum { TIMESTAMP_READ, TIMESTAMP_UNREADABLE, TIMESTAMP_AMBIGUOUS } TimestampResult;

/* Whether a cell says that there is nothing: "", "None", "Unknown" and the like. */
bool cell_is_blank(const char *text);

/* Reads a date with its time of day, or a number of seconds. A blank is NOT_KNOWN. Of an hour that
 * the clocks repeat, it takes the first reading that is not before `earliest`. */
TimestampResult timestamp_parse(const char *text, GTimeZone *zone, DateOrder order,
                                Seconds earliest, Seconds *time);

/* Returns the order of a date in numbers, if it can be read only one way, such as 13/02/2026. */
DateOrder timestamp_order_of(const char *text);

/* Reads [D-]H:M:S, M:S, "2h30m", or a number of `unit`s. A blank or no limit is NOT_KNOWN. */
bool length_parse(const char *text, int64_t unit, Seconds *length);

/* Reads a number that is not negative, with a decimal point or comma. One whose comma could
 * separate thousands is refused. */
bool decimal_parse(const char *text, double *number);

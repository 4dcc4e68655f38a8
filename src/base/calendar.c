#include "base/calendar.h"

#include "base/error.h"

static Date date_from_dmy(int day, int month, int year)
{
    GDate date = {0};
    g_date_set_dmy(&date, day, month, year);
    return g_date_get_julian(&date);
}

bool date_parse(const char *text, Date *date, GError **error)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "-/.", 4);
    guint64 year = 0;
    guint64 month = 0;
    guint64 day = 0;
    if (g_strv_length(parts) != 3 ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1970, 9999, &year, NULL) ||
        !g_ascii_string_to_unsigned(parts[1], 10, 1, 99, &month, NULL) ||
        !g_ascii_string_to_unsigned(parts[2], 10, 1, 99, &day, NULL))
        return fail(error, ERROR_USAGE, "'%s' is not a date; write the year first, like 2031-06-30",
                    text);
    if (!g_date_valid_dmy(day, month, year))
        return fail(error, ERROR_USAGE, "the calendar has no %s; check the month and the day",
                    text);
    *date = date_from_dmy((int)day, (int)month, (int)year);
    return true;
}

char *date_format(Date date)
{
    GDate day = {0};
    g_date_set_julian(&day, date);
    return g_strdup_printf("%04d-%02d-%02d", g_date_get_year(&day), g_date_get_month(&day),
                           g_date_get_day(&day));
}

static GDateTime *local_time(Instant instant, GTimeZone *zone)
{
    static const int64_t end_of_year_9998 = 253370764799; /* GDateTime ends soon after */
    g_autoptr(GDateTime) utc =
        g_date_time_new_from_unix_utc(CLAMP(instant / SECOND, 0, end_of_year_9998));
    return g_date_time_to_timezone(utc, zone);
}

Date date_of(Instant instant, GTimeZone *zone)
{
    g_autoptr(GDateTime) time = local_time(instant, zone);
    return date_from_dmy(g_date_time_get_day_of_month(time), g_date_time_get_month(time),
                         g_date_time_get_year(time));
}

Instant date_start(Date date, GTimeZone *zone)
{
    GDate day = {0};
    g_date_set_julian(&day, date);
    if (g_date_get_year(&day) > 9998)
        return NEVER;
    g_autoptr(GDateTime) midnight = g_date_time_new(
        zone, g_date_get_year(&day), g_date_get_month(&day), g_date_get_day(&day), 0, 0, 0);
    Instant start = g_date_time_to_unix(midnight) * SECOND;
    /* Where clocks go back from 01:00, midnight comes twice. */
    return start > HOUR && date_of(start - HOUR, zone) == date ? start - HOUR : start;
}

int date_year(Date date)
{
    GDate day = {0};
    g_date_set_julian(&day, date);
    return g_date_get_year(&day);
}

Date date_first_of_year(int year)
{
    return date_from_dmy(1, G_DATE_JANUARY, year);
}

Date date_month_after(Date date, guint months)
{
    GDate day = {0};
    g_date_set_julian(&day, date);
    g_date_set_day(&day, 1);
    g_date_add_months(&day, months);
    return g_date_get_julian(&day);
}

GTimeZone *calendar_zone(const char *name)
{
    GTimeZone *zone = name ? g_time_zone_new_identifier(name) : NULL;
    return zone ? zone : g_time_zone_new_local();
}

char *calendar_format(Instant instant, GTimeZone *zone, const char *format)
{
    g_autoptr(GDateTime) time = local_time(instant, zone);
    char *text = g_date_time_format(time, format);
    return text ? text : g_strdup(format);
}

char *calendar_format_near(Instant instant, Instant now, GTimeZone *zone)
{
    int days = (int)date_of(instant, zone) - (int)date_of(now, zone);
    if (days == 0)
        return calendar_format(instant, zone, "%H:%M");
    return calendar_format(instant, zone, days > 0 && days < 7 ? "%a %H:%M" : "%F %H:%M");
}

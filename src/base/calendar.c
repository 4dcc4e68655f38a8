#include "base/calendar.h"

#include "base/error.h"

#include <string.h>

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

    GDate parsed = {0};
    g_date_set_dmy(&parsed, day, month, year);
    *date = g_date_get_julian(&parsed);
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
    GDate day = {0};
    g_date_set_dmy(&day, g_date_time_get_day_of_month(time), g_date_time_get_month(time),
                   g_date_time_get_year(time));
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

/* Reads what follows "now": nothing, or a sign and a duration that defaults to seconds. */
static bool parse_offset(const char *text, Duration *offset)
{
    if (!*text)
        return true;
    g_autofree char *length =
        g_strconcat(text + 1, g_ascii_isdigit(text[strlen(text) - 1]) ? "s" : "", NULL);
    if (!strchr("+-", *text) || !duration_parse(length, offset, NULL))
        return false;
    *offset *= *text == '-' ? -1 : 1;
    return true;
}

bool calendar_parse(const char *text, Instant now, GTimeZone *zone, Instant *instant,
                    GError **error)
{
    Duration offset = 0;
    if (g_ascii_strncasecmp(text, "now", 3) == 0 && parse_offset(text + 3, &offset)) {
        *instant = now + offset;
        return true;
    }

    g_autoptr(GString) full = g_string_new(g_ascii_strcasecmp(text, "today") == 0 ? "00:00" : text);
    if (!strchr(full->str, '-')) {
        g_autofree char *today = calendar_format(now, zone, "%FT");
        g_string_prepend(full, today);
    }
    if (!strchr(full->str, ':'))
        g_string_append(full, "T00:00");
    if (strchr(full->str, ':') == strrchr(full->str, ':'))
        g_string_append(full, ":00");
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(full->str, zone);
    if (!time)
        return fail(error, ERROR_USAGE,
                    "'%s' is not a time; write it like 2031-06-30, 2031-06-30T14:20 or now-2hours",
                    text);
    *instant = g_date_time_to_unix(time) * SECOND;
    return true;
}

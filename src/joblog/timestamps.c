#include "joblog/timestamps.h"

#include "base/scan.h"

#include <math.h>
#include <string.h>
#include <time.h>

static bool is_one_of(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (g_ascii_strcasecmp(text, *words) == 0)
            return true;
    return false;
}

bool cell_is_blank(const char *text)
{
    static const char *const words[] = {"none", "unknown", "n/a", "na", "nan", "nat",
                                        "null", "(null)",  "-",   "-1", NULL};
    return !*text || (!g_ascii_isdigit(*text) && is_one_of(text, words));
}

bool decimal_parse(const char *text, double *number)
{
    size_t whole = strspn(text, G_CSET_DIGITS);
    size_t decimals =
        text[whole] == '.' || text[whole] == ',' ? strspn(text + whole + 1, G_CSET_DIGITS) : 0;
    if (whole == 0 || text[whole + (decimals ? decimals + 1 : 0)] ||
        (text[whole] == ',' && decimals == 3 && whole <= 3))
        return false;
    *number = (double)g_ascii_strtoull(text, NULL, 10);
    for (size_t i = 1; i <= decimals; i++)
        *number += (text[whole + i] - '0') * pow(10, -(double)i);
    return true;
}

static bool read_number(const char **at, int *number)
{
    size_t digits = strspn(*at, G_CSET_DIGITS);
    *number = (int)g_ascii_strtoull(*at, NULL, 10);
    *at += digits;
    return digits > 0 && digits <= 6;
}

/* Reads up to three numbers with colons, and any decimals, "AM" or "PM". Returns how many. */
static int read_clock(const char **at, int parts[3])
{
    int count = 0;
    do
        if (!read_number(at, &parts[count++]))
            return 0;
    while (count < 3 && scan_word(at, ":"));
    if (scan_word(at, ".") || scan_word(at, ","))
        *at += strspn(*at, G_CSET_DIGITS);
    *at += strspn(*at, " ");
    bool is_afternoon = scan_word(at, "pm");
    if (is_afternoon || scan_word(at, "am"))
        parts[0] = parts[0] % 12 + 12 * is_afternoon;
    return count;
}

bool length_parse(const char *text, int64_t unit, Seconds *length)
{
    static const char *const no_limit[] = {"unlimited",  "infinite", "partition_limit",
                                           "partition+", "invalid",  NULL};
    *length = NOT_KNOWN;
    if (cell_is_blank(text) || (!g_ascii_isdigit(*text) && is_one_of(text, no_limit)))
        return true;
    double seconds = 0;
    Duration duration = 0;
    if (decimal_parse(text, &seconds)) {
        seconds *= (double)unit;
    } else if (!strchr(text, ':') && duration_parse_logged(text, &duration)) {
        seconds = (double)duration / SECOND;
    } else {
        int days = 0;
        int parts[3] = {0};
        const char *at = text;
        bool has_days = read_number(&at, &days) &&
                        (scan_word(&at, "-") || scan_word(&at, " days") || scan_word(&at, " day"));
        at = has_days ? at + strspn(at, ", ") : text;
        int count = read_clock(&at, parts);
        if (count < 2 - has_days || *at)
            return false;
        seconds = has_days || count == 3 ? parts[0] * 3600. + parts[1] * 60. + parts[2]
                                         : parts[0] * 60. + parts[1];
        seconds += has_days ? days * 86400. : 0;
    }
    *length = (Seconds)MIN(seconds, LATEST_TIME);
    return seconds <= LATEST_TIME;
}

/* The three parts of a date as they are written. */
typedef struct {
    int parts[3];
    int month_index; /* if it is a word; or -1 */
    bool is_year_first, has_dots;
} DateParts;

static int read_month_name(const char **at)
{
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (size_t month = 0; month < 12; month++)
        if (g_ascii_strncasecmp(*at, names + 3 * month, 3) == 0) {
            *at += strspn(*at, G_CSET_a_2_z G_CSET_A_2_Z);
            return (int)month + 1;
        }
    return 0;
}

static bool read_date(const char **at, DateParts *date)
{
    *date = (DateParts){.month_index = -1, .is_year_first = strspn(*at, G_CSET_DIGITS) == 4};
    for (int i = 0; i < 3; i++) {
        size_t gap = i ? strspn(*at, "-/., ") : 0;
        date->has_dots |= i && **at == '.';
        *at += gap;
        if (i < 2 && g_ascii_isalpha(**at) && (date->parts[i] = read_month_name(at)))
            date->month_index = i;
        else if ((i && !gap) || !read_number(at, &date->parts[i]))
            return false;
    }
    return true;
}

static DateOrder implied_order(const DateParts *date)
{
    if (date->month_index >= 0)
        return date->month_index == 0 ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST;
    if (date->parts[0] > 12)
        return ORDER_DAY_FIRST;
    return date->parts[1] > 12 ? ORDER_MONTH_FIRST : ORDER_NOT_KNOWN;
}

static TimestampResult to_civil(const DateParts *date, DateOrder order, struct tm *civil)
{
    const int *part = date->parts;
    if (!date->is_year_first && (date->month_index >= 0 || !order))
        order = implied_order(date);
    if (!order && !date->is_year_first && !date->has_dots && part[0] != part[1])
        return TIMESTAMP_AMBIGUOUS; /* With dots, the day always comes first. */
    bool is_month_first = order == ORDER_MONTH_FIRST;
    int year = part[date->is_year_first ? 0 : 2];
    if (!date->is_year_first && year < 100)
        year += year < 70 ? 2000 : 1900;
    int month = date->is_year_first ? part[1] : part[!is_month_first];
    int day = date->is_year_first ? part[2] : part[is_month_first];
    *civil = (struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    bool is_in_range = year >= 1970 && year < 2200 && day <= 31 && month <= 12;
    return is_in_range && g_date_valid_dmy(day, month, year) ? TIMESTAMP_READ
                                                             : TIMESTAMP_UNREADABLE;
}

DateOrder timestamp_order_of(const char *text)
{
    DateParts date;
    text += strspn(text, " ");
    bool is_clear = read_date(&text, &date) && !date.is_year_first && date.month_index < 0 &&
                    to_civil(&date, ORDER_NOT_KNOWN, &(struct tm){0}) == TIMESTAMP_READ;
    return is_clear ? implied_order(&date) : ORDER_NOT_KNOWN;
}

/* Reads "Z", "UTC", "+02:00" or "-0300". */
static bool read_offset(const char *at, Seconds *offset)
{
    bool is_named = scan_word(&at, "z") || scan_word(&at, "utc") || scan_word(&at, "gmt");
    int sign = scan_word(&at, "+") ? 1 : scan_word(&at, "-") ? -1 : 0;
    int hours = 0;
    int minutes = 0;
    bool is_packed = strspn(at, G_CSET_DIGITS) == 4;
    if (sign && (!read_number(&at, &hours) || (scan_word(&at, ":") && !read_number(&at, &minutes))))
        return false;
    *offset = (Seconds)sign * (is_packed ? hours / 100 * 3600 + hours % 100 * 60
                                         : MIN(hours, 99) * 3600 + minutes * 60);
    return (is_named || sign) && !*at && ABS(*offset) < 86400;
}

static Seconds from_local(Seconds local, GTimeZone *zone, GTimeType type)
{
    int interval = g_time_zone_adjust_time(zone, type, &local);
    return local - g_time_zone_get_offset(zone, interval);
}

TimestampResult timestamp_parse(const char *text, GTimeZone *zone, DateOrder order,
                                Seconds earliest, Seconds *time)
{
    *time = NOT_KNOWN;
    double number = 0;
    if (cell_is_blank(text))
        return TIMESTAMP_READ;
    if (decimal_parse(text, &number)) {
        number /= number > 1e12 ? 1000 : 1; /* milliseconds */
        *time = (Seconds)MIN(number, LATEST_TIME);
        return number <= LATEST_TIME ? TIMESTAMP_READ : TIMESTAMP_UNREADABLE;
    }

    DateParts date;
    int clock[3] = {0};
    const char *at = text;
    if (!read_date(&at, &date) || !strspn(at, "Tt, "))
        return TIMESTAMP_UNREADABLE;
    at += strspn(at, "Tt, ");
    Seconds offset = 0;
    if (read_clock(&at, clock) < 2 || clock[0] > 24 || clock[1] > 59 || clock[2] > 60 ||
        (*at && !read_offset(at, &offset)))
        return TIMESTAMP_UNREADABLE;
    struct tm civil;
    TimestampResult result = to_civil(&date, order, &civil);
    if (result != TIMESTAMP_READ)
        return result;
    Seconds local = timegm(&civil) + clock[0] * 3600L + clock[1] * 60L + clock[2];
    *time = *at ? local - offset : from_local(local, zone, G_TIME_TYPE_DAYLIGHT);
    if (!*at && *time < earliest)
        *time = MAX(*time, from_local(local, zone, G_TIME_TYPE_STANDARD));
    return TIMESTAMP_READ;
}

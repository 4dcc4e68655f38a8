/* calendar_parse.c - reading a date and a time in the forms that Slurm's commands accept. */
#include "base/calendar.h"
#include "base/error.h"
#include "base/scan.h"

#include <string.h>

typedef struct {
    int year, month, day, hour, minute, second;
    int days_ahead;
} TimeParts;

/* Reads `separator`, unless it is 0, and then a number of `min_digits` to `max_digits` digits. */
static bool read_digits(const char **text, char separator, size_t min_digits, size_t max_digits,
                        int *number)
{
    if (separator && **text != separator)
        return false;
    const char *at = *text + (separator != 0);
    size_t count = MIN(strspn(at, G_CSET_DIGITS), max_digits);
    if (count < min_digits)
        return false;
    for (*number = 0; count > 0; count--)
        *number = *number * 10 + *at++ - '0';
    *text = at;
    return true;
}

static bool read_time_of_day(const char **text, TimeParts *parts)
{
    static const struct {
        const char *name;
        int hour;
    } named[] = {{"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        if (scan_word(text, named[i].name)) {
            parts->hour = named[i].hour;
            return true;
        }
    if (!read_digits(text, 0, 1, 2, &parts->hour) || !read_digits(text, ':', 2, 2, &parts->minute))
        return false;
    read_digits(text, ':', 2, 2, &parts->second);
    *text += strspn(*text, " ");
    bool is_afternoon = scan_word(text, "pm");
    if (!is_afternoon && !scan_word(text, "am"))
        return true;
    bool is_valid = parts->hour <= 12;
    parts->hour = parts->hour % 12 + (is_afternoon ? 12 : 0);
    return is_valid;
}

/* Reads YYYY-MM-DD, or the American MM/DD[/YY], MM.DD[.YY] and MMDD[YY]. */
static bool read_date(const char **text, TimeParts *parts)
{
    if (scan_word(text, "today") || (parts->days_ahead = scan_word(text, "tomorrow")))
        return true;
    size_t digits = strspn(*text, G_CSET_DIGITS);
    char mark = (*text)[digits];
    if (digits == 4 && mark == '-' && strchr(*text + digits + 1, '-'))
        return read_digits(text, 0, 4, 4, &parts->year) &&
               read_digits(text, '-', 1, 2, &parts->month) &&
               read_digits(text, '-', 1, 2, &parts->day);
    char separator = (char)(mark == '/' || mark == '.' ? mark : 0);
    size_t min_digits = separator ? 1 : 2;
    if (!read_digits(text, 0, min_digits, 2, &parts->month) ||
        !read_digits(text, separator, min_digits, 2, &parts->day))
        return false;
    if (read_digits(text, separator, 2, 4, &parts->year) && parts->year < 100)
        parts->year += 2000;
    return true;
}

static GDateTime *parse_absolute(const char *text, GDateTime *now, Tense tense)
{
    TimeParts parts = {0};
    g_date_time_get_ymd(now, &parts.year, &parts.month, &parts.day);
    const char *rest = text;
    bool has_date = !read_time_of_day(&rest, &parts) || *rest;
    if (has_date) {
        parts.hour = parts.minute = parts.second = 0;
        if (!read_date(&text, &parts))
            return NULL;
        if (*text && !(strchr("t- ", *text++) && read_time_of_day(&text, &parts) && !*text))
            return NULL;
    }
    g_autoptr(GDateTime) time =
        g_date_time_new(g_date_time_get_timezone(now), parts.year, parts.month, parts.day,
                        parts.hour, parts.minute, parts.second);
    if (!time)
        return NULL;
    bool has_passed = !has_date && tense == TENSE_FUTURE && g_date_time_compare(time, now) < 0;
    return g_date_time_add_days(time, parts.days_ahead + has_passed);
}

/* Reads what follows "now": nothing, or a sign and a duration that defaults to seconds. */
static bool parse_offset(const char *text, Duration *offset, GError **error)
{
    text += strspn(text, " ");
    if (!*text)
        return true;
    g_autofree char *length =
        g_strconcat(text + 1, g_ascii_isdigit(text[strlen(text) - 1]) ? "s" : "", NULL);
    if (!strchr("+-", *text) || !duration_parse(g_strstrip(length), offset, error))
        return false;
    if (*text == '-')
        *offset = -*offset;
    return true;
}

bool calendar_parse(const char *text, Instant now, GTimeZone *zone, Tense tense, Instant *instant,
                    GError **error)
{
    g_autofree char *typed = g_strstrip(g_strdup(text));
    g_autofree char *lower = g_ascii_strdown(typed, -1);
    Duration offset = 0;
    g_autoptr(GError) bad_offset = NULL;
    if (g_str_has_prefix(lower, "now") &&
        parse_offset(typed + strlen("now"), &offset, &bad_offset)) {
        *instant = now + offset;
        return true;
    }
    if (bad_offset)
        return fail(error, ERROR_USAGE, "'%s' is not a time, since %s", text, bad_offset->message);
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(now / SECOND);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, zone);
    g_autoptr(GDateTime) time = parse_absolute(lower, local, tense);
    if (!time)
        return fail(error, ERROR_USAGE,
                    "'%s' is not a time; write it like 14:20, 2031-06-30T14:20 or now%c2hours",
                    text, tense == TENSE_FUTURE ? '+' : '-');
    *instant = MAX(g_date_time_to_unix(time), 1) * SECOND; /* 0 would mean that none was given */
    return true;
}

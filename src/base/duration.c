#include "base/duration.h"

#include "base/decimal.h"
#include "base/error.h"

#include <inttypes.h>
#include <string.h>

enum { DAYS_IN_MONTH = 30 };

static const struct {
    const char *name;
    Duration length;
} units[] = {
    {"weeks", 7 * DAY}, {"days", DAY}, {"hours", HOUR}, {"minutes", MINUTE}, {"seconds", SECOND},
};

/* Any prefix of a unit's name stands for the unit: "h", "hour" or "min". */
static Duration unit_length(const char *word, size_t length)
{
    for (size_t i = 0; length > 0 && i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strncasecmp(word, units[i].name, length) == 0)
            return units[i].length;
    return 0;
}

static bool means_unlimited(const char *text)
{
    return g_ascii_strcasecmp(text, "unlimited") == 0 || g_ascii_strcasecmp(text, "infinite") == 0;
}

static bool accept_length(const char *text, double length, Duration *duration, GError **error)
{
    if (length >= (double)UNLIMITED)
        return fail(error, ERROR_USAGE, "'%s' is ten years or more; write 'unlimited' for no limit",
                    text);
    *duration = (Duration)length;
    return true;
}

/* A capital M means months to many people, unless it follows another unit, as in 1H30M. */
static bool check_unambiguous(const char *text, const char *number, GError **error)
{
    if (!decimal_check_unambiguous(text, number, error))
        return false;
    char *unit = NULL;
    double count = g_ascii_strtod(number, &unit);
    unit += strspn(unit, " ");
    if (number != text || !g_ascii_isdigit(*text) || *unit != 'M' || g_ascii_isalpha(unit[1]))
        return true;
    return fail(error, ERROR_USAGE,
                "'%s' is ambiguous; write %gm%s for minutes, or %gd%s for months", text, count,
                unit + 1, count * DAYS_IN_MONTH, unit + 1);
}

static bool parse_units(const char *text, bool is_typed, Duration *duration, GError **error)
{
    if (means_unlimited(text) || strcmp(text, "0") == 0) {
        *duration = *text == '0' ? 0 : UNLIMITED;
        return true;
    }
    double total = 0;
    const char *rest = text;
    do {
        if (is_typed && !check_unambiguous(text, rest, error))
            return false;
        char *word = NULL;
        double count = g_ascii_strtod(rest, &word);
        bool plain = g_ascii_isdigit(*rest) && word == rest + strspn(rest, G_CSET_DIGITS ".");
        word += strspn(word, " ");
        size_t length = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z);
        Duration unit = unit_length(word, length);
        if (!plain || unit == 0)
            return fail(error, ERROR_USAGE,
                        "'%s' is not a duration; write it like 90s, 30m, 4h, 7d or 1d12h", text);
        total += count * (double)unit;
        rest = word + length + strspn(word + length, " ");
    } while (*rest);
    return accept_length(text, total, duration, error);
}

bool duration_parse(const char *text, Duration *duration, GError **error)
{
    return parse_units(text, true, duration, error);
}

bool duration_parse_logged(const char *text, Duration *duration)
{
    return parse_units(text, false, duration, NULL);
}

/* Reads up to three numbers joined by colons; returns how many, or -1. */
static int read_clock(const char *text, double parts[3])
{
    for (int count = 0; count < 3; count++) {
        size_t digits = strspn(text, G_CSET_DIGITS);
        if (digits == 0)
            break;
        parts[count] = (double)g_ascii_strtoull(text, NULL, 10);
        if (text[digits] != ':')
            return text[digits] ? -1 : count + 1;
        text += digits + 1;
    }
    return -1;
}

bool duration_parse_slurm(const char *text, Duration *duration, GError **error)
{
    if (means_unlimited(text) || strcmp(text, "-1") == 0) {
        *duration = UNLIMITED;
        return true;
    }
    size_t digits = strspn(text, G_CSET_DIGITS);
    bool has_days = digits > 0 && text[digits] == '-';
    const char *clock = has_days ? text + digits + 1 : text;
    double parts[3] = {0};
    int count = has_days && !*clock ? 0 : read_clock(clock, parts);
    if (count < 0)
        return fail(error, ERROR_USAGE,
                    "'%s' is not a time; write minutes (90), H:M:S (1:30:00) or D-H (2-12)", text);

    double seconds = has_days || count == 3 ? parts[0] * 3600 + parts[1] * 60 + parts[2]
                                            : parts[0] * 60 + parts[1];
    if (has_days)
        seconds += (double)g_ascii_strtoull(text, NULL, 10) * 86400;
    if (!accept_length(text, seconds * SECOND, duration, error))
        return false;
    *duration = *duration ? (*duration + MINUTE - 1) / MINUTE * MINUTE : UNLIMITED;
    return true;
}

char *duration_format(Duration duration)
{
    if (duration >= UNLIMITED)
        return g_strdup("unlimited");
    for (size_t i = 1; i + 1 < G_N_ELEMENTS(units); i++) {
        int64_t large = duration / units[i].length;
        int64_t small = duration % units[i].length / units[i + 1].length;
        if (large > 0 && small > 0)
            return g_strdup_printf("%" PRId64 "%c%" PRId64 "%c", large, *units[i].name, small,
                                   *units[i + 1].name);
        if (large > 0)
            return g_strdup_printf("%" PRId64 "%c", large, *units[i].name);
    }
    return g_strdup_printf("%" PRId64 "s", MAX(duration, 0) / SECOND);
}

static char *format_clock(Duration duration, bool padded)
{
    if (duration >= UNLIMITED)
        return g_strdup("UNLIMITED");
    int all = (int)(MAX(duration, 0) / SECOND);
    int days = all / 86400;
    int hours = all / 3600 % 24;
    int minutes = all / 60 % 60;
    if (days > 0)
        return g_strdup_printf("%d-%02d:%02d:%02d", days, hours, minutes, all % 60);
    if (padded || hours > 0)
        return g_strdup_printf("%0*d:%02d:%02d", padded ? 2 : 1, hours, minutes, all % 60);
    return g_strdup_printf("%d:%02d", minutes, all % 60);
}

char *duration_format_clock(Duration duration)
{
    return format_clock(duration, true);
}

char *duration_format_short_clock(Duration duration)
{
    return format_clock(duration, false);
}

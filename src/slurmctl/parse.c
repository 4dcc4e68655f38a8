#include "slurmctl/parse.h"

#include "base/calendar.h"
#include "base/size.h"

#include <string.h>

#define MAX_VALUE 0x1p56

const char *slurm_text(const char *cell)
{
    static const char *const nothings[] = {"",     "(null)",        "N/A", "None",
                                           "NONE", "None assigned", NULL};
    return !cell || g_strv_contains(nothings, cell) ? NULL : cell;
}

int64_t slurm_count(const char *cell)
{
    int64_t count = g_ascii_strtoll(cell, NULL, 10);
    return CLAMP(count, 0, UINT32_MAX);
}

double slurm_number(const char *cell, char **end)
{
    double value = g_ascii_strtod(cell, end);
    return value > 0 ? MIN(value, MAX_VALUE) : 0; /* "nan" gives 0 too */
}

Instant slurm_instant(const char *cell)
{
    guint64 seconds = 0;
    g_ascii_string_to_unsigned(cell, 10, 0, UINT32_MAX, &seconds, NULL);
    return (Instant)seconds * SECOND;
}

char *slurm_format_instant(Instant instant)
{
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    return calendar_format(instant, utc, "%FT%T");
}

Duration slurm_duration(const char *cell)
{
    Duration duration = UNLIMITED;
    return duration_parse_slurm(cell, &duration, NULL) ? duration : UNLIMITED;
}

int64_t slurm_tres(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at += length) {
        if ((at != list && at[-1] != ',') || at[length] != '=')
            continue;
        char *unit = NULL;
        double amount = slurm_number(at + length + 1, &unit);
        const char *power = *unit ? strchr("KMGTP", *unit) : NULL;
        for (const char *step = "KMGTP"; power && step[0] != *power; step++)
            amount *= 1024;
        amount *= power ? 1024 : g_str_equal(name, "mem") ? (double)MIB : 1;
        return (int64_t)MIN(amount, MAX_VALUE);
    }
    return 0;
}

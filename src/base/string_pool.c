#include "base/string_pool.h"

#include "base/text.h"

#include <math.h>

StringPool *string_pool_create(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

const char *pool_keep(StringPool *strings, char *text)
{
    g_ptr_array_add(strings, text);
    return text;
}

const char *pool_printf(StringPool *strings, const char *format, ...)
{
    char *text = FORMAT_ARGUMENTS(format);
    return pool_keep(strings, text);
}

const char *pool_duration(StringPool *strings, Duration duration)
{
    return pool_keep(strings, duration_format(duration));
}

const char *pool_count(StringPool *strings, int64_t count, const char *noun)
{
    return pool_keep(strings, text_count(count, noun));
}

const char *pool_size(StringPool *strings, double bytes)
{
    const char *unit = "KMGTP";
    double size = bytes / 1024;
    for (; size >= 1000 && unit[1]; unit++)
        size /= 1024;
    size = size < 10 ? round(size * 10) / 10 : round(size);
    if (isnan(size))
        return "-";
    return size == 0 ? "0" : pool_printf(strings, "%g%c", size, *unit);
}

const char *pool_percent(StringPool *strings, double fraction)
{
    return isfinite(fraction) ? pool_printf(strings, "%.0f%%", 100 * fraction) : "-";
}

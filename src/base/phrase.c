#include "base/phrase.h"

#include "base/text.h"

#include <math.h>

Phrases *phrases_create(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

const char *phrase_keep(Phrases *phrases, char *text)
{
    g_ptr_array_add(phrases, text);
    return text;
}

const char *phrase(Phrases *phrases, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return phrase_keep(phrases, text);
}

const char *phrase_duration(Phrases *phrases, Duration duration)
{
    return phrase_keep(phrases, duration_format(duration));
}

const char *phrase_count(Phrases *phrases, int64_t count, const char *noun)
{
    return phrase_keep(phrases, text_count(count, noun));
}

const char *phrase_size(Phrases *phrases, double bytes)
{
    const char *unit = "KMGTP";
    double size = bytes / 1024;
    for (; size >= 1000 && unit[1]; unit++)
        size /= 1024;
    size = size < 10 ? round(size * 10) / 10 : round(size);
    return isnan(size) ? "-" : size == 0 ? "0" : phrase(phrases, "%g%c", size, *unit);
}

const char *phrase_percent(Phrases *phrases, double fraction)
{
    return isfinite(fraction) ? phrase(phrases, "%.0f%%", 100 * fraction) : "-";
}

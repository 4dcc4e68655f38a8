#include "text/sentence.h"

#include "base/calendar.h"
#include "base/size.h"
#include "base/string_pool.h"

#include <string.h>

static const json_t *find_value(const json_t *object, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", 0);
    for (char **key = keys; *key; key++)
        object = json_object_get(object, *key);
    return object;
}

static char *format_placeholder(const Locale *locale, const char *placeholder, const json_t *values)
{
    g_auto(GStrv) parts = g_strsplit_set(placeholder, ":|", 3);
    const json_t *value = find_value(values, parts[0]);
    if (!json_is_number(value))
        return g_strdup(json_is_string(value) ? json_string_value(value) : "?");
    double number = json_number_value(value);
    if (!parts[1])
        return g_strdup_printf("%.15g", number);
    if (parts[2])
        return g_strdup_printf("%.15g %s", number, parts[number == 1 ? 1 : 2]);
    if (g_str_equal(parts[1], "time"))
        return calendar_format_near((Instant)(number * SECOND), locale->now, locale->zone);
    if (g_str_equal(parts[1], "duration"))
        return duration_format((Duration)(number * SECOND));
    if (g_str_equal(parts[1], "datetime"))
        return calendar_format((Instant)(number * SECOND), locale->zone, "%F %H:%M");
    if (g_str_equal(parts[1], "percent"))
        return g_strdup_printf("%.0f%%", 100 * number);
    if (g_str_equal(parts[1], "rounded_size")) {
        g_autoptr(StringPool) strings = string_pool_create();
        return g_strdup(pool_size(strings, number));
    }
    return size_format((int64_t)number);
}

char *sentence_format(const Locale *locale, const char *english, const json_t *values)
{
    GString *sentence = g_string_new(NULL);
    g_auto(GStrv) parts = g_strsplit_set(translate(locale->language, english), "{}", 0);
    for (size_t i = 0; parts[i]; i++) {
        g_autofree char *value = i % 2 ? format_placeholder(locale, parts[i], values) : NULL;
        g_string_append(sentence, value ? value : parts[i]);
    }
    return g_string_free(sentence, FALSE);
}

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

/* `format` is printf's, for one double. The result has the language's decimal mark. */
static char *format_number(const Locale *locale, const char *format, double number)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, format, number);
    return g_strdup(g_strdelimit(text, ".", *translate(locale->language, ".")));
}

static char *format_time(const Locale *locale, Instant time)
{
    g_autofree char *text = calendar_format_near(time, locale->now, locale->zone);
    if (!g_ascii_isalpha(*text))
        return g_steal_pointer(&text);
    g_autofree char *weekday = g_strndup(text, strcspn(text, " "));
    return g_strconcat(translate(locale->language, weekday), text + strlen(weekday), NULL);
}

/* `parts` are those of a placeholder: a path, and then nothing, a format, or two words. */
static char *format_value(const Locale *locale, char **parts, const json_t *values)
{
    const json_t *value = find_value(values, parts[0]);
    if (!json_is_number(value))
        return g_strdup(json_is_string(value) ? json_string_value(value) : "?");
    double number = json_number_value(value);
    const char *format = parts[1] ? parts[1] : "";
    if (parts[1] && parts[2]) {
        g_autofree char *count = format_number(locale, "%.15g", number);
        return g_strconcat(count, " ", parts[number == 1 ? 1 : 2], NULL);
    }
    if (g_str_equal(format, "time"))
        return format_time(locale, (Instant)(number * SECOND));
    if (g_str_equal(format, "duration"))
        return duration_format((Duration)(number * SECOND));
    if (g_str_equal(format, "clock"))
        return duration_format_clock((Duration)(number * SECOND));
    if (g_str_equal(format, "size"))
        return size_format((int64_t)number);
    if (g_str_equal(format, "datetime"))
        return calendar_format((Instant)(number * SECOND), locale->zone, "%F %H:%M");
    if (g_str_equal(format, "percent"))
        return g_strdup_printf("%.0f%%", 100 * number);
    if (g_str_equal(format, "rounded_size")) {
        g_autoptr(StringPool) strings = string_pool_create();
        return g_strdup(pool_size(strings, number));
    }
    return format_number(locale, g_str_equal(format, "factor") ? "%.3f" : "%.15g", number);
}

/* `links` may be NULL. */
static void append_placeholder(GString *text, json_t *links, const Locale *locale,
                               const char *placeholder, const json_t *values)
{
    g_auto(GStrv) parts = g_strsplit_set(placeholder, ":|", 3);
    g_autofree char *value = format_value(locale, parts, values);
    if (links &&
        (g_str_has_suffix(placeholder, ":job") || g_str_has_suffix(placeholder, ":reservation"))) {
        json_int_t start = g_utf8_strlen(text->str, -1);
        json_array_append_new(links, json_pack("{ss sI sI}", "kind", parts[1], "start", start,
                                               "end", start + g_utf8_strlen(value, -1)));
    }
    g_string_append(text, value);
}

static GString *append_sentence(GString *text, json_t *links, const Locale *locale,
                                const char *english, const json_t *values)
{
    g_auto(GStrv) pieces = g_strsplit_set(translate(locale->language, english), "{}", 0);
    for (size_t i = 0; pieces[i]; i++)
        if (i % 2)
            append_placeholder(text, links, locale, pieces[i], values);
        else
            g_string_append(text, pieces[i]);
    return text;
}

char *sentence_format(const Locale *locale, const char *english, const json_t *values)
{
    return g_string_free(append_sentence(g_string_new(NULL), NULL, locale, english, values), FALSE);
}

void sentence_add(json_t *paragraph, const Locale *locale, const char *english,
                  const json_t *values)
{
    g_autoptr(GString) text = g_string_new(json_text_at(paragraph, "text"));
    if (text->len > 0)
        g_string_append_c(text, ' ');
    else
        json_object_set_new(paragraph, "links", json_array());
    append_sentence(text, json_object_get(paragraph, "links"), locale, english, values);
    json_object_set_new(paragraph, "text", json_of_text(text->str));
}

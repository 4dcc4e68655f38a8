#include "text/sentence.h"

#include "base/calendar.h"
#include "base/error.h"
#include "base/size.h"
#include "base/string_pool.h"

#include <math.h>
#include <string.h>

bool language_parse(const char *name, Language *language, GError **error)
{
    static const char *const codes[] = {[ENGLISH] = "en", [PORTUGUESE] = "pt", [ITALIAN] = "it"};
    for (*language = ENGLISH; *language < LANGUAGE_COUNT; ++*language)
        if (!name ||
            (g_ascii_strncasecmp(name, codes[*language], 2) == 0 && !g_ascii_isalpha(name[2])))
            return true;
    return fail(error, ERROR_USAGE, "the language must be en, pt-BR or it");
}

const char *translate(Language language, const char *english)
{
    static const Translation *const tables[] = {translations, wait_translations};
    for (size_t i = 0; language != ENGLISH && i < G_N_ELEMENTS(tables); i++)
        for (const Translation *entry = tables[i]; **entry; entry++)
            if (g_str_equal((*entry)[ENGLISH], english))
                return (*entry)[language];
    return english;
}

/* Formats a number with printf's `format`, and the language's decimal mark. */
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

/* Formats a whole number with a comma before each group of three digits. */
static char *format_count(double number)
{
    GString *digits = g_string_new(NULL);
    g_string_printf(digits, "%.0f", number);
    for (gssize at = (gssize)digits->len - 3; at > 0; at -= 3)
        g_string_insert_c(digits, at, ',');
    return g_string_free(digits, FALSE);
}

static char *format_as(const Locale *locale, const char *format, double number)
{
    static const char *const dates[][2] = {
        {"date", "%F"}, {"datetime", "%F %H:%M"}, {"timestamp", "%FT%T%:z"}};
    for (size_t i = 0; i < G_N_ELEMENTS(dates); i++)
        if (g_str_equal(format, dates[i][0]))
            return calendar_format((Instant)(number * SECOND), locale->zone, dates[i][1]);
    if (g_str_equal(format, "time"))
        return format_time(locale, (Instant)(number * SECOND));
    if (g_str_equal(format, "duration"))
        return duration_format((Duration)(number * SECOND));
    if (g_str_equal(format, "seconds"))
        return duration_format(llround(fabs(number)) * SECOND);
    if (g_str_equal(format, "clock"))
        return duration_format_clock((Duration)(number * SECOND));
    if (g_str_equal(format, "size"))
        return size_format((int64_t)number);
    if (g_str_equal(format, "rounded_size")) {
        g_autoptr(StringPool) strings = string_pool_create();
        return g_strdup(pool_size(strings, number));
    }
    if (g_str_has_prefix(format, "percent"))
        return g_strdup_printf("%.*f%%", g_str_equal(format, "percent1"), 100 * number);
    if (g_str_equal(format, "count"))
        return format_count(number);
    if (g_str_equal(format, "number"))
        return format_number(locale, "%.12g", round(number * 100) / 100);
    if (g_str_equal(format, "factor"))
        return format_number(locale, "%.3f", number);
    return format_number(locale, *format == '%' ? format : "%.15g", number);
}

char *sentence_value(const Locale *locale, const char *placeholder, const json_t *values)
{
    /* The parts are a path, and then nothing, a format, or the two words of a count. */
    g_auto(GStrv) parts = g_strsplit_set(placeholder, ":|", 3);
    const json_t *value = json_find(values, parts[0]);
    if (json_is_array(value))
        return sentence_join(value, ", ");
    if (!json_is_number(value))
        return g_strdup(json_string_value(value));
    double number = json_number_value(value);
    if (!parts[1] || !parts[2])
        return format_as(locale, parts[1] ? parts[1] : "", number);
    g_autofree char *count = format_number(locale, "%.15g", number);
    return g_strconcat(count, " ", parts[number == 1 ? 1 : 2], NULL);
}

char *sentence_join(const json_t *texts, const char *separator)
{
    GString *list = g_string_new(NULL);
    FOR_EACH_JSON(text, texts)
        g_string_append_printf(list, "%s%s", text_index ? separator : "", json_string_value(text));
    return g_string_free(list, FALSE);
}

/* Appends the sentence to `text`, and its links to `links` unless that is NULL. */
static GString *append_sentence(GString *text, json_t *links, const Locale *locale,
                                const char *english, const json_t *values)
{
    g_auto(GStrv) pieces = g_strsplit_set(translate(locale->language, english), "{}", 0);
    for (size_t i = 0; pieces[i]; i++) {
        g_autofree char *value =
            i % 2 ? sentence_value(locale, pieces[i], values) : g_strdup(pieces[i]);
        const char *kind = i % 2 ? strrchr(pieces[i], ':') : NULL;
        json_int_t start = g_utf8_strlen(text->str, -1);
        g_string_append(text, value ? value : "?");
        if (links && kind && (g_str_equal(kind, ":job") || g_str_equal(kind, ":reservation")))
            json_array_append_new(links,
                                  json_pack("{ss sI sI}", "kind", kind + 1, "start", start, "end",
                                            (json_int_t)g_utf8_strlen(text->str, -1)));
    }
    return text;
}

char *sentence_format(const Locale *locale, const char *english, const json_t *values)
{
    return g_string_free(append_sentence(g_string_new(NULL), NULL, locale, english, values), FALSE);
}

json_t *json_of_sentence(const Locale *locale, const char *english, const json_t *values)
{
    g_autofree char *sentence = english ? sentence_format(locale, english, values) : NULL;
    return json_of_text(sentence);
}

json_t *json_of_amount(const Locale *locale, Resource resource, int64_t amount)
{
    static const char *const templates[] = {"{n|CPU|CPUs}", "{n:size} of memory", "{n|GPU|GPUs}",
                                            "{n|running job|running jobs}"};
    g_autoptr(json_t) values = JSON_OF({"n", json_integer(amount)});
    return json_of_sentence(locale, templates[resource], values);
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

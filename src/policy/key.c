#include "policy/key.h"

#include "base/decimal.h"
#include "base/error.h"
#include "base/size.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { MAX_NAME_LENGTH = 64 };

static bool check_name(const char *text, GError **error)
{
    bool plain = g_utf8_strlen(text, -1) <= MAX_NAME_LENGTH && *text && *text != '-';
    for (const char *c = text; *c; c = g_utf8_next_char(c))
        plain = plain && (g_unichar_isalnum(g_utf8_get_char(c)) || strchr("_-.@$\\", *c));
    return plain ||
           fail(error, ERROR_USAGE,
                "'%s' is not a name; use up to %d letters, digits, '_', '-' or '.'%s", text,
                MAX_NAME_LENGTH, strpbrk(text, ",; ") ? ", and write several as [a, b]" : "");
}

static bool parse_word(const char *const *words, const char *text, unsigned *index, GError **error)
{
    g_autofree char *word = g_strdelimit(g_ascii_strdown(text, -1), "- ", '_');
    g_autoptr(GPtrArray) choices = g_ptr_array_new();
    for (; *words; words++)
        g_ptr_array_add(choices, (char *)*words);
    if (g_ptr_array_find_with_equal_func(choices, word, g_str_equal, index))
        return true;
    g_autofree char *suggestion = text_suggest(word, choices);
    return fail(error, ERROR_USAGE, "'%s' is not a choice; %s", text, suggestion);
}

static bool parse_bool(const char *text, bool *value, GError **error)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", NULL};
    unsigned index = 0;
    if (!parse_word(words, text, &index, NULL))
        return fail(error, ERROR_USAGE, "'%s' is not a choice; write true or false", text);
    *value = index % 2;
    return true;
}

static bool parse_number(const char *text, bool whole, double *number, GError **error)
{
    char *end = NULL;
    *number = g_ascii_strtod(text, &end);
    if (end == text || *end || !isfinite(*number) || (whole && *number != floor(*number)))
        return fail(error, ERROR_USAGE, "'%s' is not a %s", text,
                    whole ? "whole number; write it like 4 or 1000"
                          : "number; write it like 32 or 0.25");
    return true;
}

static char *format_bound(KeyType type, double bound)
{
    if (type == KEY_DURATION)
        return duration_format((Duration)bound);
    return type == KEY_SIZE ? size_format((int64_t)bound) : g_strdup_printf("%.0f", bound);
}

static bool check_range(const Key *key, const char *text, double quantity, GError **error)
{
    bool small = quantity < key->min;
    if (!small && (key->max == 0 || quantity <= key->max))
        return true;
    g_autofree char *bound = format_bound(key->type, small ? key->min : key->max);
    return fail(error, ERROR_USAGE, "%s is too %s; use %s at %s", text, small ? "small" : "large",
                bound, small ? "least" : "most");
}

static bool parse_quantity(const Key *key, const char *text, double *quantity, GError **error)
{
    if (key->word && g_ascii_strcasecmp(text, key->word) == 0) {
        *quantity = (double)key->word_value;
        return true;
    }
    int64_t whole = 0;
    bool parsed = false;
    if (key->type == KEY_DURATION || key->type == KEY_SIZE) {
        parsed = (key->type == KEY_SIZE ? size_parse : duration_parse)(text, &whole, error);
        *quantity = (double)whole;
    } else {
        bool is_fraction = key->type == KEY_NUMBER && key->max == 1; /* it cannot be a thousand */
        parsed = (is_fraction || decimal_check_unambiguous(text, text, error)) &&
                 parse_number(text, key->type == KEY_COUNT, quantity, error);
    }
    return parsed && check_range(key, text, *quantity, error);
}

bool key_parse(const Key *key, char *text, void *value, GError **error)
{
    double quantity = 0;
    switch (key->type) {
    case KEY_BOOL:
        return parse_bool(text, value, error);
    case KEY_DATE:
        return date_parse(text, value, error);
    case KEY_WORD:
        return parse_word(key->words, text, value, error);
    case KEY_NAME:
    case KEY_TEXT:
        if (key->type == KEY_NAME && !check_name(text, error))
            return false;
        *(char **)value = text;
        return true;
    default:
        if (!parse_quantity(key, text, &quantity, error))
            return false;
        if (key->type == KEY_NUMBER)
            *(double *)value = quantity;
        else
            *(int64_t *)value = (int64_t)quantity;
        return true;
    }
}

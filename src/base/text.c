#include "base/text.h"

#include "base/foreach.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

enum { MAX_WORD_LENGTH = 64, MAX_LIST_LENGTH = 20 };

static bool is_printable(gunichar c)
{
    bool reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return g_unichar_validate(c) && !g_unichar_iscntrl(c) && !reorders;
}

void text_append_printable(GString *out, const char *text)
{
    const char *clean = text;
    while (*text) {
        if (*text >= ' ' && *text <= '~') {
            text++;
            continue;
        }
        gunichar c = g_utf8_get_char_validated(text, -1);
        const char *next = g_unichar_validate(c) ? g_utf8_next_char(text) : text + 1;
        if (!is_printable(c)) {
            g_string_append_len(out, clean, text - clean);
            g_string_append_c(out, '?');
            clean = next;
        }
        text = next;
    }
    g_string_append_len(out, clean, text - clean);
}

char *text_printable(const char *text)
{
    GString *out = g_string_new(NULL);
    text_append_printable(out, text);
    return g_string_free(out, FALSE);
}

/* Returns the Levenshtein distance, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    if (length > MAX_WORD_LENGTH || strlen(a) > MAX_WORD_LENGTH)
        return SIZE_MAX;
    size_t row[MAX_WORD_LENGTH + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            size_t shifted = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, shifted);
        }
    }
    return row[length];
}

char *text_suggest(const char *word, const GPtrArray *choices)
{
    const char *closest = NULL;
    size_t min_distance = strlen(word) / 4 + 2; /* a word this far away is no misspelling */
    FOR_EACH(const char, choice, choices) {
        size_t distance = edit_distance(word, choice);
        if (distance < min_distance) {
            min_distance = distance;
            closest = choice;
        }
    }
    if (closest)
        return g_strdup_printf("did you mean '%s'?", closest);
    g_autofree char *list = text_list(choices);
    return choices->len ? g_strconcat("choose from: ", list, NULL) : g_strdup("none is defined");
}

char *text_list(const GPtrArray *names)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, MAX_LIST_LENGTH); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MAX_LIST_LENGTH)
        g_string_append_printf(list, " and %u more", names->len - MAX_LIST_LENGTH);
    return g_string_free(list, FALSE);
}

char *text_count(int64_t count, const char *noun)
{
    return g_strdup_printf("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

#include "base/numbers.h"

#include "base/each.h"

#include <string.h>

/* Shorter progressions are spelt out, as Slurm shows them. */
enum { FEWEST_WITH_STEP = 11 };

typedef struct {
    int64_t first, last, step;
} Span;

static bool read_number(const char **text, int64_t *number)
{
    char *end = NULL;
    if (!g_ascii_isdigit(**text))
        return false;
    *number = g_ascii_strtoll(*text, &end, 10);
    *text = end;
    return *number <= HIGHEST_NUMBER;
}

/* Reads "N", "N-M" or "N-M:STEP", and moves on only if that is what stands there. */
static bool read_span(const char **text, Span *span)
{
    if (!*text)
        return false;
    const char *at = *text += strspn(*text, ", ");
    if (!read_number(&at, &span->first))
        return false;
    span->last = span->first;
    span->step = 1;
    if (*at == '-' && (at++, !read_number(&at, &span->last)))
        return false;
    if (*at == ':' && (at++, !read_number(&at, &span->step)))
        return false;
    if (span->last < span->first || span->step == 0 || !strchr(", ", *at))
        return false;
    span->last -= (span->last - span->first) % span->step;
    *text = at;
    return true;
}

static int64_t size_of(Span span)
{
    return (span.last - span.first) / span.step + 1;
}

static bool holds(Span span, int64_t number)
{
    return number >= span.first && number <= span.last && (number - span.first) % span.step == 0;
}

static void append_span(GString *text, Span span)
{
    bool is_spelt_out = span.step > 1 && size_of(span) < FEWEST_WITH_STEP;
    for (int64_t at = span.first; at <= span.last; at += span.step) {
        g_string_append_printf(text, "%s%u", text->len ? "," : "", (unsigned)at);
        if (is_spelt_out || at == span.last)
            continue;
        g_string_append_printf(text, "-%u", (unsigned)span.last);
        if (span.step > 1)
            g_string_append_printf(text, ":%u", (unsigned)span.step);
        break;
    }
}

static char *finish(GString *text)
{
    return g_string_free(text, text->len == 0);
}

static int rising(const void *a, const void *b)
{
    return COMPARE(*(const unsigned *)a, *(const unsigned *)b);
}

GArray *numbers_sort(GArray *numbers)
{
    g_array_sort(numbers, rising);
    unsigned *all = (unsigned *)numbers->data;
    guint kept = 0;
    for (guint i = 0; i < numbers->len; i++)
        if (kept == 0 || all[i] != all[kept - 1])
            all[kept++] = all[i];
    return g_array_set_size(numbers, kept);
}

GArray *numbers_parse(const char *text)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
    bool is_sorted = true;
    for (Span span, previous = {.last = -1}; read_span(&text, &span); previous = span) {
        if (numbers->len > 2 * HIGHEST_NUMBER)
            return NULL;
        is_sorted &= span.first > previous.last;
        for (unsigned number = span.first; number <= span.last; number += span.step)
            g_array_append_val(numbers, number);
    }
    if (text && *text)
        return NULL;
    return is_sorted ? g_steal_pointer(&numbers) : numbers_sort(g_steal_pointer(&numbers));
}

char *numbers_format(const GArray *numbers)
{
    const unsigned *all = (const unsigned *)numbers->data;
    GString *text = g_string_new(NULL);
    for (guint first = 0, last; first < numbers->len; first = last + 1) {
        unsigned step = first + 1 < numbers->len ? all[first + 1] - all[first] : 1;
        for (last = first; last + 1 < numbers->len && all[last + 1] - all[last] == step;)
            last++;
        if (step > 1 && last - first + 1 < FEWEST_WITH_STEP)
            last = first;
        append_span(text, (Span){all[first], all[last], step});
    }
    return finish(text);
}

int64_t numbers_count(const char *set)
{
    int64_t count = 0;
    for (Span span; read_span(&set, &span);)
        count += size_of(span);
    return count;
}

int64_t numbers_below(const char *set, int64_t number)
{
    int64_t count = 0;
    for (Span span; read_span(&set, &span) && span.first < number;)
        count += size_of((Span){span.first, MIN(span.last, number - 1), span.step});
    return count;
}

bool numbers_contain(const char *set, int64_t number)
{
    for (Span span; read_span(&set, &span) && span.first <= number;)
        if (holds(span, number))
            return true;
    return false;
}

int64_t numbers_first(const char *set)
{
    Span span;
    return read_span(&set, &span) ? span.first : -1;
}

int64_t numbers_last(const char *set)
{
    int64_t last = -1;
    for (Span span; read_span(&set, &span);)
        last = span.last;
    return last;
}

/* Those of `set` that are among `others`, or those that are not. */
static char *sift(const char *set, const char *others, bool among)
{
    g_autoptr(GArray) all = numbers_parse(set);
    Span span = {.last = -1, .step = 1};
    guint kept = 0;
    for (guint i = 0; i < all->len; i++) {
        unsigned number = g_array_index(all, unsigned, i);
        for (Span next; span.last < number && read_span(&others, &next);)
            span = next;
        if (holds(span, number) == among)
            g_array_index(all, unsigned, kept++) = number;
    }
    return numbers_format(g_array_set_size(all, kept));
}

char *numbers_intersect(const char *a, const char *b)
{
    return numbers_count(a) < numbers_count(b) ? sift(a, b, true) : sift(b, a, true);
}

char *numbers_subtract(const char *set, const char *unwanted)
{
    if (numbers_count(unwanted) != 1)
        return sift(set, unwanted, false);

    /* Each start of a task comes here, so the set is not expanded. */
    int64_t number = numbers_first(unwanted);
    GString *text = g_string_new(NULL);
    for (Span span; read_span(&set, &span);) {
        if (holds(span, number)) {
            append_span(text, (Span){span.first, number - span.step, span.step});
            span.first = number + span.step;
        }
        append_span(text, span);
    }
    return finish(text);
}

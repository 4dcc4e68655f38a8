#include "base/idset.h"

#include "base/foreach.h"

#include <string.h>

static int rising(const void *a, const void *b)
{
    return COMPARE(*(const unsigned *)a, *(const unsigned *)b);
}

GArray *idset_sort(GArray *numbers)
{
    g_array_sort(numbers, rising);
    unsigned *all = (unsigned *)numbers->data;
    guint kept = 0;
    for (guint i = 0; i < numbers->len; i++)
        if (kept == 0 || all[i] != all[kept - 1])
            all[kept++] = all[i];
    return g_array_set_size(numbers, kept);
}

static GArray *read_in_order(const char *text, int64_t *cuts)
{
    g_autoptr(GArray) spans = spans_create();
    for (Span span; span_read(&text, &span);)
        spans_add(spans, span);
    return text && *text ? NULL : spans_order(spans, cuts);
}

bool idset_normalize(const char *text, int64_t *cuts, char **set)
{
    g_autoptr(GArray) spans = read_in_order(text, cuts);
    *set = spans ? spans_format(spans) : NULL;
    return spans;
}

GArray *idset_parse(const char *text)
{
    g_autoptr(GArray) spans = read_in_order(text, &(int64_t){MAX_CUTS});
    if (!spans)
        return NULL;
    GArray *numbers = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (guint i = 0; i < spans->len; i++) {
        Span span = g_array_index(spans, Span, i);
        for (unsigned number = span.first; number <= span.last; number += span.step)
            g_array_append_val(numbers, number);
    }
    return numbers;
}

char *idset_format(const GArray *numbers)
{
    g_autoptr(GArray) spans = spans_create();
    for (guint i = 0; i < numbers->len; i++) {
        unsigned number = g_array_index(numbers, unsigned, i);
        spans_add(spans, (Span){number, number, 1});
    }
    return spans_format(spans);
}

/* What is left of a set once most of the spans below `number` are passed over, by bisection: each
 * task of a large array may be looked for in a list of as many. */
static const char *skip_towards(const char *set, int64_t number)
{
    enum { WORTH_HALVING = 64 }; /* bytes, which are several spans */
    for (size_t length = set ? strlen(set) : 0; length > WORTH_HALVING;) {
        const char *middle = memchr(set + length / 2, ',', length / 2);
        bool is_below = middle && idset_first(middle) <= number;
        length = is_below ? length - (middle - set) : length / 2;
        set = is_below ? middle : set;
    }
    return set;
}

int64_t idset_count(const char *set)
{
    int64_t count = 0;
    for (Span span; span_read(&set, &span);)
        count += span_size(span);
    return count;
}

int64_t idset_below(const char *set, int64_t number)
{
    int64_t count = 0;
    for (Span span; span_read(&set, &span) && span.first < number;)
        count += span_size((Span){span.first, MIN(span.last, number - 1), span.step});
    return count;
}

bool idset_contains(const char *set, int64_t number)
{
    set = skip_towards(set, number);
    for (Span span; span_read(&set, &span) && span.first <= number;)
        if (span_holds(span, number))
            return true;
    return false;
}

int64_t idset_first(const char *set)
{
    Span span;
    return span_read(&set, &span) ? span.first : -1;
}

int64_t idset_last(const char *set)
{
    int64_t last = -1;
    for (Span span; span_read(&set, &span);)
        last = span.last;
    return last;
}

/* In order, and each within one span of `a`. */
static GArray *common_spans(const char *a, const char *b)
{
    GArray *common = spans_create();
    a = skip_towards(a, idset_first(b));
    b = skip_towards(b, idset_first(a));
    Span of_a;
    Span of_b;
    bool has_more = span_read(&a, &of_a) && span_read(&b, &of_b);
    while (has_more) {
        Span both;
        if (span_intersect(of_a, of_b, &both))
            g_array_append_val(common, both);
        has_more = of_a.last < of_b.last ? span_read(&a, &of_a) : span_read(&b, &of_b);
    }
    return common;
}

char *idset_intersect(const char *a, const char *b)
{
    g_autoptr(GArray) common = common_spans(a, b);
    return spans_format(common);
}

/* Moves to `kept` what comes before the numbers from `first` to `last`, and drops those. */
static void cut_out(Span *span, int64_t first, int64_t last, GArray *kept)
{
    spans_add(kept, (Span){span->first, first - span->step, span->step});
    span->first = last + span->step;
}

char *idset_subtract(const char *set, const char *unwanted)
{
    g_autoptr(GArray) common = common_spans(set, unwanted);
    g_autoptr(GArray) kept = spans_create();
    guint next = 0;
    for (Span span; span_read(&set, &span); spans_add(kept, span))
        while (next < common->len && g_array_index(common, Span, next).first <= span.last) {
            Span gone = g_array_index(common, Span, next++);
            if (gone.step == span.step)
                cut_out(&span, gone.first, gone.last, kept);
            else
                for (int64_t number = gone.first; number <= gone.last; number += gone.step)
                    cut_out(&span, number, number, kept);
        }
    return spans_format(kept);
}

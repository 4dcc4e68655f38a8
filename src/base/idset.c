/* idset.c - a set is read as a list of spans, such as "10-90:2".
 *
 * The operations work on whole spans, so "0-1000000" costs what "0" does. An array of spans is "in
 * order" if each begins after the one before it has ended. */
#include "base/idset.h"

#include "base/foreach.h"
#include "base/heap.h"
#include "base/scan.h"

#include <string.h>

/* A shorter progression is written number by number, as Slurm shows it. */
enum { MIN_WITH_STEP = 11 };

/* The numbers from `first` to `last` in steps of `step`. `last` is always one of them. */
typedef struct {
    int64_t first, last, step;
} Span;

static int64_t span_size(Span span)
{
    return (span.last - span.first) / span.step + 1;
}

static bool span_holds(Span span, int64_t number)
{
    return number >= span.first && number <= span.last && (number - span.first) % span.step == 0;
}

/* Rounds down to the span's step. `number` must be at least `span.first`. */
static int64_t last_up_to(Span span, int64_t number)
{
    return number - (number - span.first) % span.step;
}

/* Rounds up to the span's step. `number` must be at least `span.first`. */
static int64_t first_from(Span span, int64_t number)
{
    return last_up_to(span, number + span.step - 1);
}

/* Reads "N", "N-M" or "N-M:STEP". After a failure, `*text` points at what could not be read. */
static bool span_read(const char **text, Span *span)
{
    if (!*text)
        return false;
    const char *at = *text += strspn(*text, ", ");
    if (!scan_number(&at, MAX_ID, &span->first))
        return false;
    span->last = span->first;
    span->step = 1;
    if (*at == '-' && (at++, !scan_number(&at, MAX_ID, &span->last)))
        return false;
    if (*at == ':' && (at++, !scan_number(&at, MAX_ID, &span->step)))
        return false;
    if (span->last < span->first || span->step == 0 || !strchr(", ", *at))
        return false;
    span->last = last_up_to(*span, span->last);
    *text = at;
    return true;
}

/* Returns false if the spans have no number in common. */
static bool span_intersect(Span a, Span b, Span *both)
{
    if (a.step < b.step)
        return span_intersect(b, a, both);
    int64_t end = MIN(a.last, b.last);
    int64_t at = first_from(a, MAX(a.first, b.first));
    /* A common number comes within b.step of the longer steps, and few of those fit in a span. */
    for (int64_t tries = b.step; tries > 0 && at <= end && !span_holds(b, at); tries--)
        at += a.step;
    if (at > end || !span_holds(b, at))
        return false;
    *both = (Span){at, .step = a.step};
    while (both->step % b.step != 0 && at + both->step <= end)
        both->step += a.step;
    both->last = last_up_to(*both, end);
    return true;
}

static GArray *spans_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Span));
}

/* Appends a span, or joins it to the last one. It skips a span that ends before it begins. */
static void spans_add(GArray *spans, Span span)
{
    Span *latest = spans->len ? &g_array_index(spans, Span, spans->len - 1) : NULL;
    if (span.last < span.first)
        return;
    if (latest && latest->step == span.step && latest->last + span.step == span.first)
        latest->last = span.last;
    else
        g_array_append_val(spans, span);
}

/* Returns the same numbers in order, and changes `spans`. Each cut of spans that cross takes one
 * from `*cuts`. Returns NULL if the cuts run out. */
static GArray *spans_order(GArray *spans, int64_t *cuts)
{
    g_auto(Heap) waiting = {0};
    FOR_EACH_ELEMENT(Span, span, spans)
        heap_push(&waiting, span->first, span);
    g_autoptr(GArray) ordered = spans_create();
    int64_t reached = -1;
    for (Span *span; (span = heap_pop_until(&waiting, INT64_MAX));) {
        if (span->first > reached) {
            /* A span with a step leaves gaps, which the next span may fill. */
            reached = span->step == 1 ? span->last
                                      : last_up_to(*span, MIN(span->last, heap_min(&waiting)));
            spans_add(ordered, (Span){span->first, reached, span->step});
        }
        if (span->last <= reached)
            continue;
        if (--*cuts < 0)
            return NULL;
        span->first = first_from(*span, reached + 1);
        heap_push(&waiting, span->first, span);
    }
    return g_steal_pointer(&ordered);
}

/* Points at one number of an array of spans in order. After the last, `span` is the array's end. */
typedef struct {
    const Span *span;
    int64_t number;
} SpanCursor;

static SpanCursor cursor_next(SpanCursor cursor, const Span *end)
{
    if (cursor.number < cursor.span->last)
        return (SpanCursor){cursor.span, cursor.number + cursor.span->step};
    const Span *next = cursor.span + 1;
    return next < end ? (SpanCursor){next, next->first} : (SpanCursor){end, -1};
}

static SpanCursor end_of_progression(SpanCursor cursor, int64_t step, const Span *end)
{
    for (;;) {
        if (cursor.span->step == step)
            cursor.number = cursor.span->last;
        SpanCursor next = cursor_next(cursor, end);
        if (next.number != cursor.number + step)
            return cursor;
        cursor = next;
    }
}

/* Formats spans in order; NULL if there are none. The text does not depend on how a set was cut. */
static char *spans_format(const GArray *spans)
{
    if (spans->len == 0)
        return NULL;
    const Span *all = (const Span *)spans->data;
    const Span *end = all + spans->len;
    GString *text = g_string_new(NULL);
    for (SpanCursor first = {all, all->first}, last; first.span < end;
         first = cursor_next(last, end)) {
        int64_t step = MAX(cursor_next(first, end).number - first.number, 1);
        last = end_of_progression(first, step, end);
        if (step > 1 && span_size((Span){first.number, last.number, step}) < MIN_WITH_STEP)
            last = first;
        g_string_append_printf(text, "%s%u", text->len ? "," : "", (unsigned)first.number);
        if (last.number > first.number)
            g_string_append_printf(text, "-%u", (unsigned)last.number);
        if (last.number > first.number && step > 1)
            g_string_append_printf(text, ":%u", (unsigned)step);
    }
    return g_string_free(text, FALSE);
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const unsigned *)a, *(const unsigned *)b);
}

GArray *idset_sort(GArray *numbers)
{
    g_array_sort(numbers, compare_ids);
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
    FOR_EACH_ELEMENT(Span, span, spans)
        for (unsigned number = span->first; number <= span->last; number += span->step)
            g_array_append_val(numbers, number);
    return numbers;
}

char *idset_format(const GArray *numbers)
{
    g_autoptr(GArray) spans = spans_create();
    FOR_EACH_ELEMENT(unsigned, number, numbers)
        spans_add(spans, (Span){*number, *number, 1});
    return spans_format(spans);
}

/* Skips most of the spans below `number`, by bisection. This matters when each task of a large
 * array is looked up in a list of the same length. */
static const char *skip_towards(const char *set, int64_t number)
{
    enum { WORTH_HALVING = 64 }; /* bytes, which are several spans */
    for (size_t length = set ? strlen(set) : 0; length > WORTH_HALVING;) {
        const char *middle = memchr(set + length / 2, ',', length / 2);
        if (middle && idset_first(middle) <= number) {
            length -= middle - set;
            set = middle;
        } else {
            length /= 2;
        }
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

/* Returns the intersection in order. Each of its spans lies within one span of `a`. */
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

/* Moves the part of `span` before `first` to `kept`, and drops the numbers up to `last`. */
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

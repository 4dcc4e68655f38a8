#include "base/idset_spans.h"

#include "base/heap.h"
#include "base/scan.h"

/* Shorter progressions are spelt out, as Slurm shows them. */
enum { MIN_WITH_STEP = 11 };

/* Each of these two takes a number from `span.first` on. */
static int64_t last_up_to(Span span, int64_t number)
{
    return number - (number - span.first) % span.step;
}

static int64_t first_from(Span span, int64_t number)
{
    return last_up_to(span, number + span.step - 1);
}

bool span_read(const char **text, Span *span)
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

bool span_intersect(Span a, Span b, Span *both)
{
    if (a.step < b.step)
        return span_intersect(b, a, both);
    int64_t end = MIN(a.last, b.last);
    int64_t at = first_from(a, MAX(a.first, b.first));
    /* If they meet, they do within b.step of the longer steps; and few of those fit in a span. */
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

GArray *spans_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Span));
}

void spans_add(GArray *spans, Span span)
{
    Span *latest = spans->len ? &g_array_index(spans, Span, spans->len - 1) : NULL;
    if (span.last < span.first)
        return;
    if (latest && latest->step == span.step && latest->last + span.step == span.first)
        latest->last = span.last;
    else
        g_array_append_val(spans, span);
}

GArray *spans_order(GArray *spans, int64_t *cuts)
{
    g_auto(Heap) waiting = {0};
    for (guint i = 0; i < spans->len; i++)
        heap_push(&waiting, g_array_index(spans, Span, i).first, &g_array_index(spans, Span, i));
    g_autoptr(GArray) ordered = spans_create();
    int64_t reached = -1;
    for (Span *span; (span = heap_pop_until(&waiting, INT64_MAX));) {
        if (span->first > reached) {
            /* With a step, it leaves gaps that the next may fill. */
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

/* One of the numbers of spans in order. Past the last, `span` is their end. */
typedef struct {
    const Span *span;
    int64_t number;
} SpanCursor;

static SpanCursor next_place(SpanCursor place, const Span *end)
{
    return place.number < place.span->last
               ? (SpanCursor){place.span, place.number + place.span->step}
           : place.span + 1 < end ? (SpanCursor){place.span + 1, place.span[1].first}
                                  : (SpanCursor){end, -1};
}

static SpanCursor end_of_progression(SpanCursor place, int64_t step, const Span *end)
{
    for (;;) {
        place.number = place.span->step == step ? place.span->last : place.number;
        SpanCursor next = next_place(place, end);
        if (next.number != place.number + step)
            return place;
        place = next;
    }
}

char *spans_format(const GArray *spans)
{
    if (spans->len == 0)
        return NULL;
    const Span *all = (const Span *)spans->data;
    const Span *end = all + spans->len;
    GString *text = g_string_new(NULL);
    for (SpanCursor first = {all, all->first}, last; first.span < end;
         first = next_place(last, end)) {
        int64_t step = MAX(next_place(first, end).number - first.number, 1);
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

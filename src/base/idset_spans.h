/* idset_spans.h - the parts of a set of numbers (idset.h). Nothing here visits a span's numbers one
 * by one, so "0-1000000" costs what "0" does. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_ID 1000000U

/* `last` is one of its numbers. */
typedef struct {
    int64_t first, last, step;
} Span;

/* Reads "N", "N-M" or "N-M:STEP", and moves on only if that is what stands there. */
bool span_read(const char **text, Span *span);

static inline int64_t span_size(Span span)
{
    return (span.last - span.first) / span.step + 1;
}

static inline bool span_holds(Span span, int64_t number)
{
    return number >= span.first && number <= span.last && (number - span.first) % span.step == 0;
}

/* False if they have no number in common. */
bool span_intersect(Span a, Span b, Span *both);

/* An array of Spans is in order if each begins after the one before it has ended. */
GArray *spans_create(void);

/* Passes over one that ends before it begins. */
void spans_add(GArray *spans, Span span);

/* The same numbers, in order. Where spans cross, it takes one from `*cuts` for each cut that it
 * makes, and returns NULL if they run out. Changes `spans`. */
GArray *spans_order(GArray *spans, int64_t *cuts);

/* Of spans in order. A set has one text, however it is cut into spans; NULL if it is empty. */
char *spans_format(const GArray *spans);

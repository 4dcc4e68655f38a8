/* idset.h - sets of whole numbers written as text, such as "1-3,7,10-90:2".
 *
 * Text is how they are kept, so a million array tasks take a few bytes. NULL is the empty set. */
#pragma once

#include "base/idset_spans.h"

/* Ranges that cross, as in "1-99:2,1-99:3", must be cut apart. This is enough for any two. */
#define MAX_CUTS (2 * (int64_t)MAX_ID)

/* Reads numbers and ranges in any order. False if the text is malformed, passes MAX_ID, or
 * needs more cuts than are left in `*cuts`, which several calls may share. */
bool idset_normalize(const char *text, int64_t *cuts, char **set);

/* Likewise, but expands them to an array of unsigned, rising and each once; or NULL. */
GArray *idset_parse(const char *text);

/* Makes any array of unsigned such a one, and returns it. */
GArray *idset_sort(GArray *numbers);

/* The text for such an array. The functions below take only text that was made here. */
char *idset_format(const GArray *numbers);

int64_t idset_count(const char *set);
bool idset_contains(const char *set, int64_t number);
int64_t idset_below(const char *set, int64_t number); /* how many */
int64_t idset_first(const char *set);
int64_t idset_last(const char *set);

char *idset_intersect(const char *a, const char *b);
char *idset_subtract(const char *set, const char *unwanted);

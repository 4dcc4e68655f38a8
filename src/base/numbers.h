/* numbers.h - sets of whole numbers written as text, such as "1-3,7,10-90:2".
 *
 * Text is how they are kept, so a million array tasks take a few bytes. NULL is the empty set. */
#pragma once

#include "base/spans.h"

/* Ranges that cross, as in "1-99:2,1-99:3", must be cut apart. This is enough for any two. */
#define MOST_CUTS (2 * (int64_t)HIGHEST_NUMBER)

/* Reads numbers and ranges in any order. False if the text is malformed, passes HIGHEST_NUMBER, or
 * needs more cuts than are left in `*cuts`, which several calls may share. */
bool numbers_tidy(const char *text, int64_t *cuts, char **set);

/* Likewise, but expands them to an array of unsigned, rising and each once; or NULL. */
GArray *numbers_parse(const char *text);

/* Makes any array of unsigned such a one, and returns it. */
GArray *numbers_sort(GArray *numbers);

/* The text for such an array. The functions below take only text that was made here. */
char *numbers_format(const GArray *numbers);

int64_t numbers_count(const char *set);
bool numbers_contain(const char *set, int64_t number);
int64_t numbers_below(const char *set, int64_t number); /* how many */
int64_t numbers_first(const char *set);
int64_t numbers_last(const char *set);

char *numbers_intersect(const char *a, const char *b);
char *numbers_subtract(const char *set, const char *unwanted);

/* idset.h - sets of whole numbers written as text, such as "1-3,7,10-90:2".
 *
 * They are stored as text, so a million array tasks take a few bytes. NULL is the empty set.
 * A parameter that is a set, and not `text`, must have been formatted by this module. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_ID 1000000U

/* Ranges that cross, as in "1-99:2,1-99:3", must be cut apart. This is enough for any two. */
#define MAX_CUTS (2 * (int64_t)MAX_ID)

/* Reads numbers and ranges in any order. Returns false if the text is malformed, has a number over
 * MAX_ID, or needs more cuts than are left in `*cuts`, which several calls may share. */
bool idset_normalize(const char *text, int64_t *cuts, char **set);

/* Expands any such text to a sorted array of unsigned without repeats; NULL if it is malformed. */
GArray *idset_parse(const char *text);

/* Sorts an array of unsigned, removes its repeats, and returns it. */
GArray *idset_sort(GArray *numbers);

/* Formats a sorted array of unsigned that has no repeats. */
char *idset_format(const GArray *numbers);

int64_t idset_count(const char *set);
bool idset_contains(const char *set, int64_t number);
int64_t idset_below(const char *set, int64_t number); /* counts the members below it */
int64_t idset_first(const char *set);
int64_t idset_last(const char *set);

char *idset_intersect(const char *a, const char *b);
char *idset_subtract(const char *set, const char *unwanted);

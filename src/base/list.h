/* list.h - lists of strings that end with NULL. A list may itself be NULL, which means empty. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends a copy of `text`. */
void strv_add(char ***texts, const char *text);

G_GNUC_PRINTF(2, 3) void strv_add_printf(char ***texts, const char *format, ...);

bool strv_contains(char *const *texts, const char *text);
bool strv_equal(char *const *a, char *const *b);

/* Sorts the list, and removes its repeats. */
void strv_sort_unique(char ***texts);

/* Returns the strings as one block of bytes, with a NUL after each string. */
GByteArray *strv_join(char *const *texts);

/* Returns the list that strv_join turned into `bytes`. */
char **strv_split(const char *bytes, size_t length);

/* Splits `items` at its commas, as Slurm does, and appends the items that are not empty. */
void list_add(char ***list, const char *items);

/* Appends the strings of `more` that are not empty. Takes ownership of `more`. */
void list_extend(char ***list, char **more);

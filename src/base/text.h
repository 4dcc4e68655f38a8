/* text.h - users' bytes made safe to show, and help with misspelt names. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Appends `text` with "?" for each invalid byte and each character that could move the cursor,
 * start a line or reorder one. */
void text_append_printable(GString *out, const char *text);
char *text_printable(const char *text);

/* "did you mean 'x'?" if one of `choices` is close to `word`; otherwise a list of them. */
char *text_suggest(const char *word, const GPtrArray *choices);

/* "a, b, c", cut short if there are many. */
char *text_list(const GPtrArray *names);

/* "1 GPU", "2 GPUs". */
char *text_count(int64_t count, const char *noun);

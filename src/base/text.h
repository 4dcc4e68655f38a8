/* text.h - making users' text safe to show, and suggesting a name for a misspelt one. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Appends `text` with "?" for each invalid byte and each character that could move the cursor,
 * start a line or reorder one. */
void text_append_printable(GString *out, const char *text);
char *text_printable(const char *text);

/* Returns "did you mean 'x'?" if one of `choices` is close to `word`, and otherwise lists them. */
char *text_suggest(const char *word, const GPtrArray *choices);

/* Returns "a, b, c". A long list ends with "and N more". */
char *text_list(const GPtrArray *names);

/* Returns a text such as "1 GPU" or "2 GPUs". */
char *text_count(int64_t count, const char *noun);

/* In a function like printf, returns a new string from `format` and the arguments after it. */
#define FORMAT_ARGUMENTS(format)                                                                   \
    ({                                                                                             \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        char *formatted = g_strdup_vprintf(format, arguments);                                     \
        va_end(arguments);                                                                         \
        formatted;                                                                                 \
    })

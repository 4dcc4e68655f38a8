/* scan.h - reading a text piece by piece. Each function moves `*text` past what it has read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Skips `word` and returns true if it comes next, in upper or lower case. */
static inline bool scan_word(const char **text, const char *word)
{
    bool is_there = g_ascii_strncasecmp(*text, word, strlen(word)) == 0;
    *text += is_there ? strlen(word) : 0;
    return is_there;
}

/* Reads a decimal number. Returns false if no digit comes next, or if the number is over `max`. */
static inline bool scan_number(const char **text, uint32_t max, int64_t *number)
{
    const char *start = *text;
    for (*number = 0; g_ascii_isdigit(**text) && *number <= max; ++*text)
        *number = *number * 10 + **text - '0';
    return *text > start && *number <= max;
}

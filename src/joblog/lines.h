/* lines.h - the lines of a file, plain or gzipped, with lookahead. */
#pragma once

#include "joblog/log.h"

#include <zlib.h>

typedef struct {
    int64_t number;  /* of the current line */
    GError *failure; /* why the file could not be read to its end */

    gzFile file;
    Progress *progress;
    GString *partial;
    bool after_return, has_ended;
    GPtrArray *ahead; /* from `next` on; the one before that is the current line */
    guint next;
} Lines;

/* "-" is standard input, and `progress` may be NULL. A file that cannot be opened has no lines. */
Lines lines_open(const char *path, Progress *progress);
void lines_close(Lines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lines, lines_close)

/* Returns the next line without its end, which the caller may change until the next call. NULL
 * after the last, or once reading has failed. */
char *lines_next(Lines *lines);

/* Returns the line that lines_next would give after `skipped` others, or NULL. */
const char *lines_peek(Lines *lines, guint skipped);

/* lines.h - the lines of a file, plain or gzipped, with a look at those to come. */
#pragma once

#include "joblog/log.h"

typedef struct Lines Lines;

/* "-" is standard input. `progress` may be NULL. */
Lines *lines_open(const char *path, Progress *progress, GError **error);
void lines_close(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_close)

/* The next line, without its end, to change at will until the next call. NULL after the last, or
 * once reading has failed. */
char *lines_next(Lines *lines);
int64_t lines_number(const Lines *lines);

/* The line that lines_next would give after `skipped` others; or NULL. */
const char *lines_peek(Lines *lines, guint skipped);

/* Fails if the file could not be read to its end. */
bool lines_check(const Lines *lines, GError **error);

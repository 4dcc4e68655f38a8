/* log.h - one line on standard error, under the program's name. */
#pragma once

#include <glib.h>

/* Whatever the arguments hold, it stays one line of printable text. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

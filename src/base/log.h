/* log.h - one line on standard error, under the program's name. */
#pragma once

#include <glib.h>

/* Replaces unprintable characters, so the output is one line whatever the arguments hold. */
void log_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

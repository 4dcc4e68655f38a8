/* decimal.h - numbers that people read differently: 1.000 is one in some countries, and a thousand
 * in others. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails, and suggests both spellings, if `number` begins like 1.000 or 12,500. `number` points into
 * `text`, which is the whole value with its units. */
bool decimal_check_unambiguous(const char *text, const char *number, GError **error);

/* Formats ten significant digits, in a spelling that decimal_check_unambiguous accepts. */
char *decimal_format(double number);

/* show_reservations.h - "scontrol show reservation" and "sinfo -T". Each returns the exit status.
 */
#pragma once

#include <stdbool.h>

/* `name` may be NULL, for all. */
int show_reservations(const char *name, bool on_one_line);
int list_reservations(bool with_heading);

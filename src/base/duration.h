/* duration.h - lengths of time, as the policy file and as Slurm spell them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef int64_t Duration; /* microseconds */
typedef int64_t Instant;  /* microseconds since 1970; 0 is "not yet" */

#define SECOND INT64_C(1000000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* "No limit" is a long time rather than an infinite one, so that a job started later still
 * ends later, and backfill needs no special case to keep it from passing a planned job. */
#define UNLIMITED (3650 * DAY)
#define NEVER INT64_MAX

/* Reads "90s", "1d12h", "1.5h", "7 days" or "unlimited". It refuses a number without a unit, and
 * the ambiguous "2.000h" and "1M". */
bool duration_parse(const char *text, Duration *duration, GError **error);

/* Reads a duration from a job log, where a point always marks decimals and M means minutes. */
bool duration_parse_logged(const char *text, Duration *duration);

/* Reads Slurm's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S, rounded up to a minute.
 * Zero, "-1", "unlimited" and "infinite" give UNLIMITED. */
bool duration_parse_slurm(const char *text, Duration *duration, GError **error);

/* Formats the two largest units, such as "1d12h" or "45s". */
char *duration_format(Duration duration);

/* Formats "[D-]HH:MM:SS", as sacct and scontrol do. */
char *duration_format_clock(Duration duration);

/* Formats "[[D-]H:]M:SS", as squeue and sinfo do. */
char *duration_format_short_clock(Duration duration);

/* size.h - amounts of memory and storage, in bytes. Every unit is binary. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)

/* Reads "16G", "16 GB", "16GiB" or "1.5T", rounded up to a MiB. It refuses a number without a unit,
 * and the ambiguous "1.500G". */
bool size_parse(const char *text, int64_t *bytes, GError **error);

/* Reads Slurm's spelling: a whole number with K, M, G or T, or bare MiB. Rounds up to a MiB. */
bool size_parse_slurm(const char *text, int64_t *bytes, GError **error);

/* Formats in the largest exact unit, such as "10G" or "1500M". Both parsers accept the result. */
char *size_format(int64_t bytes);

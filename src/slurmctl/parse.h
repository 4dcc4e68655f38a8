/* parse.h - values as Slurm's commands print them: times in seconds, and dates in UTC. */
#pragma once

#include "base/duration.h"

/* Loops over the items of a text such as "a,b". The outer loop only holds the split text. */
#define FOR_EACH_ITEM(item, text)                                                                  \
    for (g_auto(GStrv) item##_list = g_strsplit(text, ",", -1); item##_list;                       \
         g_strfreev(g_steal_pointer(&item##_list)))                                                \
        for (char **item##_at = item##_list, *(item); ((item) = *item##_at); item##_at++)

/* Returns the cell, or NULL for each of Slurm's ways of saying that there is none. */
const char *slurm_text(const char *cell);

/* Returns the whole number that a cell begins with, or 0. It is never negative, and small enough
 * for a few sums and products. */
int64_t slurm_count(const char *cell);

/* Returns the decimal number that a cell begins with, or 0. It is never negative or huge. `end` may
 * be NULL. */
double slurm_number(const char *cell, char **end);

/* Returns the time, or 0 for "Unknown" and similar words. */
Instant slurm_instant(const char *cell);
char *slurm_format_instant(Instant instant);

/* Returns the length of time, or UNLIMITED for anything else. */
Duration slurm_duration(const char *cell);

/* Reads an entry of "cpu=4,mem=16G,gres/gpu=1": bytes for "mem", otherwise a count; 0 if it is
 * missing. */
int64_t slurm_tres(const char *list, const char *name);

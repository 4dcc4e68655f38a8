/* parse.h - values as Slurm's commands print them: times in seconds, and dates in UTC. */
#pragma once

#include "base/duration.h"

/* NULL for each of Slurm's ways of saying that there is none. */
const char *slurm_text(const char *cell);

/* The whole number that a cell begins with, or 0. It is never negative, and small enough for a few
 * sums and products. */
int64_t slurm_count(const char *cell);

/* The decimal number that a cell begins with, or 0. It is never negative or huge. `end` may be
 * NULL. */
double slurm_number(const char *cell, char **end);

/* 0 for "Unknown" and similar words. */
Instant slurm_instant(const char *cell);
char *slurm_format_instant(Instant instant);

/* UNLIMITED for anything but a length of time. */
Duration slurm_duration(const char *cell);

/* Reads an entry of "cpu=4,mem=16G,gres/gpu=1": bytes for "mem", otherwise a count; 0 if it is
 * missing. */
int64_t slurm_tres(const char *list, const char *name);

/* parse.h - values as Slurm's commands print them: times in seconds, and dates in UTC. */
#pragma once

#include "base/duration.h"

/* NULL for each of Slurm's ways of saying that there is none. */
const char *slurm_text(const char *cell);

/* The number that a cell begins with, or 0. Neither gives a negative one, nor one so large that a
 * few sums and products of them overflow. `end` may be NULL. */
int64_t slurm_count(const char *cell);
double slurm_number(const char *cell, char **end);

/* 0 for "Unknown" and its like. */
Instant slurm_instant(const char *cell);
char *slurm_format_instant(Instant instant);

/* UNLIMITED for anything but a length of time. */
Duration slurm_duration(const char *cell);

/* Of "cpu=4,mem=16G,gres/gpu=1": bytes for "mem", else a count; 0 if it is missing. */
int64_t slurm_tres(const char *list, const char *name);

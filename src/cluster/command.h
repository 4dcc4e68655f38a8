/* command.h - running Slurm's commands, and reading what they print.
 *
 * Each call blocks. Times are printed as seconds, and read in UTC. */
#pragma once

#include "base/duration.h"

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Longer than Slurm's own timeouts, so that its message comes first. */
#define SLURM_PATIENCE (120 * SECOND)

/* Returns its output, as valid UTF-8. */
char *slurm_run(const char *const *argv, Duration patience, GError **error);
bool slurm_do(const char *const *argv, GError **error);

typedef struct {
    char **cells;
    guint width, height;
} Printout;

/* Runs squeue, sinfo, sacct, sacctmgr, sshare or sprio, with the options that print these columns.
 * Whatever a user puts in a job's name, it stays in its cell. */
bool slurm_print(const char *const *argv, const char *const *columns, Printout *table,
                 GError **error);

static inline char **printout_row(const Printout *table, guint index)
{
    return table->cells + (size_t)index * table->width;
}

void printout_clear(Printout *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Printout, printout_clear)

/* NULL for each of Slurm's ways of saying that there is none. */
const char *slurm_text(const char *cell);

/* The number that a cell begins with, or 0. Neither gives a negative one, nor one so large that a
 * few sums and products of them overflow. `end` may be NULL. */
int64_t slurm_count(const char *cell);
double slurm_figure(const char *cell, char **end);

/* 0 for "Unknown" and its like. */
Instant slurm_instant(const char *cell);
char *slurm_format_instant(Instant instant);

/* UNLIMITED for anything but a length of time. */
Duration slurm_duration(const char *cell);

/* Of "cpu=4,mem=16G,gres/gpu=1": bytes for "mem", else a count; 0 if it is missing. */
int64_t slurm_tres(const char *list, const char *name);

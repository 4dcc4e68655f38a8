/* command.h - running Slurm's commands, and cutting what they print into cells. Each call blocks.
 */
#pragma once

#include "cluster/cells.h"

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

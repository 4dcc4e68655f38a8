/* command.h - running Slurm's commands, and splitting their output into cells. Each call blocks. */
#pragma once

#include "slurmctl/parse.h"

#define ARGV(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Longer than Slurm's own timeouts, so that its message comes first. */
#define SLURM_TIMEOUT (120 * SECOND)

/* The exit statuses of timeout(1), under which each command runs. */
enum { STATUS_TIMED_OUT = 124, STATUS_NOT_FOUND = 127 };

/* Appends an item to an array of strings, which may be NULL. */
G_GNUC_PRINTF(2, 3) void strv_add_printf(char ***strv, const char *format, ...);

/* Runs a command, and returns its output as valid UTF-8. */
char *slurm_run(const char *const *argv, Duration timeout, GError **error);
bool slurm_do(const char *const *argv, GError **error);

typedef struct {
    char **cells;
    guint width, height;
} SlurmTable;

/* Runs squeue, sinfo, sacct, sacctmgr, sshare or sprio, with the options that print these columns.
 * Whatever a user puts in a job's name, it stays in its cell. */
bool slurm_print(const char *const *argv, const char *const *columns, SlurmTable *table,
                 GError **error);

static inline char **slurm_table_row(const SlurmTable *table, guint index)
{
    return table->cells + (size_t)index * table->width;
}

void slurm_table_clear(SlurmTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlurmTable, slurm_table_clear)

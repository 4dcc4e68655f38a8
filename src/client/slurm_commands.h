/* slurm_commands.h - Slurm's commands, and what they have in common. Each returns its exit status.
 */
#pragma once

#include "base/list.h"
#include "client/client.h"

#include <getopt.h>

typedef int SlurmCommand(int argc, char **argv);
SlurmCommand sacct, sacctmgr, salloc, sbatch, scancel, scontrol, seff, sinfo, sprio, squeue, srun,
    sshare, sstat;

/* Long options without a letter are numbered from OPTION_OWN. */
enum { OPTION_HELP = 256, OPTION_IGNORED, OPTION_OWN };

#define COMMON_OPTIONS                                                                             \
    {"help", no_argument, NULL, OPTION_HELP}, {"usage", no_argument, NULL, OPTION_HELP},           \
    {                                                                                              \
        "version", no_argument, NULL, 'V'                                                          \
    }

/* getopt_long, with the short options taken from `options`. It exits after --help, --version or
 * a mistake. */
int next_option(int argc, char **argv, const struct option *options, const char *usage);

/* "abc:d::", after `prefix`. */
char *short_options(const char *prefix, const struct option *options);

void print_version(void);

/* Prints "NAME: error: ..." and returns 1. */
int command_error(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Likewise. Clients recognise an outage by how the first line begins; `call` is Slurm's name for
 * the request. */
int command_failed(const char *call, const GError *error);

void list_add_self(char ***list);

/* Adds the caller to the filter's users, without the jobs of an earlier user of that name. */
void filter_add_self(JobFilter *filter);

/* Does the same unless the caller is an admin, who may change every job. Asks the daemon. */
bool filter_keep_changeable(JobFilter *filter, GError **error);

/* Adds to the list that most commands mean by -j, -u, -A, -p, -q or -w, or to the names. Any other
 * option, or one without a value, is passed over. */
enum { FILTER_NAME = -2 };
void filter_add(JobFilter *filter, int option, const char *items);

bool list_allows(char **list, const char *item);

/* Slurm takes any beginning of a word, in any case, from `shortest` letters on. */
bool word_means(const char *typed, const char *word, size_t shortest);

/* The first item that is not a job id, or NULL. */
const char *list_find_bad_id(char **ids);

/* Adds the STATE_BITs of "PD,running" or "all". Reports a state that Slurm does not have. */
bool states_add(unsigned *states, const char *items);

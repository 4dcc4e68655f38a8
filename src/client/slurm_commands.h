/* slurm_commands.h - what Slurm's commands have in common: reading options, asking the daemon and
 * reporting errors. */
#pragma once

#include "base/list.h"
#include "client/client.h"

#include <getopt.h>

/* The main function of a command, which returns its exit status. */
typedef int SlurmCommand(int argc, char **argv);
SlurmCommand sacct, sacctmgr, salloc, sbatch, scancel, scontrol, seff, sinfo, sprio, squeue, srun,
    sshare, sstat;

/* Whether an option takes a value. */
enum { FLAG = no_argument, VALUE = required_argument, MAYBE = optional_argument };

/* For getopt, the options that have no letter are numbered from here. */
enum { FIRST_LONG_OPTION = 256 };

/* Stores an option's value in `target`, and exits if it is not valid. */
typedef void OptionReader(void *target, const char *value);

/* An option that has nowhere to store its value is accepted and ignored. */
typedef struct {
    const char *name; /* NULL ends the table */
    char letter;      /* or 0 */
    int argument;     /* FLAG, VALUE or MAYBE */
    OptionReader *read;
    void *target;
    bool *flag;        /* is set to true */
    const char **text; /* is set to the value, or to the name of a FLAG */
    char ***list;      /* gets the items of the value */
} SlurmOption;

/* Reads the options, and returns the words that remain. Exits after --help, --version or a
 * mistake. */
char **command_read_options(int argc, char **argv, const char *usage, const SlurmOption *options);

OptionReader option_add_users;  /* to a list; a uid becomes a name */
OptionReader option_add_nodes;  /* to a list, from "gpu[1-2]" */
OptionReader option_add_states; /* to STATE_BITs, from "PD,running" or "all" */
OptionReader option_add_self;   /* to a JobFilter */

/* Returns getopt's letters, such as "abc:d::", after `prefix`. */
char *short_options(const char *prefix, const struct option *options);

void print_version(void);

/* Prints "NAME: error: ..." and returns 1. */
int command_error(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Flushes standard output, and returns `status`. Prints an error and returns 1 if that fails. */
int command_finish(int status);

/* Prints the error of a request and returns 1. `call` is Slurm's name for the request: other
 * programs recognise an outage by it. */
int command_failed(const char *call, const GError *error);

/* Returns a report of the daemon, or exits through command_failed. */
json_t *report_or_exit(const char *name, const char *call);

/* Returns the filter's jobs, or exits through command_failed. */
JobList *list_or_exit(const JobFilter *filter);

/* Adds the caller to the filter's users, without the jobs of an earlier user of that name. */
void filter_add_self(JobFilter *filter);

/* Calls filter_add_self unless the daemon says that the caller is an admin. */
bool filter_keep_changeable(JobFilter *filter, GError **error);

/* Adds `words`, which may be NULL, to the filter's ids. Returns the first of all its ids that is
 * malformed, or NULL. */
const char *filter_add_ids(JobFilter *filter, char **words);

/* Whether `list` is NULL or contains `item`. */
bool list_allows(char **list, const char *item);

/* Whether `typed` abbreviates `word`, in any case, with at least `shortest` letters. */
bool word_means(const char *typed, const char *word, size_t shortest);

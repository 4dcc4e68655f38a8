/* job_options.h - the options that describe a job, gathered as text from their sources. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    OPT_ACCOUNT,
    OPT_CHDIR,
    OPT_COMMENT,
    OPT_CPUS_PER_GPU,
    OPT_CPUS_PER_TASK,
    OPT_ERROR,
    OPT_EXCLUSIVE,
    OPT_EXPORT,
    OPT_GPUS,
    OPT_GPUS_PER_NODE,
    OPT_GPUS_PER_TASK,
    OPT_GRES,
    OPT_HELP,
    OPT_HOLD,
    OPT_INPUT,
    OPT_JOB_NAME,
    OPT_MAIL_TYPE,
    OPT_MEM,
    OPT_MEM_PER_CPU,
    OPT_MEM_PER_GPU,
    OPT_MIN_CPUS,
    OPT_NICE,
    OPT_NODE_LIST,
    OPT_NODES,
    OPT_OPEN_MODE,
    OPT_OUTPUT,
    OPT_PARSABLE,
    OPT_PARTITION,
    OPT_QOS,
    OPT_QUIET,
    OPT_TASKS,
    OPT_TASKS_PER_GPU,
    OPT_TASKS_PER_NODE,
    OPT_TIME,
    OPT_TIME_MIN,
    OPT_VERSION,
    OPT_WAIT,
    OPT_WRAP,
    OPT_COUNT,
} JobOption;

/* A later source overrides an earlier one. */
typedef enum { FROM_NOWHERE, FROM_SCRIPT, FROM_ENVIRONMENT, FROM_COMMAND_LINE } Source;

typedef struct {
    const char *value[OPT_COUNT]; /* borrowed; "" for a flag, NULL if it was not given */
    Source source[OPT_COUNT];
} JobOptions;

/* Reads options from `argv[1]` on, and returns the index of the first word that is none. On
 * failure, -1: with ERROR_USAGE if the option does not exist, which getopt has reported. */
int job_options_read(JobOptions *options, Source source, int argc, char **argv, GError **error);

/* SBATCH_TIMELIMIT and the like. */
void job_options_read_environment(JobOptions *options);

/* "cpus-per-task". */
const char *job_option_name(JobOption option);

/* job_options.h - the options that describe a job, gathered as text from their sources. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    OPT_ACCOUNT,
    OPT_ARRAY,
    OPT_BEGIN,
    OPT_CHDIR,
    OPT_COMMENT,
    OPT_CPUS_PER_GPU,
    OPT_CPUS_PER_TASK,
    OPT_DEADLINE,
    OPT_DEPENDENCY,
    OPT_ERROR,
    OPT_EXACT,
    OPT_EXCLUDE,
    OPT_EXCLUSIVE,
    OPT_EXPORT,
    OPT_EXPORT_FILE,
    OPT_GET_USER_ENV,
    OPT_GPU_BIND,
    OPT_GPUS,
    OPT_GPUS_PER_NODE,
    OPT_GPUS_PER_TASK,
    OPT_GRES,
    OPT_HELP,
    OPT_HOLD,
    OPT_IMMEDIATE,
    OPT_INPUT,
    OPT_JOB_ID,
    OPT_JOB_NAME,
    OPT_JSON,
    OPT_KILL_IF_NEVER,
    OPT_KILL_ON_BAD_EXIT,
    OPT_LABEL,
    OPT_MAIL_TYPE,
    OPT_MAIL_USER,
    OPT_MEM,
    OPT_MEM_PER_CPU,
    OPT_MEM_PER_GPU,
    OPT_MIN_CPUS,
    OPT_MPI,
    OPT_NICE,
    OPT_NO_SHELL,
    OPT_NODE_LIST,
    OPT_NODES,
    OPT_OPEN_MODE,
    OPT_OUTPUT,
    OPT_OVERCOMMIT,
    OPT_OVERLAP,
    OPT_OVERSUBSCRIBE,
    OPT_PARSABLE,
    OPT_PARTITION,
    OPT_PROPAGATE,
    OPT_PTY,
    OPT_QOS,
    OPT_QUIET,
    OPT_REQUEUE, /* "0" for --no-requeue */
    OPT_RESERVATION,
    OPT_SIGNAL,
    OPT_STRAGGLER_WAIT,
    OPT_TASKS,
    OPT_TASKS_PER_GPU,
    OPT_TASKS_PER_NODE,
    OPT_TEST_ONLY,
    OPT_TIME,
    OPT_TIME_MIN,
    OPT_UNBUFFERED,
    OPT_VERSION,
    OPT_WAIT,
    OPT_WRAP,
    OPT_COUNT,
} JobOption;

/* A later source overrides an earlier one. */
typedef enum { FROM_NOWHERE, FROM_SCRIPT, FROM_ENVIRONMENT, FROM_COMMAND_LINE } Source;

/* The command that the options were given to. `fatia cost` also takes those of sbatch. */
typedef enum { SBATCH = 1, SRUN = 2, SALLOC = 4, COST = 8 } Submitter;

enum { MAX_JOB_OPTIONS = 192 };

typedef struct {
    Submitter submitter;
    const char *value[OPT_COUNT]; /* borrowed; "" for a flag, NULL if it was not given */
    Source source[OPT_COUNT];
    bool is_ignored[MAX_JOB_OPTIONS]; /* by row of the table: it was given, and changes nothing */
    bool is_waived[MAX_JOB_OPTIONS];  /* by row: an empty value has cancelled a refused option */

    bool is_for_slurm;    /* a real Slurm will check the options that Fatia does not support */
    bool needs_slurm;     /* such an option was given, and may change where the job runs */
    const char *licenses; /* the value of --licenses; or NULL */
} JobOptions;

/* Reads options from `argv[1]` on, and returns the index of the first other word, or -1.
 * ERROR_USAGE means that an option does not exist, which getopt has already printed. */
int job_options_read(JobOptions *options, Source source, int argc, char **argv, GError **error);

/* Reads variables such as SBATCH_TIMELIMIT, SALLOC_TIMELIMIT or, for srun, SLURM_TIMELIMIT. */
void job_options_read_environment(JobOptions *options);

/* Returns the long name, such as "cpus-per-task". */
const char *job_option_name(JobOption option);

/* Returns a list such as "--hint, --tmp", or NULL if no option was ignored. */
char *job_options_list_ignored(const JobOptions *options);

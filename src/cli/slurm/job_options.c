#include "cli/slurm/job_options.h"

#include "base/error.h"
#include "cli/slurm/commands.h"

enum { HARMLESS = OPT_COUNT, REFUSED };
enum { FLAG = no_argument, VALUE = required_argument, MAYBE = optional_argument };

#define NOT_YET "this version of Fatia does not have it"
#define NO_SUCH_THING "Fatia has no such thing"

/* All of Slurm's options are here, so that an abbreviation means the same, or is as ambiguous.
 * HARMLESS ones change nothing on one machine, or nothing that a job could rely on. */
// clang-format off
static const struct {
    const char *name;
    char letter;
    int argument;
    int option;
    const char *detail; /* its variable after "SBATCH_", or why it is refused */
} table[] = {
    {"account", 'A', VALUE, OPT_ACCOUNT, "ACCOUNT"},
    {"acctg-freq", 0, VALUE, HARMLESS},
    {"array", 'a', VALUE, REFUSED, NOT_YET},
    {"batch", 0, VALUE, REFUSED, NO_SUCH_THING},
    {"bb", 0, VALUE, REFUSED, NO_SUCH_THING},
    {"bbf", 0, VALUE, REFUSED, NO_SUCH_THING},
    {"begin", 'b', VALUE, REFUSED, NOT_YET},
    {"chdir", 'D', VALUE, OPT_CHDIR},
    {"cluster-constraint", 0, VALUE, HARMLESS},
    {"clusters", 'M', VALUE, HARMLESS},
    {"comment", 0, VALUE, OPT_COMMENT},
    {"constraint", 'C', VALUE, REFUSED, "the node has no features (for a type of GPU, use --gres=gpu:TYPE:1)"},
    {"container", 0, VALUE, REFUSED, NO_SUCH_THING},
    {"contiguous", 0, FLAG, HARMLESS},
    {"core-spec", 'S', VALUE, HARMLESS},
    {"cores-per-socket", 0, VALUE, HARMLESS},
    {"cpu-freq", 0, VALUE, HARMLESS},
    {"cpus-per-gpu", 0, VALUE, OPT_CPUS_PER_GPU, "CPUS_PER_GPU"},
    {"cpus-per-task", 'c', VALUE, OPT_CPUS_PER_TASK},
    {"deadline", 0, VALUE, REFUSED, NOT_YET},
    {"delay-boot", 0, VALUE, HARMLESS},
    {"dependency", 'd', VALUE, REFUSED, NOT_YET},
    {"distribution", 'm', VALUE, HARMLESS},
    {"error", 'e', VALUE, OPT_ERROR, "ERROR"},
    {"exclude", 'x', VALUE, REFUSED, "there is only one node"},
    {"exclusive", 0, MAYBE, OPT_EXCLUSIVE, "EXCLUSIVE"},
    {"export", 0, VALUE, OPT_EXPORT, "EXPORT"},
    {"export-file", 0, VALUE, REFUSED, NOT_YET},
    {"extra-node-info", 'B', VALUE, HARMLESS},
    {"get-user-env", 0, MAYBE, HARMLESS},
    {"gid", 0, VALUE, REFUSED, "a job runs with its submitter's group"},
    {"gpu-bind", 0, VALUE, HARMLESS},
    {"gpu-freq", 0, VALUE, HARMLESS},
    {"gpus", 'G', VALUE, OPT_GPUS, "GPUS"},
    {"gpus-per-node", 0, VALUE, OPT_GPUS_PER_NODE, "GPUS_PER_NODE"},
    {"gpus-per-socket", 0, VALUE, REFUSED, "GPUs are not counted by socket (use --gpus)"},
    {"gpus-per-task", 0, VALUE, OPT_GPUS_PER_TASK, "GPUS_PER_TASK"},
    {"gres", 0, VALUE, OPT_GRES, "GRES"},
    {"gres-flags", 0, VALUE, HARMLESS},
    {"help", 'h', FLAG, OPT_HELP},
    {"hint", 0, VALUE, HARMLESS},
    {"hold", 'H', FLAG, OPT_HOLD},
    {"ignore-pbs", 0, FLAG, HARMLESS},
    {"input", 'i', VALUE, OPT_INPUT, "INPUT"},
    {"job-name", 'J', VALUE, OPT_JOB_NAME, "JOB_NAME"},
    {"kill-on-invalid-dep", 0, VALUE, HARMLESS},
    {"licenses", 'L', VALUE, REFUSED, NO_SUCH_THING},
    {"mail-type", 0, VALUE, OPT_MAIL_TYPE},
    {"mail-user", 0, VALUE, HARMLESS},
    {"mcs-label", 0, VALUE, HARMLESS},
    {"mem", 0, VALUE, OPT_MEM, "MEM_PER_NODE"},
    {"mem-bind", 0, VALUE, HARMLESS},
    {"mem-per-cpu", 0, VALUE, OPT_MEM_PER_CPU, "MEM_PER_CPU"},
    {"mem-per-gpu", 0, VALUE, OPT_MEM_PER_GPU, "MEM_PER_GPU"},
    {"mincpus", 0, VALUE, OPT_MIN_CPUS},
    {"network", 0, VALUE, HARMLESS},
    {"nice", 0, MAYBE, OPT_NICE},
    {"no-kill", 'k', MAYBE, HARMLESS},
    {"no-requeue", 0, FLAG, HARMLESS},
    {"nodefile", 'F', VALUE, REFUSED, "there is only one node"},
    {"nodelist", 'w', VALUE, OPT_NODE_LIST},
    {"nodes", 'N', VALUE, OPT_NODES},
    {"ntasks", 'n', VALUE, OPT_TASKS},
    {"ntasks-per-core", 0, VALUE, HARMLESS},
    {"ntasks-per-gpu", 0, VALUE, OPT_TASKS_PER_GPU},
    {"ntasks-per-node", 0, VALUE, OPT_TASKS_PER_NODE},
    {"ntasks-per-socket", 0, VALUE, HARMLESS},
    {"open-mode", 0, VALUE, OPT_OPEN_MODE, "OPEN_MODE"},
    {"output", 'o', VALUE, OPT_OUTPUT, "OUTPUT"},
    {"overcommit", 'O', FLAG, HARMLESS},
    {"oversubscribe", 's', FLAG, HARMLESS},
    {"parsable", 0, FLAG, OPT_PARSABLE},
    {"partition", 'p', VALUE, OPT_PARTITION, "PARTITION"},
    {"power", 0, VALUE, HARMLESS},
    {"prefer", 0, VALUE, HARMLESS},
    {"priority", 0, VALUE, HARMLESS},
    {"profile", 0, VALUE, HARMLESS},
    {"propagate", 0, MAYBE, HARMLESS},
    {"qos", 'q', VALUE, OPT_QOS, "QOS"},
    {"quiet", 'Q', FLAG, OPT_QUIET},
    {"reboot", 0, FLAG, REFUSED, NO_SUCH_THING},
    {"requeue", 0, FLAG, HARMLESS},
    {"reservation", 0, VALUE, REFUSED, NOT_YET},
    {"signal", 0, VALUE, REFUSED, NOT_YET},
    {"sockets-per-node", 0, VALUE, HARMLESS},
    {"spread-job", 0, FLAG, HARMLESS},
    {"switches", 0, VALUE, HARMLESS},
    {"tasks-per-node", 0, VALUE, OPT_TASKS_PER_NODE},
    {"test-only", 0, FLAG, REFUSED, NOT_YET},
    {"thread-spec", 0, VALUE, HARMLESS},
    {"threads-per-core", 0, VALUE, HARMLESS},
    {"time", 't', VALUE, OPT_TIME, "TIMELIMIT"},
    {"time-min", 0, VALUE, OPT_TIME_MIN},
    {"tmp", 0, VALUE, HARMLESS},
    {"uid", 0, VALUE, REFUSED, "a job runs as its submitter"},
    {"usage", 0, FLAG, OPT_HELP},
    {"use-min-nodes", 0, FLAG, HARMLESS},
    {"verbose", 'v', FLAG, HARMLESS},
    {"version", 'V', FLAG, OPT_VERSION},
    {"wait", 'W', FLAG, OPT_WAIT, "WAIT"},
    {"wait-all-nodes", 0, VALUE, HARMLESS},
    {"wckey", 0, VALUE, HARMLESS},
    {"wrap", 0, VALUE, OPT_WRAP},
};
// clang-format on

enum { ROW_COUNT = G_N_ELEMENTS(table) };

/* What getopt returns for a row. */
static int code_of(int row)
{
    return table[row].letter ? table[row].letter : OPTION_OWN + row;
}

static void set(JobOptions *options, JobOption option, Source source, const char *value)
{
    if (source < options->source[option])
        return;
    options->value[option] = value ? value : "";
    options->source[option] = source;
}

int job_options_read(JobOptions *options, Source source, int argc, char **argv, GError **error)
{
    struct option longs[ROW_COUNT + 1] = {0};
    for (int row = 0; row < ROW_COUNT; row++)
        longs[row] = (struct option){table[row].name, table[row].argument, NULL, code_of(row)};
    g_autofree char *letters = short_options("+", longs);

    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        int row = 0;
        while (row < ROW_COUNT && code_of(row) != code)
            row++;
        if (row == ROW_COUNT) {
            fail(error, ERROR_USAGE, "Try \"sbatch --help\" for more information");
            return -1;
        }
        if (table[row].option == REFUSED) {
            fail(error, ERROR_FAILED, "--%s cannot be used: %s; remove it", table[row].name,
                 table[row].detail);
            return -1;
        }
        if (table[row].option != HARMLESS)
            set(options, table[row].option, source, optarg);
    }
    return optind;
}

void job_options_read_environment(JobOptions *options)
{
    for (int row = 0; row < ROW_COUNT; row++) {
        if (table[row].option >= OPT_COUNT || !table[row].detail)
            continue;
        g_autofree char *name = g_strconcat("SBATCH_", table[row].detail, NULL);
        const char *value = g_getenv(name);
        if (value && *value)
            set(options, table[row].option, FROM_ENVIRONMENT, value);
    }
}

const char *job_option_name(JobOption option)
{
    int row = 0;
    while (table[row].option != (int)option)
        row++;
    return table[row].name;
}

#include "client/job_options.h"

#include "base/error.h"
#include "client/slurm_commands.h"

enum { HARMLESS = OPT_COUNT, REFUSED };

#define ALL (SBATCH | SRUN | SALLOC)
#define IN_THE_COMMAND "srun runs only its command (wrap that in a script)"
#define UNSUPPORTED "Fatia does not support it"

/* All of Slurm's options are here, so that an abbreviation means what it does in Slurm, or is just
 * as ambiguous. HARMLESS ones change nothing on one machine, or nothing that a job relies on. */
// clang-format off
static const struct {
    const char *name;
    char letter;
    int argument;
    unsigned submitters;
    int option;
    const char *detail; /* its environment variable without the prefix, or why it is refused */
} table[] = {
    {"accel-bind", 0, VALUE, SRUN, HARMLESS},
    {"account", 'A', VALUE, ALL, OPT_ACCOUNT, "ACCOUNT"},
    {"acctg-freq", 0, VALUE, ALL, HARMLESS},
    {"array", 'a', VALUE, SBATCH, OPT_ARRAY, "ARRAY_INX"},
    {"batch", 0, VALUE, SBATCH, REFUSED, UNSUPPORTED},
    {"bb", 0, VALUE, ALL, REFUSED, UNSUPPORTED},
    {"bbf", 0, VALUE, ALL, REFUSED, UNSUPPORTED},
    {"bcast", 0, MAYBE, SRUN, HARMLESS},
    {"begin", 'b', VALUE, ALL, OPT_BEGIN},
    {"bell", 0, FLAG, SALLOC, HARMLESS},
    {"chdir", 'D', VALUE, ALL, OPT_CHDIR},
    {"cluster-constraint", 0, VALUE, ALL, HARMLESS},
    {"clusters", 'M', VALUE, ALL, HARMLESS},
    {"comment", 0, VALUE, ALL, OPT_COMMENT},
    {"compress", 0, MAYBE, SRUN, HARMLESS},
    {"constraint", 'C', VALUE, ALL, REFUSED, "the node has no features (for a type of GPU, use --gres=gpu:TYPE:1)"},
    {"container", 0, VALUE, ALL, REFUSED, UNSUPPORTED},
    {"contiguous", 0, FLAG, ALL, HARMLESS},
    {"core-spec", 'S', VALUE, ALL, HARMLESS},
    {"cores-per-socket", 0, VALUE, ALL, HARMLESS},
    {"cpu-bind", 0, VALUE, SRUN, HARMLESS},
    {"cpu-freq", 0, VALUE, ALL, HARMLESS},
    {"cpu_bind", 0, VALUE, SRUN, HARMLESS},
    {"cpus-per-gpu", 0, VALUE, ALL, OPT_CPUS_PER_GPU, "CPUS_PER_GPU"},
    {"cpus-per-task", 'c', VALUE, ALL, OPT_CPUS_PER_TASK},
    {"deadline", 0, VALUE, ALL, OPT_DEADLINE},
    {"delay-boot", 0, VALUE, ALL, HARMLESS},
    {"dependency", 'd', VALUE, ALL, OPT_DEPENDENCY},
    {"disable-status", 'X', FLAG, SRUN, HARMLESS},
    {"distribution", 'm', VALUE, ALL, HARMLESS},
    {"epilog", 0, VALUE, SRUN, REFUSED, IN_THE_COMMAND},
    {"error", 'e', VALUE, SBATCH | SRUN, OPT_ERROR, "ERROR"},
    {"exact", 0, FLAG, SRUN, OPT_EXACT},
    {"exclude", 'x', VALUE, ALL, OPT_EXCLUDE},
    {"exclusive", 0, MAYBE, ALL, OPT_EXCLUSIVE, "EXCLUSIVE"},
    {"export", 0, VALUE, SBATCH | SRUN, OPT_EXPORT, "EXPORT"},
    {"export-file", 0, VALUE, SBATCH, OPT_EXPORT_FILE},
    {"extra-node-info", 'B', VALUE, ALL, HARMLESS},
    {"get-user-env", 0, MAYBE, SBATCH, OPT_GET_USER_ENV, "GET_USER_ENV"},
    {"gid", 0, VALUE, ALL, REFUSED, "a job runs with its submitter's group"},
    {"gpu-bind", 0, VALUE, ALL, OPT_GPU_BIND, "GPU_BIND"},
    {"gpu-freq", 0, VALUE, ALL, HARMLESS},
    {"gpus", 'G', VALUE, ALL, OPT_GPUS, "GPUS"},
    {"gpus-per-node", 0, VALUE, ALL, OPT_GPUS_PER_NODE, "GPUS_PER_NODE"},
    {"gpus-per-socket", 0, VALUE, ALL, REFUSED, "GPUs are not counted by socket (use --gpus)"},
    {"gpus-per-task", 0, VALUE, ALL, OPT_GPUS_PER_TASK, "GPUS_PER_TASK"},
    {"gres", 0, VALUE, ALL, OPT_GRES, "GRES"},
    {"gres-flags", 0, VALUE, ALL, HARMLESS},
    {"help", 'h', FLAG, ALL, OPT_HELP},
    {"het-group", 0, VALUE, SRUN, REFUSED, UNSUPPORTED},
    {"hint", 0, VALUE, ALL, HARMLESS},
    {"hold", 'H', FLAG, ALL, OPT_HOLD},
    {"ignore-pbs", 0, FLAG, SBATCH, HARMLESS},
    {"immediate", 'I', MAYBE, SRUN | SALLOC, OPT_IMMEDIATE, "IMMEDIATE"},
    {"input", 'i', VALUE, SBATCH | SRUN, OPT_INPUT, "INPUT"},
    {"interactive", 0, FLAG, SRUN, OPT_OVERLAP},
    {"job-name", 'J', VALUE, ALL, OPT_JOB_NAME, "JOB_NAME"},
    {"jobid", 0, VALUE, SRUN, OPT_JOB_ID},
    {"json", 0, FLAG, COST, OPT_JSON},
    {"kill-command", 'K', MAYBE, SALLOC, HARMLESS},
    {"kill-on-bad-exit", 'K', MAYBE, SRUN, OPT_KILL_ON_BAD_EXIT, "KILL_BAD_EXIT"},
    {"kill-on-invalid-dep", 0, VALUE, SBATCH, OPT_KILL_IF_NEVER},
    {"label", 'l', FLAG, SRUN, OPT_LABEL, "LABELIO"},
    {"licenses", 'L', VALUE, ALL, REFUSED, UNSUPPORTED},
    {"mail-type", 0, VALUE, ALL, OPT_MAIL_TYPE},
    {"mail-user", 0, VALUE, ALL, OPT_MAIL_USER},
    {"mcs-label", 0, VALUE, ALL, HARMLESS},
    {"mem", 0, VALUE, ALL, OPT_MEM, "MEM_PER_NODE"},
    {"mem-bind", 0, VALUE, ALL, HARMLESS},
    {"mem-per-cpu", 0, VALUE, ALL, OPT_MEM_PER_CPU, "MEM_PER_CPU"},
    {"mem-per-gpu", 0, VALUE, ALL, OPT_MEM_PER_GPU, "MEM_PER_GPU"},
    {"mem_bind", 0, VALUE, SRUN, HARMLESS},
    {"mincpus", 0, VALUE, ALL, OPT_MIN_CPUS},
    {"mpi", 0, VALUE, SRUN, OPT_MPI},
    {"msg-timeout", 0, VALUE, SRUN, HARMLESS},
    {"multi-prog", 0, FLAG, SRUN, REFUSED, "a step runs one command (have it branch on SLURM_PROCID)"},
    {"network", 0, VALUE, ALL, HARMLESS},
    {"nice", 0, MAYBE, ALL, OPT_NICE},
    {"no-allocate", 'Z', FLAG, SRUN, REFUSED, UNSUPPORTED},
    {"no-bell", 0, FLAG, SALLOC, HARMLESS},
    {"no-kill", 'k', MAYBE, ALL, HARMLESS},
    {"no-requeue", 0, FLAG, SBATCH, OPT_REQUEUE},
    {"no-shell", 0, FLAG, SALLOC, OPT_NO_SHELL},
    {"nodefile", 'F', VALUE, ALL, REFUSED, "there is only one node"},
    {"nodelist", 'w', VALUE, ALL, OPT_NODE_LIST},
    {"nodes", 'N', VALUE, ALL, OPT_NODES},
    {"ntasks", 'n', VALUE, ALL, OPT_TASKS},
    {"ntasks-per-core", 0, VALUE, ALL, HARMLESS},
    {"ntasks-per-gpu", 0, VALUE, ALL, OPT_TASKS_PER_GPU},
    {"ntasks-per-node", 0, VALUE, ALL, OPT_TASKS_PER_NODE},
    {"ntasks-per-socket", 0, VALUE, ALL, HARMLESS},
    {"open-mode", 0, VALUE, SBATCH | SRUN, OPT_OPEN_MODE, "OPEN_MODE"},
    {"output", 'o', VALUE, SBATCH | SRUN, OPT_OUTPUT, "OUTPUT"},
    {"overcommit", 'O', FLAG, ALL, OPT_OVERCOMMIT, "OVERCOMMIT"},
    {"overlap", 0, FLAG, SRUN, OPT_OVERLAP, "OVERLAP"},
    {"oversubscribe", 's', FLAG, ALL, OPT_OVERSUBSCRIBE},
    {"parsable", 0, FLAG, SBATCH, OPT_PARSABLE},
    {"partition", 'p', VALUE, ALL, OPT_PARTITION, "PARTITION"},
    {"power", 0, VALUE, ALL, HARMLESS},
    {"prefer", 0, VALUE, ALL, HARMLESS},
    {"preserve-env", 'E', FLAG, SRUN, HARMLESS},
    {"priority", 0, VALUE, ALL, HARMLESS},
    {"profile", 0, VALUE, ALL, HARMLESS},
    {"prolog", 0, VALUE, SRUN, REFUSED, IN_THE_COMMAND},
    {"propagate", 0, MAYBE, SBATCH | SRUN, OPT_PROPAGATE},
    {"pty", 0, FLAG, SRUN, OPT_PTY},
    {"qos", 'q', VALUE, ALL, OPT_QOS, "QOS"},
    {"quiet", 'Q', FLAG, ALL, OPT_QUIET},
    {"quit-on-interrupt", 0, FLAG, SRUN, HARMLESS},
    {"reboot", 0, FLAG, ALL, REFUSED, UNSUPPORTED},
    {"relative", 'r', VALUE, SRUN, HARMLESS},
    {"requeue", 0, FLAG, SBATCH, OPT_REQUEUE},
    {"reservation", 0, VALUE, ALL, OPT_RESERVATION, "RESERVATION"},
    {"resv-ports", 0, MAYBE, SRUN, HARMLESS},
    {"send-libs", 0, MAYBE, SRUN, HARMLESS},
    {"signal", 0, VALUE, ALL, OPT_SIGNAL, "SIGNAL"},
    {"slurmd-debug", 0, VALUE, SRUN, HARMLESS},
    {"sockets-per-node", 0, VALUE, ALL, HARMLESS},
    {"spread-job", 0, FLAG, ALL, HARMLESS},
    {"switches", 0, VALUE, ALL, HARMLESS},
    {"task-epilog", 0, VALUE, SRUN, REFUSED, IN_THE_COMMAND},
    {"task-prolog", 0, VALUE, SRUN, REFUSED, IN_THE_COMMAND},
    {"tasks-per-node", 0, VALUE, ALL, OPT_TASKS_PER_NODE},
    {"test-only", 0, FLAG, SBATCH | SRUN, OPT_TEST_ONLY},
    {"thread-spec", 0, VALUE, ALL, HARMLESS},
    {"threads", 'T', VALUE, SRUN, HARMLESS},
    {"threads-per-core", 0, VALUE, ALL, HARMLESS},
    {"time", 't', VALUE, ALL, OPT_TIME, "TIMELIMIT"},
    {"time-min", 0, VALUE, ALL, OPT_TIME_MIN},
    {"tmp", 0, VALUE, ALL, HARMLESS},
    {"uid", 0, VALUE, ALL, REFUSED, "a job runs as its submitter"},
    {"unbuffered", 'u', FLAG, SRUN, OPT_UNBUFFERED, "UNBUFFEREDIO"},
    {"usage", 0, FLAG, ALL, OPT_HELP},
    {"use-min-nodes", 0, FLAG, ALL, HARMLESS},
    {"verbose", 'v', FLAG, ALL, HARMLESS},
    {"version", 'V', FLAG, ALL, OPT_VERSION},
    {"wait", 'W', FLAG, SBATCH, OPT_WAIT, "WAIT"},
    {"wait", 'W', VALUE, SRUN, OPT_STRAGGLER_WAIT},
    {"wait-all-nodes", 0, VALUE, ALL, HARMLESS},
    {"wckey", 0, VALUE, ALL, HARMLESS},
    {"whole", 0, FLAG, SRUN, HARMLESS},
    {"wrap", 0, VALUE, SBATCH, OPT_WRAP},
    {"x11", 0, MAYBE, SRUN | SALLOC, HARMLESS},
};
// clang-format on

static const struct {
    const char *command, *prefix; /* of its environment variables */
} submitters[] = {[SBATCH] = {"sbatch", "SBATCH_"},
                  [SRUN] = {"srun", "SLURM_"},
                  [SALLOC] = {"salloc", "SALLOC_"},
                  [COST] = {"sbatch", "SBATCH_"}};

enum { ROW_COUNT = G_N_ELEMENTS(table) };
G_STATIC_ASSERT(G_N_ELEMENTS(table) <= MAX_JOB_OPTIONS);

/* Returns the code that getopt gives for a row. */
static int code_of(int row)
{
    return table[row].letter ? table[row].letter : FIRST_LONG_OPTION + row;
}

static bool is_offered(const JobOptions *options, int row)
{
    return table[row].submitters &
           (options->submitter == COST ? COST | SBATCH : options->submitter);
}

static void set(JobOptions *options, JobOption option, Source source, const char *value)
{
    if (source < options->source[option])
        return;
    options->value[option] = value ? value : "";
    options->source[option] = source;
}

/* Whether a real Slurm decides on this option. Fatia must itself read or refuse those that change
 * the job's size. */
static bool leave_to_slurm(JobOptions *options, int row, Source source, const char *value)
{
    int option = table[row].option;
    if (table[row].letter == 'L') {
        if (source == FROM_COMMAND_LINE || !options->licenses)
            options->licenses = value;
        return true;
    }
    bool is_for_slurm = (option == REFUSED && !g_str_equal(table[row].name, "gpus-per-socket")) ||
                        option == OPT_EXCLUDE || (option == OPT_EXCLUSIVE && value);
    options->needs_slurm |= is_for_slurm;
    return is_for_slurm;
}

int job_options_read(JobOptions *options, Source source, int argc, char **argv, GError **error)
{
    struct option longs[ROW_COUNT + 1] = {0};
    for (int row = 0, count = 0; row < ROW_COUNT; row++)
        if (is_offered(options, row))
            longs[count++] =
                (struct option){table[row].name, table[row].argument, NULL, code_of(row)};
    g_autofree char *letters = short_options("+", longs);

    optind = 0;
    for (int code; (code = getopt_long(argc, argv, letters, longs, NULL)) != -1;) {
        int row = 0;
        while (row < ROW_COUNT && (code_of(row) != code || !is_offered(options, row)))
            row++;
        if (row == ROW_COUNT) {
            fail(error, ERROR_USAGE, "Try \"%s --help\" for more information",
                 submitters[options->submitter].command);
            return -1;
        }
        if (options->is_for_slurm && leave_to_slurm(options, row, source, optarg))
            continue;
        options->is_ignored[row] = table[row].option == HARMLESS;
        options->is_waived[row] |= optarg && !*optarg;
        if (table[row].option == REFUSED && !options->is_waived[row]) {
            g_autofree char *hint =
                source == FROM_SCRIPT && optarg
                    ? g_strdup_printf(", or give --%s= on the command line", table[row].name)
                    : NULL;
            fail(error, ERROR_FAILED, "--%s cannot be used: %s; remove it%s", table[row].name,
                 table[row].detail, hint ? hint : "");
            return -1;
        }
        if (table[row].option < OPT_COUNT)
            set(options, table[row].option, source,
                g_str_equal(table[row].name, "no-requeue") ? "0" : optarg);
    }
    /* Within a command, a ":" is taken as an argument, unless options for a job follow it. */
    for (int i = optind; i < argc; i++)
        if (g_str_equal(argv[i], ":") && source == FROM_COMMAND_LINE &&
            (i == optind || (i + 1 < argc && g_regex_match_simple("^-(n|N|-nodes|-ntasks|-het)",
                                                                  argv[i + 1], 0, 0)))) {
            fail(error, ERROR_FAILED,
                 "':' would begin a second part of the job, which Fatia does not support; run the "
                 "parts one by one");
            return -1;
        }
    return optind;
}

void job_options_read_environment(JobOptions *options)
{
    const char *prefix = submitters[options->submitter].prefix;
    for (int row = 0; row < ROW_COUNT; row++) {
        if (table[row].option >= OPT_COUNT || !table[row].detail || !is_offered(options, row))
            continue;
        g_autofree char *name = g_strconcat(prefix, table[row].detail, NULL);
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

char *job_options_list_ignored(const JobOptions *options)
{
    GString *list = g_string_new(NULL);
    for (int row = 0; row < ROW_COUNT; row++)
        if (options->is_ignored[row])
            g_string_append_printf(list, "%s--%s", list->len ? ", " : "", table[row].name);
    return g_string_free(list, list->len == 0);
}

#include "base/each.h"
#include "base/error.h"
#include "base/log.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/export.h"
#include "cli/slurm/facts.h"
#include "cli/slurm/request.h"
#include "cli/slurm/script.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define OVER_A_LIMIT                                                                               \
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"

enum { EXIT_BAD_OPTION = 255 };

static const char usage[] =
    "Usage: sbatch [OPTION]... [SCRIPT [ARGUMENT]...]\n"
    "Submit a script, from a file or standard input. Options may also stand in #SBATCH lines.\n"
    "\n"
    "  -t, --time 1:30:00       minutes, M:S, H:M:S, D-H, D-H:M or D-H:M:S\n"
    "  -G, --gpus [TYPE:]N      also --gres gpu[:TYPE]:N, --gpus-per-node, --gpus-per-task\n"
    "  -c, --cpus-per-task N    also -n --ntasks, --ntasks-per-node, --cpus-per-gpu\n"
    "      --mem 16G            also --mem-per-cpu, --mem-per-gpu\n"
    "      --exclusive          keep other jobs off the node, and pay for all of it\n"
    "  -p, --partition NAME     -q, --qos NAME      -A, --account NAME\n"
    "  -J, --job-name NAME      --comment TEXT      -D, --chdir DIR\n"
    "  -o, --output PATTERN     -e, --error, -i, --input; %j is the id, %x the name\n"
    "      --open-mode append   --export ALL|NONE|NAME[=VALUE],...\n"
    "      --wrap COMMAND       run a command instead of a script\n"
    "  -H, --hold               wait for 'scontrol release'\n"
    "      --nice[=N]           give way to other jobs\n"
    "  -W, --wait               return when the job ends, with its exit code\n"
    "      --parsable           print only the id\n";

/* Programs match Slurm's words, so those come first; Fatia's own say what would work. */
static int report_refusal(const GError *error)
{
    static const struct {
        const char *limit, *verdict;
    } words[ERROR_CODE_COUNT] = {
        [ERROR_UNREACHABLE] = {NULL, "Unable to contact slurm controller (connect failure)"},
        [ERROR_DENIED] = {NULL, "Access/permission denied"},
        [ERROR_ACCOUNT] = {NULL, "Invalid account or account/partition combination specified"},
        [ERROR_QOS] = {NULL, "Invalid qos specification"},
        [ERROR_QOS_TIME] = {"QOSMaxWallDurationPerJobLimit", OVER_A_LIMIT},
        [ERROR_QOS_CPUS] = {"QOSMaxCpuPerUserLimit", OVER_A_LIMIT},
        [ERROR_QOS_MEMORY] = {"QOSMaxMemoryPerUser", OVER_A_LIMIT},
        [ERROR_QOS_GPUS] = {"QOSMaxGRESPerUser", OVER_A_LIMIT},
        [ERROR_PARTITION] = {NULL, "Invalid partition name specified"},
        [ERROR_PARTITION_TIME] =
            {NULL, "Requested time limit is invalid (missing or exceeds some limit)"},
        [ERROR_NODE_COUNT] = {NULL, "Node count specification invalid"},
        [ERROR_NODE_NAME] = {NULL, "Invalid node name specified"},
        [ERROR_HARDWARE] = {NULL, "Requested node configuration is not available"},
        [ERROR_NICE] = {NULL, "Invalid --nice value"},
    };
    const char *verdict = words[error->code].verdict;
    if (words[error->code].limit)
        command_error("%s", words[error->code].limit);
    command_error("Batch job submission failed: %s", verdict ? verdict : error->message);
    return verdict ? command_error("%s", error->message) : 1;
}

static int report_mistake(const GError *error)
{
    command_error("%s", error->message);
    return error->code == ERROR_USAGE ? EXIT_BAD_OPTION : 1;
}

static bool load_script(Script *script, const JobOptions *options, const char *path, GError **error)
{
    if (!options->value[OPT_WRAP])
        return script_read(script, path, error);
    script_wrap(script, options->value[OPT_WRAP]);
    return !path ||
           fail(error, ERROR_FAILED,
                "Script arguments not permitted with --wrap option; quote the whole command");
}

static bool read_directives(JobOptions *options, const Script *script, GError **error)
{
    int count = (int)script->words->len;
    int stray = job_options_read(options, FROM_SCRIPT, count, (char **)script->words->pdata, error);
    if (stray < 0 || stray == count)
        return stray == count;
    return fail(error, ERROR_USAGE,
                "Invalid directive found in batch script: %s (line %u); options begin with '-', "
                "and a value with spaces needs quotes",
                (char *)script->words->pdata[stray], g_array_index(script->lines, guint, stray));
}

/* Unlike g_canonicalize_filename, this leaves ".." for the kernel, which knows about links. */
static char *absolute_path(const char *folder, const char *path)
{
    return g_path_is_absolute(path)
               ? g_strdup(path)
               : g_build_filename(folder, g_str_has_prefix(path, "./") ? path + 2 : path, NULL);
}

static char *stream_pattern(const char *value)
{
    return g_strdup(value && g_ascii_strcasecmp(value, "none") == 0 ? "/dev/null"
                    : value && *value                               ? value
                                                                    : NULL);
}

static bool describe_job(Job *job, const JobOptions *options, const char *folder, const char *path,
                         GError **error)
{
    const char *const *value = options->value;
    bool is_wrapped = options->source[OPT_WRAP] == FROM_COMMAND_LINE;
    job->name = value[OPT_JOB_NAME] ? g_strdup(value[OPT_JOB_NAME])
                : path              ? g_path_get_basename(path)
                                    : g_strdup(is_wrapped ? "wrap" : "sbatch");
    job->command = path ? absolute_path(folder, path) : NULL;
    job->comment = g_strdup(value[OPT_COMMENT]);
    job->account = g_strdup(value[OPT_ACCOUNT]);
    job->partition = g_strdup(value[OPT_PARTITION]);
    job->qos = g_strdup(value[OPT_QOS]);
    job->work_dir = value[OPT_CHDIR] ? absolute_path(folder, value[OPT_CHDIR]) : g_strdup(folder);
    job->input = stream_pattern(value[OPT_INPUT]);
    job->output = stream_pattern(value[OPT_OUTPUT]);
    job->errors = stream_pattern(value[OPT_ERROR]);
    job->hold = value[OPT_HOLD] ? HOLD_USER : HOLD_NONE;
    return request_read(options, job, error);
}

static bool pack_payload(Payload *payload, const JobOptions *options, const Script *script,
                         char **arguments, GError **error)
{
    const char *mode = options->value[OPT_OPEN_MODE];
    payload->append = mode && g_ascii_tolower(*mode) == 'a';
    if (mode && !payload->append && g_ascii_tolower(*mode) != 't')
        return fail(error, ERROR_USAGE,
                    "Invalid --open-mode specification: write append or truncate");
    payload->script = g_strdup(script->text->str);
    payload->arguments = g_strdupv(arguments);
    payload->environment = export_environment(options->value[OPT_EXPORT]);
    payload->umask = umask(0);
    payload->submit_dir = getcwd(NULL, 0);
    return payload->submit_dir || fail_errno(error, "cannot find the current directory");
}

static bool check_mail_types(const char *list, GError **error)
{
    static const char *const known[] = {
        "NONE",          "BEGIN",          "END",         "FAIL",       "REQUEUE",
        "ALL",           "INVALID_DEPEND", "STAGE_OUT",   "TIME_LIMIT", "TIME_LIMIT_90",
        "TIME_LIMIT_80", "TIME_LIMIT_50",  "ARRAY_TASKS", NULL};
    g_autofree char *upper = g_ascii_strup(list ? list : "NONE", -1);
    g_auto(GStrv) types = g_strsplit(upper, ",", -1);
    for (char **type = types; *type; type++)
        if (g_strv_contains(known, *type))
            return true; /* Slurm passes over the others */
    return fail(error, ERROR_USAGE, "Invalid --mail-type specification: write it like END,FAIL");
}

/* Only on a terminal: some programs read the job's id from both streams together. */
static void print_warnings(const JobOptions *options, const Script *script)
{
    if (!isatty(STDERR_FILENO) || options->value[OPT_QUIET])
        return;
    FOR_EACH(const char, warning, script->warnings)
        log_line("warning: %s", warning);
    if (options->value[OPT_MAIL_TYPE] &&
        g_ascii_strcasecmp(options->value[OPT_MAIL_TYPE], "none") != 0)
        log_line("warning: --mail-type is ignored: this version of Fatia sends no mail");
}

/* Returns the job's id, or 0. */
static int64_t submit(const Job *job, const Payload *payload, GError **error)
{
    g_autoptr(Message) request = message_create(MESSAGE_SUBMIT);
    record_write(request, job_fields, job);
    record_write(request, payload_fields, payload);
    g_autoptr(Message) reply = client_ask(request, error);
    if (!reply)
        return 0;
    g_auto(JobResult) result = {0};
    Unread body = message_body(reply);
    return record_read(&body, job_result_fields, &result, error) ? result.id : 0;
}

/* The job outlasts a restart of the daemon, so the wait does too. */
static int wait_for(int64_t id)
{
    g_autofree char *text = fact_number(id);
    for (;; g_usleep(SECOND)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(JobList) list =
            client_list(MESSAGE_AWAIT,
                        &(JobFilter){.ids = (char *[]){text, NULL}, .states = ALL_STATES}, &error);
        if (list && list->jobs->len > 0) {
            const Job *job = &((const Listed *)list->jobs->pdata[0])->job;
            return job->exit_code ? (int)job->exit_code : job->state != JOB_COMPLETED;
        }
        if (list || error->code != ERROR_UNREACHABLE)
            return command_error("%s", list ? "fatiad no longer knows the job" : error->message);
    }
}

int sbatch(int argc, char **argv)
{
    JobOptions options = {0};
    g_autoptr(GError) error = NULL;
    int first = job_options_read(&options, FROM_COMMAND_LINE, argc, argv, &error);
    if (first < 0)
        return report_mistake(error);
    if (options.value[OPT_HELP])
        return fputs(usage, stdout) < 0;
    if (options.value[OPT_VERSION]) {
        print_version();
        return 0;
    }

    const char *path = argv[first];
    g_auto(Script) script = {0};
    g_auto(Payload) payload = {0};
    g_autoptr(Job) job = g_new0(Job, 1);
    job_options_read_environment(&options);
    if (!load_script(&script, &options, path, &error) ||
        !read_directives(&options, &script, &error) ||
        !check_mail_types(options.value[OPT_MAIL_TYPE], &error) ||
        !pack_payload(&payload, &options, &script, argv + first + (path != NULL), &error) ||
        !describe_job(job, &options, payload.submit_dir, path, &error))
        return report_mistake(error);

    print_warnings(&options, &script);
    int64_t id = submit(job, &payload, &error);
    if (!id)
        return report_refusal(error);
    if (options.value[OPT_PARSABLE] || !options.value[OPT_QUIET])
        printf("%s%" PRId64 "\n", options.value[OPT_PARSABLE] ? "" : "Submitted batch job ", id);
    fflush(stdout);
    return options.value[OPT_WAIT] ? wait_for(id) : 0;
}

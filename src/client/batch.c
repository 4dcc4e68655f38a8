#include "client/batch.h"

#include "base/error.h"
#include "client/environment.h"
#include "client/gpu_binding.h"
#include "client/submission.h"
#include "os/environment.h"
#include "os/rlimits.h"
#include "os/user.h"
#include "syntax/file_patterns.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A profile that sets up conda or modules from a busy file server can take a minute. */
#define DEFAULT_USER_ENV_TIMEOUT (2 * MINUTE)

static bool load_script(Script *script, const JobOptions *options, const char *path, GError **error)
{
    const char *command = options->value[OPT_WRAP];
    if (!command && (path || options->submitter == SBATCH))
        return script_read(script, path, error);
    script_wrap(script, command ? command : "");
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

static char *stream_pattern(const char *value)
{
    if (!value || !*value)
        return NULL;
    return g_strdup(g_ascii_strcasecmp(value, "none") == 0 ? "/dev/null" : value);
}

static bool describe_job(JobSpec *spec, const JobOptions *options, const char *folder,
                         const char *path, GError **error)
{
    const char *const *value = options->value;
    const char *cancels = value[OPT_KILL_IF_NEVER] ? value[OPT_KILL_IF_NEVER] : "no";
    bool is_wrapped = options->source[OPT_WRAP] == FROM_COMMAND_LINE;
    if (!spec->name)
        spec->name = path ? g_path_get_basename(path) : g_strdup(is_wrapped ? "wrap" : "sbatch");
    spec->command = path ? submission_absolute_path(folder, path) : NULL;
    spec->input = stream_pattern(value[OPT_INPUT]);
    spec->output = stream_pattern(value[OPT_OUTPUT]);
    spec->errors = stream_pattern(value[OPT_ERROR]);
    spec->initial.array = value[OPT_ARRAY] && *value[OPT_ARRAY] ? g_strdup(value[OPT_ARRAY]) : NULL;
    if (value[OPT_REQUEUE])
        spec->requeue = *value[OPT_REQUEUE] == '0' ? REQUEUE_NEVER : REQUEUE_IF_LOST;
    spec->cancel_if_never = g_ascii_strcasecmp(cancels, "yes") == 0;
    return spec->cancel_if_never || g_ascii_strcasecmp(cancels, "no") == 0 ||
           fail(error, ERROR_USAGE, "Invalid --kill-on-invalid-dep specification: write yes or no");
}

/* Reads --get-user-env[=SECONDS][L|S]. As in Slurm, an --export without ALL implies it. */
static bool read_user_env(Payload *payload, const JobOptions *options, GError **error)
{
    const char *text = options->value[OPT_GET_USER_ENV];
    if (!text &&
        (options->value[OPT_EXPORT_FILE] || export_includes_all(options->value[OPT_EXPORT])))
        return true;
    if (options->source[OPT_GET_USER_ENV] == FROM_ENVIRONMENT)
        text = NULL; /* SBATCH_GET_USER_ENV=1 is a switch, and not one second */
    if (text && !g_regex_match_simple("^[0-9]{0,6}[LS]?$", text, G_REGEX_CASELESS, 0))
        return fail(error, ERROR_USAGE,
                    "Invalid --get-user-env specification: write nothing, or seconds and L or S, "
                    "like --get-user-env=60L");
    Duration timeout = text ? g_ascii_strtoll(text, NULL, 10) * SECOND : 0;
    payload->user_env = text && strpbrk(text, "Ss") ? USER_ENV_PLAIN_SHELL : USER_ENV_LOGIN_SHELL;
    payload->user_env_timeout = timeout ? timeout : DEFAULT_USER_ENV_TIMEOUT;
    return true;
}

static bool pack_environment(Payload *payload, const JobOptions *options, GError **error)
{
    const char *const *value = options->value;
    if (!read_user_env(payload, options, error))
        return false;
    if (value[OPT_EXPORT_FILE])
        payload->environment = export_read_file(value[OPT_EXPORT_FILE], error);
    else if (payload->user_env)
        payload->environment = export_over_user_env(value[OPT_EXPORT]);
    else
        payload->environment = export_environment(value[OPT_EXPORT]);
    return payload->environment != NULL;
}

static bool pack_payload(Payload *payload, const JobOptions *options, const Script *script,
                         char **arguments, GError **error)
{
    const char *const *value = options->value;
    payload->script = g_strdup(script->text->str);
    payload->arguments = g_strdupv(arguments);
    payload->limits = rlimits_describe(value[OPT_PROPAGATE], error);
    if (!payload->limits || !pack_environment(payload, options, error) ||
        !submission_read_open_mode(options, &payload->open_mode, error))
        return false;
    if (payload->open_mode) /* for the job's srun */
        payload->environment =
            environment_set(payload->environment, "SLURM_OPEN_MODE", "%c", *value[OPT_OPEN_MODE]);
    payload->umask = umask(0);
    return binding_pass_on(options, &payload->environment, error);
}

bool batch_read(Batch *batch, char **argv, int first, GError **error)
{
    JobOptions *options = &batch->options;
    const char *path = argv[first];
    job_options_read_environment(options);
    return load_script(&batch->script, options, path, error) &&
           read_directives(options, &batch->script, error) &&
           pack_payload(&batch->payload, options, &batch->script, argv + first + (path != NULL),
                        error) &&
           submission_describe(&batch->spec, &batch->payload, options, argv, error) &&
           describe_job(&batch->spec, options, batch->payload.submit_dir, path, error);
}

/* Whether the path can be written, or can be created together with its folders. Sets errno. */
static bool can_write(const char *path, bool is_folder)
{
    struct stat status;
    if (stat(path, &status) < 0) {
        g_autofree char *parent = g_path_get_dirname(path);
        if (errno != ENOENT || (is_folder && lstat(path, &status) == 0)) /* a link to nowhere */
            return false;
        return can_write(parent, true);
    }
    errno = is_folder ? ENOTDIR : EISDIR;
    return S_ISDIR(status.st_mode) == is_folder &&
           eaccess(path, is_folder ? W_OK | X_OK : W_OK) == 0;
}

bool batch_check_files(const Batch *batch, GError **error)
{
    g_autofree char *user = user_name(geteuid());
    Job job = {.user = user, .spec = batch->spec};
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        g_autofree char *path = job_stream_path(&job, stream);
        const char *typed =
            stream == STDOUT_FILENO || !job.spec.errors ? job.spec.output : job.spec.errors;
        /* These paths mean the job's own streams, not those of sbatch. */
        bool is_stream = g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/");
        errno = EISDIR;
        if (is_stream || (!g_str_has_suffix(path, "/") && can_write(path, false)))
            continue;
        bool is_absolute = typed && *typed == '/';
        const char *in = typed ? " in " : "in ";
        return fail(error, ERROR_FAILED,
                    "the job could not write its log %s%s%s: %s; name another with --%s",
                    typed ? typed : "", is_absolute ? "" : in, is_absolute ? "" : job.spec.work_dir,
                    g_strerror(errno), stream == STDOUT_FILENO ? "output" : "error");
    }
    if (job.spec.dependency) /* an earlier job may create the directory and the input */
        return true;
    g_autofree char *inside = g_strconcat(job.spec.work_dir, "/", NULL);
    if (eaccess(inside, X_OK) < 0)
        return fail(error, ERROR_FAILED,
                    "the job could not enter %s: %s; create it, or change --chdir",
                    job.spec.work_dir, g_strerror(errno));
    g_autofree char *input = job_stream_path(&job, STDIN_FILENO);
    return (job.spec.input && strchr(job.spec.input, '%')) || eaccess(input, R_OK) == 0 ||
           fail(error, ERROR_FAILED, "the job could not read %s: %s; change --input", input,
                g_strerror(errno));
}

void batch_clear(Batch *batch)
{
    script_clear(&batch->script);
    payload_clear(&batch->payload);
    job_spec_clear(&batch->spec);
}

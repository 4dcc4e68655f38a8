/* submit.c - checking a job that a client sends, and submitting it. */
#include "engine/local/submit.h"
#include "daemon/handlers/jobs.h"
#include "model/array.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_NAME_LENGTH = 1024,
    MAX_LIST_LENGTH = 256 << 10,
    /* This is what execve takes with the default stack limit, less some for the job's variables. */
    MAX_ENVIRONMENT_BYTES = 2000000,
    MAX_VARIABLE_BYTES = (128 << 10) - 1,
};

/* A client may send any number. Admission checks the resources, and check_nice the nice value. */
static void clamp_numbers(JobSpec *spec)
{
    EarlySignal *early = &spec->early_signal;
    early->signal %= NSIG;
    early->target = MIN(early->target, TARGET_ALL);
    early->before = CLAMP(early->before, 0, UNLIMITED);
    spec->kind = MIN(spec->kind, KIND_DETACHED);
    spec->requeue = spec->kind == KIND_BATCH ? MIN(spec->requeue, REQUEUE_IF_LOST) : REQUEUE_NEVER;
    spec->begin_time = CLAMP(spec->begin_time, 0, NEVER / 2);
    spec->deadline = CLAMP(spec->deadline, 0, NEVER / 2);
}

static bool check_caller(const Daemon *daemon, const Caller *caller, GError **error)
{
    if (daemon->is_personal && caller->uid != geteuid())
        return fail(error, ERROR_DENIED,
                    "this fatiad runs only the jobs of the user who started it");
    if (caller->uid == 0 && !daemon->allow_root_jobs)
        return fail(error, ERROR_DENIED,
                    "root's jobs are not run; submit as an ordinary user, or start fatiad with "
                    "--allow-root-jobs");
    g_autofree char *number = g_strdup_printf("%u", caller->uid);
    if (!daemon->is_personal && g_str_equal(caller->name, number))
        return fail(error, ERROR_DENIED,
                    "the system has no name for uid %s, and a job needs one; try again, or ask an "
                    "admin to check the user directory",
                    number);
    return true;
}

bool check_nice(const Daemon *daemon, const Caller *caller, int64_t nice, int64_t before,
                GError **error)
{
    return (nice >= INT32_MIN && nice <= INT32_MAX &&
            (nice >= MIN(before, 0) || caller_is_admin(daemon, caller))) ||
           fail(error, ERROR_NICE, "only an admin may raise a priority; use a --nice from 0 to %d",
                INT32_MAX);
}

bool check_texts(const Job *job, GError **error)
{
    if (!job->spec.name || !job->spec.work_dir || *job->spec.work_dir != '/')
        return fail(error, ERROR_FAILED, "a job needs a name and an absolute directory");
    for (const Field *field = job_fields; field->name; field++) {
        char *const *text = field_address(field, job);
        size_t max_length = text == &job->spec.name ? MAX_NAME_LENGTH : PATH_MAX - 1;
        if (text == &job->spec.dependency || text == &job->array.tasks)
            max_length = MAX_LIST_LENGTH;
        if (field->type == FIELD_TEXT && *text && strlen(*text) > max_length)
            return fail(error, ERROR_FAILED, "the job's %s is over %zu bytes; shorten it",
                        field->name, max_length);
    }
    return true;
}

Job *read_submission(const Daemon *daemon, const Caller *caller, Cursor *body, GError **error)
{
    g_auto(JobSpec) spec = {0};
    if (!record_read(body, job_spec_fields, &spec, error))
        return NULL;
    clamp_numbers(&spec);
    g_autoptr(Job) job = job_create(&spec);
    job->uid = caller->uid;
    job->gid = caller->gid;
    job->user = g_strdup(caller->name);
    bool is_array = spec.initial.array && spec.kind == KIND_BATCH;
    bool is_valid = check_nice(daemon, caller, spec.nice, 0, error) &&
                    (!is_array || array_parse(spec.initial.array, &job->array, error)) &&
                    check_texts(job, error);
    return is_valid ? g_steal_pointer(&job) : NULL;
}

/* Adds the texts to `size` as execve counts them, and fails if that is too much. */
static bool check_exec_size(char *const *texts, size_t *size, GError **error)
{
    for (; texts && *texts; texts++) {
        size_t length = strlen(*texts);
        if (length > MAX_VARIABLE_BYTES)
            return fail(
                error, ERROR_FAILED,
                "the variable or argument that begins '%.*s' is over %d bytes; put it in a file",
                (int)MIN(strcspn(*texts, "="), 40), *texts, MAX_VARIABLE_BYTES);
        *size += length + 1 + sizeof *texts;
    }
    return *size <= MAX_ENVIRONMENT_BYTES ||
           fail(error, ERROR_FAILED,
                "the environment and arguments are over %d bytes; choose fewer with --export",
                MAX_ENVIRONMENT_BYTES);
}

static bool check_payload(const Job *job, const Payload *payload, GError **error)
{
    if (job->spec.kind == KIND_BATCH &&
        !(payload->script && g_str_has_prefix(payload->script, "#!")))
        return fail(error, ERROR_FAILED, "a job needs a script that starts with #!");
    if (payload->submit_dir && strlen(payload->submit_dir) >= PATH_MAX)
        return fail(error, ERROR_FAILED,
                    "the current directory's path is over %d bytes; submit from another",
                    PATH_MAX - 1);
    if (payload->limits && strlen(payload->limits) > MAX_NAME_LENGTH)
        return fail(error, ERROR_FAILED, "the job's resource limits are malformed");
    size_t size = 0;
    return check_exec_size(payload->environment, &size, error) &&
           check_exec_size(payload->arguments, &size, error);
}

Message *handle_submit(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_autoptr(Job) job =
        check_caller(daemon, caller, error) ? read_submission(daemon, caller, &body, error) : NULL;
    g_auto(Payload) payload = {0};
    if (!job || !record_read(&body, payload_fields, &payload, error) ||
        !check_payload(job, &payload, error))
        return NULL;
    int64_t id = local_submit(daemon->local, g_steal_pointer(&job), &payload, error);
    g_autofree char *text = g_strdup_printf("%" PRId64, id);
    return id ? list_jobs(daemon, caller,
                          &(JobFilter){.ids = (char *[]){text, NULL}, .states = ALL_STATES}, error)
              : NULL;
}

#include "daemon/submit.h"

#include "base/error.h"
#include "protocol/requests.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_NAME = 1024 };

/* Only what a submitter may choose is taken from the message. */
static Job *take_choices(Job *sent, const Caller *caller)
{
    Job *job = g_new(Job, 1);
    *job = (Job){
        .uid = caller->uid,
        .gid = caller->gid,
        .user = g_strdup(caller->name),
        .account = g_steal_pointer(&sent->account),
        .qos = g_steal_pointer(&sent->qos),
        .partition = g_steal_pointer(&sent->partition),
        .name = g_steal_pointer(&sent->name),
        .comment = g_steal_pointer(&sent->comment),
        .command = g_steal_pointer(&sent->command),
        .work_dir = g_steal_pointer(&sent->work_dir),
        .input = g_steal_pointer(&sent->input),
        .output = g_steal_pointer(&sent->output),
        .errors = g_steal_pointer(&sent->errors),
        .asked = sent->asked,
        .shape.exclusive = sent->shape.exclusive,
        .shape.gpu_type = g_steal_pointer(&sent->shape.gpu_type),
        .shape.only_node = g_steal_pointer(&sent->shape.only_node),
        .nice = sent->nice,
        .hold = sent->hold ? HOLD_USER : HOLD_NONE,
    };
    return job;
}

static bool check_caller(const Daemon *daemon, const Caller *caller, const Job *job, GError **error)
{
    if (daemon->is_personal && caller->uid != geteuid())
        return fail(error, ERROR_DENIED,
                    "this fatiad runs only the jobs of the user who started it");
    if (caller->uid == 0 && !daemon->allow_root_jobs)
        return fail(error, ERROR_DENIED,
                    "root's jobs are not run; submit as an ordinary user, or start fatiad with "
                    "--allow-root-jobs");
    if (job->nice < INT32_MIN || job->nice > INT32_MAX ||
        (job->nice < 0 && !caller_is_admin(daemon, caller)))
        return fail(error, ERROR_NICE,
                    "only an admin may raise a priority; use a --nice from 0 to %d", INT32_MAX);
    return true;
}

static bool check_contents(const Job *job, const Payload *payload, GError **error)
{
    if (!job->name || !job->work_dir || *job->work_dir != '/' || !payload->script ||
        !g_str_has_prefix(payload->script, "#!"))
        return fail(error, ERROR_FAILED,
                    "a job needs a name, an absolute directory and a script that starts with #!");
    if (strlen(job->name) > LONGEST_NAME)
        return fail(error, ERROR_FAILED, "the job's name is over %d bytes; shorten it",
                    LONGEST_NAME);
    for (const Field *field = job_fields; field->name; field++) {
        const char *text = field->type == FIELD_TEXT ? *(char **)field_address(field, job) : NULL;
        if (text && strlen(text) >= PATH_MAX)
            return fail(error, ERROR_FAILED, "the job's %s is over %d bytes; shorten it",
                        field->name, PATH_MAX - 1);
    }
    return true;
}

Message *handle_submit(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    g_autoptr(Job) sent = g_new0(Job, 1);
    g_auto(Payload) payload = {0};
    if (!record_read(&body, job_fields, sent, error) ||
        !record_read(&body, payload_fields, &payload, error))
        return NULL;
    g_autoptr(Job) job = take_choices(sent, caller);
    if (!check_caller(daemon, caller, job, error) || !check_contents(job, &payload, error))
        return NULL;
    int64_t id = engine_submit(daemon->engine, g_steal_pointer(&job), &payload, error);
    if (!id)
        return NULL;
    Message *reply = message_create(MESSAGE_DONE);
    record_write(reply, job_result_fields, &(JobResult){.id = id});
    return reply;
}

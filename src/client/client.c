#include "client/client.h"

#include "base/duration.h"
#include "base/error.h"
#include "base/log.h"
#include "os/fd.h"
#include "protocol/socket.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

int client_connect(char **found, GError **error)
{
    const char *named = g_getenv("FATIA_SOCKET");
    const char *path = named && *named ? named : SYSTEM_STATE_DIR "/" SOCKET_NAME;
    g_autofree char *folder = personal_state_dir();
    g_autofree char *personal = g_build_filename(folder, SOCKET_NAME, NULL);
    int fd = socket_connect(AT_FDCWD, path, SOCK_STREAM);
    int cause = errno;
    if (fd < 0 && path != named && (fd = socket_connect(AT_FDCWD, personal, SOCK_STREAM)) >= 0)
        path = personal;
    if (fd < 0)
        fail(error, ERROR_UNREACHABLE,
             "no fatiad answers at %s (%s); start it, or set FATIA_SOCKET to its socket", path,
             g_strerror(cause));
    if (found)
        *found = g_strdup(path);
    return fd;
}

char *client_spool_path(void)
{
    g_autofree char *socket = NULL;
    int fd = client_connect(&socket, NULL);
    fd_close(&fd);
    g_autofree char *real = realpath(socket, NULL);
    g_autofree char *folder = g_path_get_dirname(real ? real : socket);
    return g_build_filename(folder, SPOOL_NAME, NULL);
}

static Message *ask_with_timeout(Message *request, Duration timeout, GError **error)
{
    g_autoptr(Message) owned = request;
    auto_fd fd = client_connect(NULL, error);
    if (fd < 0)
        return NULL;
    message_send(fd, owned, NULL); /* a daemon that hangs up may have said why */
    if (timeout != NEVER &&
        poll(&(struct pollfd){fd, POLLIN}, 1, (int)MIN(timeout / 1000, INT_MAX)) == 0)
        return fail_null(error, ERROR_JOB_STATE, "Requested nodes are busy");
    g_autoptr(Message) reply = message_receive(fd, MAX_REPLY_BYTES, error);
    if (!reply && message_kind(request) == MESSAGE_SUBMIT)
        g_prefix_error(error, "the job may have been accepted, so look in squeue first: ");
    return reply && message_check_reply(reply, error) ? g_steal_pointer(&reply) : NULL;
}

Message *client_ask(Message *request, GError **error)
{
    return ask_with_timeout(request, NEVER, error);
}

JobList *client_list(const JobFilter *filter, GError **error)
{
    g_autoptr(JobList) list = job_list_read(
        client_ask(message_of(MESSAGE_LIST, job_filter_fields, filter), error), error);
    for (JobFilter next = *filter; list && (next.page.from = list->site.next_page);)
        if (!job_list_add_page(
                list, client_ask(message_of(MESSAGE_LIST, job_filter_fields, &next), error), error))
            return NULL;
    return g_steal_pointer(&list);
}

JobList *client_site(GError **error)
{
    return client_list(&(JobFilter){0}, error);
}

JobList *client_submit(const JobSpec *spec, const Payload *payload, GError **error)
{
    Message *request = message_of(MESSAGE_SUBMIT, job_spec_fields, spec);
    record_write(request, payload_fields, payload);
    return job_list_read(client_ask(request, error), error);
}

JobList *client_await(MessageKind kind, int64_t id, Duration timeout, GError **error)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, id);
    JobFilter filter = {.ids = (char *[]){text, NULL}, .states = ALL_STATES};
    for (;; g_usleep(SECOND)) {
        GError *failure = NULL;
        g_autoptr(JobList) list = job_list_read(
            ask_with_timeout(message_of(kind, job_filter_fields, &filter), timeout, &failure),
            &failure);
        if (list && list->jobs->len > 0)
            return g_steal_pointer(&list);
        if (list)
            fail(&failure, ERROR_NO_SUCH_JOB, "fatiad no longer knows job %s", text);
        if (failure->code != ERROR_UNREACHABLE || timeout != NEVER) {
            g_propagate_error(error, failure);
            return NULL;
        }
        g_error_free(failure);
    }
}

GArray *client_change(const JobFilter *filter, const Change *change, GError **error)
{
    Message *request = message_of(MESSAGE_CHANGE, job_filter_fields, filter);
    record_write(request, change_fields, change);
    g_autoptr(Message) reply = client_ask(request, error);
    if (!reply)
        return NULL;
    g_autoptr(GArray) results = g_array_new(FALSE, TRUE, sizeof(JobResult));
    g_array_set_clear_func(results, (GDestroyNotify)job_result_clear);
    for (Cursor body = message_body(reply); body.left > 0;) {
        g_array_set_size(results, results->len + 1);
        if (!record_read(&body, job_result_fields,
                         &g_array_index(results, JobResult, results->len - 1), error))
            return NULL;
    }
    return g_steal_pointer(&results);
}

void client_warn_if_stale(const json_t *report)
{
    static bool has_warned;
    const json_t *stale = json_object_get(report, "stale");
    if (!stale || has_warned)
        return;
    has_warned = true;
    Instant as_of = json_instant_at(stale, "as_of");
    g_autofree char *age = duration_format(json_instant_at(report, "now") - as_of);
    const char *cause = json_text_at(stale, "cause");
    if (as_of)
        log_line("warning: Slurm does not answer, so this is %s old (%s)", age, cause);
    else
        log_line("warning: Slurm does not answer, so nothing is known of it (%s)", cause);
}

json_t *client_ask_json(Message *request, GError **error)
{
    g_autoptr(Message) reply = client_ask(request, error);
    json_t *report = reply ? message_json(reply, error) : NULL;
    client_warn_if_stale(report);
    if (json_true_at(report, "delayed"))
        log_line("warning: this reaches Slurm once it answers again; see 'fatia doctor'");
    return report;
}

json_t *client_command(const CommandRequest *command, GError **error)
{
    return client_ask_json(message_of(MESSAGE_COMMAND, command_request_fields, command), error);
}

json_t *client_report(const char *command, const char *argument, GError **error)
{
    char *args[] = {(char *)argument, NULL};
    return client_command(&(CommandRequest){.name = (char *)command, .args = args}, error);
}

json_t *client_dry_run(const JobSpec *spec, GError **error)
{
    return client_ask_json(message_of(MESSAGE_DRY_RUN, job_spec_fields, spec), error);
}

#include "cli/client.h"

#include "base/calendar.h"
#include "base/each.h"
#include "base/error.h"
#include "base/fd.h"
#include "protocol/socket.h"

#include <fcntl.h>

static int connect_to_daemon(GError **error)
{
    const char *named = g_getenv("FATIA_SOCKET");
    const char *path = named && *named ? named : SYSTEM_STATE_DIR "/" SOCKET_NAME;
    int fd = socket_connect(AT_FDCWD, path);
    int cause = errno;
    if (fd < 0 && path != named) {
        g_autofree char *folder = personal_state_dir();
        g_autofree char *personal = g_build_filename(folder, SOCKET_NAME, NULL);
        fd = socket_connect(AT_FDCWD, personal);
    }
    if (fd < 0)
        fail(error, ERROR_UNREACHABLE,
             "no fatiad answers at %s (%s); start it, or set FATIA_SOCKET to its socket", path,
             g_strerror(cause));
    return fd;
}

Message *client_ask(Message *request, GError **error)
{
    auto_fd fd = connect_to_daemon(error);
    if (fd < 0)
        return NULL;
    message_send(fd, request, NULL); /* a daemon that hangs up may have said why */
    g_autoptr(Message) reply = message_receive(fd, LARGEST_REPLY, error);
    if (!reply && message_kind(request) == MESSAGE_SUBMIT)
        g_prefix_error(error, "the job may have been accepted, so look in squeue first: ");
    return reply && message_check_reply(reply, error) ? g_steal_pointer(&reply) : NULL;
}

static Message *ask_about(MessageKind kind, const JobFilter *filter, GError **error)
{
    g_autoptr(Message) request = message_create(kind);
    if (filter)
        record_write(request, job_filter_fields, filter);
    return client_ask(request, error);
}

static void listed_destroy(void *item)
{
    record_clear(job_fields, &((Listed *)item)->job);
    g_free(item);
}

static int by_id(const void *a, const void *b)
{
    return COMPARE((*(Listed *const *)a)->job.id, (*(Listed *const *)b)->job.id);
}

JobList *client_list(MessageKind kind, const JobFilter *filter, GError **error)
{
    g_autoptr(Message) reply = ask_about(kind, filter, error);
    if (!reply)
        return NULL;
    g_autoptr(JobList) list = g_new0(JobList, 1);
    list->jobs = g_ptr_array_new_with_free_func(listed_destroy);
    Unread body = message_body(reply);
    if (!record_read(&body, site_fields, &list->site, error))
        return NULL;
    list->zone = calendar_zone(list->site.timezone);
    while (body.left > 0) {
        Listed *listed = g_new0(Listed, 1);
        listed->list = list;
        g_ptr_array_add(list->jobs, listed);
        if (!record_read(&body, job_fields, &listed->job, error) ||
            !record_read(&body, standing_fields, &listed->standing, error))
            return NULL;
    }
    g_ptr_array_sort(list->jobs, by_id);
    return g_steal_pointer(&list);
}

JobList *client_site(GError **error)
{
    return client_list(MESSAGE_LIST, &(JobFilter){0}, error);
}

GArray *client_change(MessageKind kind, const JobFilter *filter, GError **error)
{
    g_autoptr(Message) reply = ask_about(kind, filter, error);
    if (!reply)
        return NULL;
    g_autoptr(GArray) results = g_array_new(FALSE, TRUE, sizeof(JobResult));
    g_array_set_clear_func(results, (GDestroyNotify)job_result_clear);
    for (Unread body = message_body(reply); body.left > 0;) {
        g_array_set_size(results, results->len + 1);
        if (!record_read(&body, job_result_fields,
                         &g_array_index(results, JobResult, results->len - 1), error))
            return NULL;
    }
    return g_steal_pointer(&results);
}

json_t *client_report(MessageKind kind, const JobFilter *filter, GError **error)
{
    g_autoptr(Message) reply = ask_about(kind, filter, error);
    if (!reply)
        return NULL;
    Unread body = message_body(reply);
    json_error_t flaw;
    json_t *report = json_loadb((const char *)body.next, body.left, 0, &flaw);
    if (!report)
        fail(error, ERROR_FAILED, "fatiad's answer cannot be read: %s", flaw.text);
    return report;
}

void job_list_destroy(JobList *list)
{
    record_clear(site_fields, &list->site);
    g_clear_pointer(&list->zone, g_time_zone_unref);
    g_ptr_array_unref(list->jobs);
    g_free(list);
}

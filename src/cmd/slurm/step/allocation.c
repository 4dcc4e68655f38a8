#include "cmd/slurm/step/allocation.h"

#include "base/error.h"
#include "base/log.h"
#include "client/client.h"
#include "client/resource_options.h"
#include "client/why.h"
#include "protocol/packet.h"

#include <inttypes.h>

#define FINAL_REPLY_TIMEOUT (3 * SECOND)

bool allocation_read_timeout(const JobOptions *options, Duration *timeout, GError **error)
{
    const char *text = options->value[OPT_IMMEDIATE];
    int64_t seconds = 1;
    bool is_valid = !text || !*text || request_read_count(options, OPT_IMMEDIATE, &seconds, error);
    *timeout = text ? seconds * SECOND : NEVER;
    return is_valid;
}

static void announce_queued(int64_t id)
{
    log_line("job %" PRId64 " queued and waiting for resources", id);
}

static void announce_pending(int64_t id)
{
    log_line("Pending job allocation %" PRId64, id);
    announce_queued(id);
}

static bool check_alive(const JobList *list, GError **error)
{
    const Job *job = &((const JobRow *)list->jobs->pdata[0])->job;
    return !job_has_ended(job) ||
           fail(error, ERROR_JOB_ENDED, "Job allocation %" PRId64 " has been revoked: %s", job->id,
                job->failure ? job->failure : job_state_name(job->state));
}

/* Whether the job waits again. A start is undone when the user directory does not answer. */
static bool is_queued_again(char *id)
{
    g_autoptr(JobList) list =
        client_list(&(JobFilter){.ids = (char *[]){id, NULL}, .states = ALL_STATES}, NULL);
    return list && list->jobs->len > 0 &&
           ((const JobRow *)list->jobs->pdata[0])->job.state == JOB_PENDING;
}

/* Waits for the job to start, and connects to its monitor. That monitor may have just given up. The
 * daemon then soon knows why, or undoes the start and perhaps repeats it, so one failure is tried
 * again. */
static MonitorConnection *connect_when_started(int64_t id, char *text, Duration timeout,
                                               GError **error)
{
    for (bool has_failed = false;;) {
        g_autoptr(JobList) started = client_await(MESSAGE_AWAIT_START, id, timeout, error);
        if (!started || !check_alive(started, error))
            return NULL;
        g_autoptr(GError) failure = NULL;
        MonitorConnection *monitor = monitor_connect(text, &failure);
        if (monitor)
            return monitor;
        if (is_queued_again(text))
            continue;
        g_autoptr(JobList) ended = client_await(MESSAGE_AWAIT, id, FINAL_REPLY_TIMEOUT, NULL);
        if (ended && !check_alive(ended, error))
            return NULL;
        bool is_queued = is_queued_again(text);
        if (has_failed && !is_queued) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
        has_failed = !is_queued;
    }
}

MonitorConnection *allocation_obtain(const JobSpec *spec, const Payload *payload,
                                     const JobOptions *options, int64_t *id, GError **error)
{
    Duration timeout = 0;
    g_autoptr(JobList) accepted = allocation_read_timeout(options, &timeout, error)
                                      ? client_submit(spec, payload, error)
                                      : NULL;
    if (!accepted)
        return NULL;
    *id = ((const JobRow *)accepted->jobs->pdata[0])->job.id;
    bool has_waited =
        !options->value[OPT_QUIET] && timeout > SECOND &&
        why_log_wait(*id, "", options->submitter == SALLOC ? announce_pending : announce_queued);

    g_autofree char *text = g_strdup_printf("%" PRId64, *id);
    MonitorConnection *monitor = connect_when_started(*id, text, timeout, error);
    if (monitor && spec->kind == KIND_INTERACTIVE) /* the job ends when this process does */
        packet_send(monitor->fd, message_create(MESSAGE_ATTACH), NULL, 0);
    if (monitor && has_waited)
        log_line("job %s has been allocated resources", text);
    return monitor;
}

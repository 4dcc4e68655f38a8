#include "daemon/jobs.h"

#include "base/clock.h"
#include "base/error.h"
#include "protocol/requests.h"

#include <inttypes.h>

static void write_job(void *reply, const Job *job, const Standing *standing)
{
    record_write(reply, job_fields, job);
    record_write(reply, standing_fields, standing);
}

Message *handle_list(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    g_auto(JobFilter) filter = {0};
    if (!record_read(&body, job_filter_fields, &filter, error))
        return NULL;
    const Policy *policy = daemon->policy;
    Site site = {clock_now(), policy->cluster, policy->timezone, .billing = policy->billing};
    if (policy->priority.order == ORDER_MULTIFACTOR)
        site.weights = policy->priority.weights;
    g_autoptr(Message) reply = message_create(MESSAGE_DONE);
    record_write(reply, site_fields, &site);
    return engine_list(daemon->engine, &filter, write_job, reply, error) ? g_steal_pointer(&reply)
                                                                         : NULL;
}

int64_t request_job_id(Unread body)
{
    g_auto(JobFilter) filter = {0};
    bool names_one =
        record_read(&body, job_filter_fields, &filter, NULL) && filter.ids && *filter.ids;
    return names_one ? job_id_parse(*filter.ids) : 0;
}

static void collect_id(void *ids, const Job *job, const Standing *standing)
{
    g_array_append_val(ids, job->id);
}

static bool explain_absence(Daemon *daemon, int64_t id, GError **error)
{
    g_autofree char *text = g_strdup_printf("%" PRId64, id);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (!engine_list(daemon->engine,
                     &(JobFilter){.ids = (char *[]){text, NULL}, .states = ALL_STATES}, collect_id,
                     found, error))
        return false;
    return found->len ? fail(error, ERROR_JOB_ENDED, "job %s has already ended", text)
                      : fail(error, ERROR_NO_SUCH_JOB, "there is no job %s", text);
}

static bool change(Daemon *daemon, const Caller *caller, const Job *job, EventKind kind,
                   GError **error)
{
    bool is_admin = caller_is_admin(daemon, caller);
    if (!is_admin && job->uid != caller->uid)
        return fail(error, ERROR_DENIED,
                    "job %" PRId64 " is %s's; only its owner or an admin may change it", job->id,
                    job->user);
    if (!is_admin && kind == EVENT_RELEASE && job->hold == HOLD_ADMIN)
        return fail(error, ERROR_DENIED, "an admin held job %" PRId64 "; ask one to release it",
                    job->id);
    return engine_change(daemon->engine, job, kind, caller->uid, error);
}

static Message *change_each(Daemon *daemon, const Caller *caller, Unread body, EventKind kind,
                            GError **error)
{
    g_auto(JobFilter) filter = {0};
    if (!record_read(&body, job_filter_fields, &filter, error))
        return NULL;
    filter.states &= ACTIVE_STATES;
    g_autoptr(GArray) ids =
        filter.ids ? job_filter_ids(&filter) : g_array_new(FALSE, FALSE, sizeof(int64_t));
    if (!filter.ids && !engine_list(daemon->engine, &filter, collect_id, ids, error))
        return NULL;

    Message *reply = message_create(MESSAGE_DONE);
    for (guint i = 0; i < ids->len; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        const Job *job = engine_find(daemon->engine, id);
        g_autoptr(GError) refusal = NULL;
        if (!job)
            explain_absence(daemon, id, &refusal);
        else if (job_filter_passes(&filter, job))
            change(daemon, caller, job, kind, &refusal);
        if (refusal)
            record_write(reply, job_result_fields,
                         &(JobResult){id, refusal->code, refusal->message});
    }
    return reply;
}

Message *handle_cancel(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    return change_each(daemon, caller, body, EVENT_CANCEL, error);
}

Message *handle_hold(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    return change_each(daemon, caller, body, EVENT_HOLD, error);
}

Message *handle_release(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    return change_each(daemon, caller, body, EVENT_RELEASE, error);
}

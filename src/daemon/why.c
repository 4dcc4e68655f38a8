/* why.c - a job's Explanation as JSON. The words are the client's. */
#include "base/error.h"
#include "daemon/jobs.h"
#include "daemon/report.h"

#include <inttypes.h>

static const char *const blocker_kinds[] = {
    [BLOCKER_HELD] = "held",
    [BLOCKER_POLICY] = "policy",
    [BLOCKER_CAP] = "cap",
    [BLOCKER_HARDWARE] = "hardware",
    [BLOCKER_SCATTERED] = "scattered",
    [BLOCKER_KEEP] = "kept_for_gpus",
    [BLOCKER_CAP_HELD] = "cap_held",
    [BLOCKER_PLANNED] = "planned",
    [BLOCKER_NO_BACKFILL] = "no_backfill",
};

static const char *const leads[] = {
    [LEAD_PROMISE] = "promise", [LEAD_FAIRSHARE] = "fairshare", [LEAD_AGE] = "age",
    [LEAD_QOS] = "qos",         [LEAD_SIZE] = "size",           [LEAD_NICE] = "nice",
};

typedef struct {
    Daemon *daemon;
    json_t *report;
} Inquiry;

static json_t *report_blocker(const Blocker *blocker, const GError *refusal)
{
    json_t *report = json_pack("{ss}", "kind", blocker_kinds[blocker->kind]);
    if (blocker->kind == BLOCKER_POLICY)
        json_object_set_new(report, "message", json_of_text(refusal->message));
    if (blocker->kind == BLOCKER_CAP || blocker->kind == BLOCKER_HARDWARE ||
        blocker->kind == BLOCKER_KEEP)
        json_object_update_new(
            report,
            json_pack("{ss sI sI sI sI}", "resource", resource_key(blocker->resource), "needed",
                      (json_int_t)blocker->needed, "in_use", (json_int_t)blocker->in_use, "limit",
                      (json_int_t)blocker->limit, "kept", (json_int_t)blocker->kept));
    if (blocker->job) {
        bool endless = job_is_running(blocker->job) && blocker->job->shape.time_limit == UNLIMITED;
        json_object_update_new(report, json_pack("{sI so so}", "job", (json_int_t)blocker->job->id,
                                                 "user", json_of_text(blocker->job->user), "time",
                                                 json_of_instant(endless ? 0 : blocker->time)));
    }
    return report;
}

static json_t *report_rival(const Rival *rival)
{
    return json_pack("{sI ss so}", "jobs", (json_int_t)rival->count, "because", leads[rival->lead],
                     "first", report_job(rival->first, &rival->standing));
}

static json_t *report_factors(const Factors *factors)
{
    return json_pack("{sf sf sf sf}", "fairshare", factors->fairshare, "age", factors->age, "qos",
                     factors->qos, "size", factors->size);
}

static json_t *report_remedies(const Remedies *remedies)
{
    json_t *report = report_resources(&remedies->each);
    json_object_set_new(report, "time_limit_seconds", json_of_duration(remedies->time_limit));
    return report;
}

static json_t *report_promise(const Policy *policy, const Job *job)
{
    if (!policy_makes_promises(policy))
        return json_null();
    Instant due = job->oldest_since ? job->oldest_since + policy->priority.promise_after : 0;
    return json_pack("{so so so}", "after_seconds",
                     json_of_duration(policy->priority.promise_after), "due", json_of_instant(due),
                     "start", json_of_instant(job->promised_start));
}

static void report_wait(const Inquiry *inquiry, const Job *job, const Standing *standing)
{
    const Policy *policy = inquiry->daemon->policy;
    g_auto(Explanation) explanation = engine_explain(inquiry->daemon->engine, job);
    json_t *report = inquiry->report;
    for (guint i = 0; i < explanation.blockers->len; i++)
        json_array_append_new(
            json_object_get(report, "blockers"),
            report_blocker(&g_array_index(explanation.blockers, Blocker, i), explanation.refusal));
    for (guint i = 0; i < explanation.rivals->len; i++)
        json_array_append_new(json_object_get(report, "ahead"),
                              report_rival(&g_array_index(explanation.rivals, Rival, i)));
    json_object_set_new(report, "would_start_now", report_remedies(&explanation.remedies));
    json_object_set_new(report, "promise", report_promise(policy, job));
    if (policy->priority.order == ORDER_MULTIFACTOR)
        json_object_set_new(report, "priority",
                            json_pack("{so so sI}", "factors", report_factors(&standing->factors),
                                      "weights", report_factors(&policy->priority.weights), "nice",
                                      (json_int_t)job->nice));
}

static void report_found(void *context, const Job *job, const Standing *standing)
{
    const Inquiry *inquiry = context;
    json_object_update_new(
        inquiry->report,
        json_pack("{so s[] s[]}", "job", report_job(job, standing), "blockers", "ahead"));
    if (job->state == JOB_PENDING)
        report_wait(inquiry, job, standing);
    else if (job_has_ended(job))
        json_object_set_new(inquiry->report, "outcome",
                            json_pack("{si si so}", "exit_code", job->exit_code, "signal",
                                      job->exit_signal, "failure", json_of_text(job->failure)));
}

Message *handle_why(Daemon *daemon, const Caller *caller, Unread body, GError **error)
{
    g_autofree char *id = g_strdup_printf("%" PRId64, request_job_id(body));
    g_autoptr(json_t) report = report_create(daemon->policy);
    JobFilter filter = {.ids = (char *[]){id, NULL}, .states = ALL_STATES};
    if (!engine_list(daemon->engine, &filter, report_found, &(Inquiry){daemon, report}, error))
        return NULL;
    if (json_object_get(report, "job"))
        return report_reply(g_steal_pointer(&report));
    fail(error, ERROR_NO_SUCH_JOB, "there is no job %s; squeue lists those that wait", id);
    return NULL;
}

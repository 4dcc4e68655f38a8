/* why.c - a job's Explanation as JSON. The words are the client's. */
#include "daemon/forecast/service.h"
#include "daemon/handlers/jobs.h"
#include "daemon/handlers/reservation_json.h"
#include "daemon/handlers/when.h"
#include "model/array.h"
#include "os/clock.h"

#include <inttypes.h>

static const char *const blocker_kinds[] = {
    [BLOCKER_HELD] = "held",
    [BLOCKER_BEGIN] = "begin",
    [BLOCKER_THROTTLE] = "throttle",
    [BLOCKER_PARTITION_DOWN] = "partition_down",
    [BLOCKER_DRAINED] = "drained",
    [BLOCKER_QUOTA] = "quota",
    [BLOCKER_OWN_RESERVATION] = "own_reservation",
    [BLOCKER_RESERVED] = "reserved",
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
    [DECIDED_BY_PROMISE] = "promise", [DECIDED_BY_FAIRSHARE] = "fairshare",
    [DECIDED_BY_AGE] = "age",         [DECIDED_BY_QOS] = "qos",
    [DECIDED_BY_SIZE] = "size",       [DECIDED_BY_NICE] = "nice",
};

static void report_outage(json_t *blocker, Engine *engine, const Job *job)
{
    const Partition *partition =
        name_table_find(&engine_policy(engine)->partitions, job->spec.partition);
    const Drain *drain = NULL;
    FOR_EACH(const Node, node, partition->nodes)
        if (!drain && (!job->shape.only_node || g_str_equal(job->shape.only_node, node->name)))
            drain = engine_find_drain(engine, false, node->name);
    if (!drain)
        json_object_set_new(blocker, "kind", json_string("gpu_withheld"));
    FOR_EACH(const Node, node, partition->nodes)
        for (int i = 0; !drain && i < node->machine.size.gpus; i++)
            if (machine_gpus_of_type(&node->machine, job->shape.gpu_type) & gpu_set_of(i))
                drain = engine_find_drain(engine, false, node->machine.gpus[i].uuid);
    json_object_set_new(blocker, "pause", drain_to_json(drain));
}

static json_t *report_blocker(Daemon *daemon, const Job *job, const Blocker *blocker,
                              const Explanation *explanation)
{
    json_t *report = json_pack("{ss}", "kind", blocker_kinds[blocker->kind]);
    if (blocker->kind == BLOCKER_BEGIN)
        json_object_set_new(report, "time", json_of_instant(job->spec.begin_time));
    if (blocker->kind == BLOCKER_THROTTLE)
        json_object_set_new(report, "limit", json_integer(job->array.throttle));
    if (blocker->kind == BLOCKER_PARTITION_DOWN)
        json_object_set_new(
            report, "pause",
            drain_to_json(engine_find_drain(daemon->engine, true, job->spec.partition)));
    if (blocker->kind == BLOCKER_DRAINED)
        report_outage(report, daemon->engine, job);
    if (blocker->kind == BLOCKER_POLICY)
        json_object_set_new(report, "message", json_of_text(explanation->refusal->message));
    if (blocker->reservation)
        json_object_set_new(
            report, "reservation",
            reservation_to_json(engine_policy(daemon->engine), blocker->reservation, clock_now()));
    if (blocker->kind == BLOCKER_QUOTA)
        json_object_update_new(report, json_pack("{sf sf sf sf sb}", "needed_gpu_hours",
                                                 explanation->quota_cost, "limit_gpu_hours",
                                                 explanation->quota.limit, "used_gpu_hours",
                                                 explanation->quota.used, "held_gpu_hours",
                                                 MAX(explanation->quota.held, 0), "needs_top_up",
                                                 !explanation->may_fit_quota));
    if (blocker->kind == BLOCKER_CAP || blocker->kind == BLOCKER_HARDWARE ||
        blocker->kind == BLOCKER_KEEP)
        json_object_update_new(
            report,
            json_pack("{ss sI sI sI sI}", "resource", resource_key(blocker->resource), "needed",
                      (json_int_t)blocker->needed, "in_use", (json_int_t)blocker->in_use, "limit",
                      (json_int_t)blocker->limit, "kept", (json_int_t)blocker->kept));
    if (blocker->cap) {
        json_object_set_new(report, "scope", json_string(limit_scopes[blocker->cap->scope].key));
        json_object_set_new(report, "subject", json_of_text(blocker->cap->subject));
    }
    if (blocker->job) {
        bool endless = job_is_running(blocker->job) && blocker->job->shape.time_limit == UNLIMITED;
        g_autofree char *label = job_label(blocker->job);
        json_object_update_new(report,
                               json_pack("{sI ss sb so so}", "job", (json_int_t)blocker->job->id,
                                         "label", label, "stuck", blocker->job->stuck_since != 0,
                                         "user", json_of_text(blocker->job->user), "time",
                                         json_of_instant(endless ? 0 : blocker->time)));
    }
    return report;
}

static json_t *jobs_ahead_to_json(const JobsAhead *jobs_ahead)
{
    return json_pack("{sI ss so}", "jobs", (json_int_t)jobs_ahead->count, "because",
                     leads[jobs_ahead->factor], "first",
                     job_to_json(jobs_ahead->first, &jobs_ahead->status));
}

static json_t *would_fit_to_json(const WouldFit *would_fit)
{
    json_t *report = resources_to_json(&would_fit->each);
    json_object_set_new(report, "time_limit_seconds", json_of_duration(would_fit->time_limit));
    return report;
}

static json_t *report_promise(const Policy *policy, const Job *job, const Explanation *explanation)
{
    if (!policy_makes_promises(policy))
        return json_null();
    const Job *holder = explanation->promise_holder;
    return json_pack("{so so so so}", "after_seconds",
                     json_of_duration(policy->priority.promise_after), "due",
                     json_of_instant(job->oldest_since ? explanation->promise_due : 0), "start",
                     json_of_instant(job->promised_start), "held_by",
                     holder ? job_to_json(holder, &(QueueStatus){0}) : json_null());
}

/* The nearest job on the way up from `parent` that can never start; or null. Only the first
 * condition of each is followed, so that the cost is that of a chain. */
static json_t *report_dead_end(Engine *engine, const Job *parent)
{
    enum { MAX_CHAIN_LENGTH = 100 };
    g_autoptr(Job) job = parent ? job_copy(parent) : NULL;
    for (int length = 0; job && job->state == JOB_PENDING &&
                         job->eligibility == ELIGIBLE_AFTER_DEPENDENCY && length < MAX_CHAIN_LENGTH;
         length++) {
        g_auto(Dependency) dependency = {0};
        dependency_parse(job->spec.dependency, &dependency, NULL);
        g_autoptr(Job) child = g_steal_pointer(&job);
        if (!dependency.needs_one && dependency.conditions->len > 0)
            job = engine_find_parent(engine, child,
                                     &g_array_index(dependency.conditions, Condition, 0));
    }
    return job && job->state == JOB_PENDING && job->eligibility == ELIGIBLE_NEVER
               ? job_to_json(job, &(QueueStatus){WAIT_NEVER})
               : json_null();
}

static void report_dependency(json_t *blockers, Engine *engine, const Job *job)
{
    enum { MAX_PARENTS = 100 };
    g_auto(Dependency) dependency = {0};
    dependency_parse(job->spec.dependency, &dependency, NULL);
    FOR_EACH_CONDITION(condition, &dependency) {
        if (json_array_size(blockers) >= MAX_PARENTS ||
            (job->eligibility == ELIGIBLE_NEVER && !condition->has_failed))
            continue;
        g_autoptr(Job) parent = engine_find_parent(engine, job, condition);
        json_array_append_new(
            blockers,
            json_pack("{ss ss sb sb sb sI so so}", "kind", "dependency", "condition",
                      condition_word(condition->kind), "failed", condition->has_failed, "never",
                      job->eligibility == ELIGIBLE_NEVER, "one_is_enough", dependency.needs_one,
                      "delay_seconds", (json_int_t)(condition->minutes * MINUTE / SECOND), "parent",
                      parent ? job_to_json(parent, &(QueueStatus){0}) : json_null(), "dead_end",
                      report_dead_end(engine, parent)));
    }
}

static bool can_never_start(const json_t *blockers, const QueueStatus *status)
{
    bool is_hopeless = status->wait == WAIT_NEVER || status->wait >= WAIT_INVALID_ACCOUNT;
    FOR_EACH_JSON(blocker, blockers)
        is_hopeless |= json_is_true(json_object_get(blocker, "needs_top_up")) ||
                       (json_is_object(json_object_get(blocker, "dead_end")) &&
                        !json_is_true(json_object_get(blocker, "one_is_enough")));
    return is_hopeless;
}

static json_t *report_forecast(const ForecastService *forecast_service, const Job *job,
                               const QueueStatus *status, const Explanation *explanation)
{
    StartRange start_range;
    bool is_known = forecast_service_start_range(forecast_service, job, status, &start_range);
    return start_range_to_json(
        is_known ? start_range : forecast_service_first_guess(forecast_service, job, explanation),
        !is_known);
}

static json_t *report_other_parts(const Job *job)
{
    g_autofree char *text = g_strdup_printf("It is a part of heterogeneous job %" PRId64
                                            ", and starts only when all the parts can.",
                                            job->het_id);
    return json_pack("{ss ss}", "kind", "slurm", "message", text);
}

static void report_wait(json_t *report, Daemon *daemon, const Job *job, const QueueStatus *status)
{
    const Policy *policy = engine_policy(daemon->engine);
    g_auto(Explanation) explanation = engine_explain(daemon->engine, job);
    report_dependency(json_object_get(report, "blockers"), daemon->engine, job);
    json_t *blockers = json_object_get(report, "blockers");
    if (job->owner_state != USER_VALID) {
        g_autofree char *cause = user_state_describe(job->owner_state, job->user, job->uid);
        json_array_append_new(
            blockers, json_pack("{ss so}", "kind", "owner", "message", json_of_text(cause)));
    }
    bool is_explained = status->wait < WAIT_CAP_CPUS;
    bool is_overruled = status->slurm_reason && status->wait < WAIT_OTHER_RULE;
    for (guint i = 0; i < explanation.blockers->len; i++) {
        const Blocker *blocker = &g_array_index(explanation.blockers, Blocker, i);
        is_explained |= blocker->kind == (is_overruled ? BLOCKER_CAP : BLOCKER_POLICY);
        if (blocker->kind != BLOCKER_POLICY || !is_overruled)
            json_array_append_new(blockers, report_blocker(daemon, job, blocker, &explanation));
    }
    if (status->slurm_reason &&
        (!is_explained || status->wait == WAIT_OTHER_RULE || json_array_size(blockers) == 0)) {
        g_autofree char *meaning = engine_explain_reason(status->slurm_reason);
        json_array_insert_new(
            blockers, 0, json_pack("{ss so}", "kind", "slurm", "message", json_of_text(meaning)));
        explanation.would_fit = (WouldFit){0}; /* they would answer what is not in its way */
    }
    if (job->het_id)
        json_array_append_new(blockers, report_other_parts(job));
    for (guint i = 0; i < explanation.ahead->len; i++)
        json_array_append_new(json_object_get(report, "ahead"),
                              jobs_ahead_to_json(&g_array_index(explanation.ahead, JobsAhead, i)));
    json_object_set_new(report, "would_start_now", would_fit_to_json(&explanation.would_fit));
    json_object_set_new(report, "promise", report_promise(policy, job, &explanation));
    json_object_set_new(report, "unlimited_jobs", json_array());
    FOR_EACH(const Job, running, explanation.unlimited)
        json_array_append_new(json_object_get(report, "unlimited_jobs"),
                              job_to_json(running, &(QueueStatus){0}));
    json_object_set_new(report, "forecast",
                        report_forecast(daemon->forecast_service, job, status, &explanation));
    json_object_set_new(report, "can_never_start",
                        json_boolean(can_never_start(json_object_get(report, "blockers"), status)));
    if (policy->priority.order == ORDER_MULTIFACTOR)
        json_object_set_new(report, "priority",
                            json_pack("{ss so so sI}", "algorithm",
                                      algorithm_name(policy->fairshare.algorithm), "factors",
                                      factors_to_json(&status->factors), "weights",
                                      weights_to_json(policy), "nice", (json_int_t)job->spec.nice));
}

bool handle_why(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    const Caller *caller = ctx->client;
    QueueStatus status;
    g_autoptr(Job) job = find_one_job(daemon, caller, arg_word(ctx, 0), true, &status, error);
    if (!job)
        return false;

    json_t *report = ctx->report;
    json_object_update_new(
        report, json_pack("{so s[] s[]}", "job", job_to_json(job, &status), "blockers", "ahead"));
    if (job->het_id)
        json_object_set_new(
            report, "het_job",
            json_sprintf("%" PRId64 "+%" PRId64, job->het_id, job->id - job->het_id));
    if (job->state == JOB_PENDING)
        report_wait(report, daemon, job, &status);
    else if (job_has_ended(job))
        json_object_set_new(report, "outcome",
                            json_pack("{si si so}", "exit_code", job->exit_code, "signal",
                                      job->exit_signal, "failure", json_of_text(job->failure)));
    return true;
}

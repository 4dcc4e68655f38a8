/* why.c - a job's Explanation as JSON, and in the sentences of text/wait_text.h. */
#include "daemon/auth/redact.h"
#include "daemon/forecast/service.h"
#include "daemon/handlers/jobs.h"
#include "daemon/handlers/reservation_json.h"
#include "daemon/handlers/when.h"
#include "model/array.h"
#include "os/clock.h"
#include "protocol/requests.h"
#include "slurmctl/reasons.h"
#include "text/wait_text.h"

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

static const char *const deciding_factors[] = {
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
            drain = engine_find_drain(engine, node->name, DRAIN_NODE);
    if (!drain)
        json_object_set_new(blocker, "kind", json_string("gpu_withheld"));
    FOR_EACH(const Node, node, partition->nodes)
        for (int i = 0; !drain && i < node->machine.size.gpus; i++)
            if (machine_gpus_of_type(&node->machine, job->shape.gpu_type) & gpu_set_of(i))
                drain = engine_find_drain(engine, node->machine.gpus[i].uuid, DRAIN_GPU);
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
            drain_to_json(engine_find_drain(daemon->engine, job->spec.partition, DRAIN_PARTITION)));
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
                     deciding_factors[jobs_ahead->factor], "first",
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

/* Returns the nearest job on the way up from `parent` that can never start, or NULL. Only the first
 * condition of each is followed, so that the cost is that of a chain. */
static Job *find_dead_end(Engine *engine, const Job *parent)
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
    bool is_dead_end = job && job->state == JOB_PENDING && job->eligibility == ELIGIBLE_NEVER;
    return is_dead_end ? g_steal_pointer(&job) : NULL;
}

/* Adds a blocker for each condition. Returns whether the job needs a parent that can never start.
 */
static bool report_dependency(json_t *blockers, Engine *engine, const Job *job)
{
    enum { MAX_PARENTS = 100 };
    bool has_dead_end = false;
    g_auto(Dependency) dependency = {0};
    dependency_parse(job->spec.dependency, &dependency, NULL);
    FOR_EACH_CONDITION(condition, &dependency) {
        if (json_array_size(blockers) >= MAX_PARENTS ||
            (job->eligibility == ELIGIBLE_NEVER && !condition->has_failed))
            continue;
        g_autoptr(Job) parent = engine_find_parent(engine, job, condition);
        g_autoptr(Job) dead_end = find_dead_end(engine, parent);
        has_dead_end |= dead_end != NULL;
        json_array_append_new(
            blockers,
            json_pack("{ss ss sb sb sb sI so so}", "kind", "dependency", "condition",
                      condition_word(condition->kind), "failed", condition->has_failed, "never",
                      job->eligibility == ELIGIBLE_NEVER, "one_is_enough", dependency.needs_one,
                      "delay_seconds", (json_int_t)(condition->minutes * MINUTE / SECOND), "parent",
                      parent ? job_to_json(parent, &(QueueStatus){0}) : json_null(), "dead_end",
                      dead_end ? job_to_json(dead_end, &(QueueStatus){WAIT_NEVER}) : json_null()));
    }
    return has_dead_end && !dependency.needs_one;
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

/* Takes ownership of `message`. */
static json_t *report_message(const char *kind, char *message)
{
    g_autofree char *text = message;
    return json_pack("{ss so}", "kind", kind, "message", json_of_text(text));
}

static bool has_blocker(const Explanation *explanation, BlockerKind kind)
{
    for (guint i = 0; i < explanation->blockers->len; i++)
        if (g_array_index(explanation->blockers, Blocker, i).kind == kind)
            return true;
    return false;
}

/* Whether Slurm's reason is one that the scheduler knows. A refusal by the policy is then not the
 * cause of the wait. */
static bool slurm_overrules_policy(const QueueStatus *status)
{
    return status->slurm_reason && status->wait < WAIT_OTHER_RULE;
}

/* Whether the scheduler's blockers account for the reason that Slurm gives. */
static bool explains_reason(const Explanation *explanation, const QueueStatus *status)
{
    if (status->wait < WAIT_CAP_CPUS)
        return true;
    return status->wait != WAIT_OTHER_RULE &&
           has_blocker(explanation, slurm_overrules_policy(status) ? BLOCKER_CAP : BLOCKER_POLICY);
}

static void report_wait(json_t *report, Daemon *daemon, const Job *job, const QueueStatus *status)
{
    const Policy *policy = engine_policy(daemon->engine);
    g_auto(Explanation) explanation = engine_explain(daemon->engine, job);
    json_t *blockers = json_array();
    bool has_dead_end = report_dependency(blockers, daemon->engine, job);
    if (job->owner_state != USER_VALID)
        json_array_append_new(
            blockers,
            report_message("owner", user_state_describe(job->owner_state, job->user, job->uid)));
    for (guint i = 0; i < explanation.blockers->len; i++) {
        const Blocker *blocker = &g_array_index(explanation.blockers, Blocker, i);
        if (blocker->kind != BLOCKER_POLICY || !slurm_overrules_policy(status))
            json_array_append_new(blockers, report_blocker(daemon, job, blocker, &explanation));
    }
    if (status->slurm_reason &&
        (!explains_reason(&explanation, status) || json_array_size(blockers) == 0)) {
        json_array_insert_new(blockers, 0,
                              report_message("slurm", slurm_explain(status->slurm_reason)));
        explanation.would_fit = (WouldFit){0}; /* A smaller request would not remove that cause. */
    }
    if (job->het_id)
        json_array_append_new(
            blockers,
            report_message("slurm", g_strdup_printf("It is a part of heterogeneous job %" PRId64
                                                    ", and starts only when all the parts can.",
                                                    job->het_id)));
    json_t *ahead = json_array();
    for (guint i = 0; i < explanation.ahead->len; i++)
        json_array_append_new(ahead,
                              jobs_ahead_to_json(&g_array_index(explanation.ahead, JobsAhead, i)));
    json_t *unlimited = json_array();
    FOR_EACH(const Job, running, explanation.unlimited)
        json_array_append_new(unlimited, job_to_json(running, &(QueueStatus){0}));
    bool needs_top_up = has_blocker(&explanation, BLOCKER_QUOTA) && !explanation.may_fit_quota;
    bool is_invalid = status->wait == WAIT_NEVER || status->wait >= WAIT_INVALID_ACCOUNT;

    json_object_set_new(report, "blockers", blockers);
    json_object_set_new(report, "ahead", ahead);
    json_object_set_new(report, "would_start_now", would_fit_to_json(&explanation.would_fit));
    json_object_set_new(report, "promise", report_promise(policy, job, &explanation));
    json_object_set_new(report, "unlimited_jobs", unlimited);
    json_object_set_new(report, "forecast",
                        report_forecast(daemon->forecast_service, job, status, &explanation));
    json_object_set_new(report, "can_never_start",
                        json_boolean(is_invalid || needs_top_up || has_dead_end));
    if (policy->priority.order == ORDER_MULTIFACTOR)
        json_object_set_new(report, "priority",
                            json_pack("{ss so so sI}", "algorithm",
                                      algorithm_name(policy->fairshare.algorithm), "factors",
                                      factors_to_json(&status->factors), "weights",
                                      weights_to_json(policy), "nice", (json_int_t)job->spec.nice));
}

/* The report is redacted first, so that no sentence can tell what is hidden from the caller. */
static void add_sentences(json_t *report, const Daemon *daemon, const Caller *caller,
                          Language language)
{
    redact_json(daemon, caller, report);
    Locale locale = {language, clock_now(), daemon->policy->zone};
    json_object_set_new(report, "sentences", wait_text_explain(&locale, report, caller->name));
}

bool handle_why(Context *ctx, GError **error)
{
    Daemon *daemon = ctx->daemon;
    const Caller *caller = ctx->client;
    Language language;
    if (!language_parse(arg_option(ctx, "language"), &language, error))
        return false;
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
    if (job->state == JOB_PENDING) {
        report_wait(report, daemon, job, &status);
        add_sentences(report, daemon, caller, language);
    }
    if (job_has_ended(job))
        json_object_set_new(report, "outcome",
                            json_pack("{si si so}", "exit_code", job->exit_code, "signal",
                                      job->exit_signal, "failure", json_of_text(job->failure)));
    return true;
}

/* why.c - a job's Explanation as JSON, and in the sentences of text/wait_text.h. */
#include "daemon/auth/redact.h"
#include "daemon/forecast/service.h"
#include "daemon/handlers/jobs.h"
#include "daemon/handlers/reservation.h"
#include "model/array.h"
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

/* Adds the drained node that keeps the job waiting. If there is none, it adds the withheld GPU. */
static void set_outage(json_t *blocker, Engine *engine, const Job *job)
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

static json_t *blocker_to_json(const Context *ctx, const Job *job, const Blocker *blocker,
                               const Explanation *explanation)
{
    BlockerKind kind = blocker->kind;
    json_t *report = JSON_OF({"kind", json_string(blocker_kinds[kind])});
    if (kind == BLOCKER_BEGIN)
        JSON_SET(report, {"time", json_of_instant(job->spec.begin_time)});
    if (kind == BLOCKER_THROTTLE)
        JSON_SET(report, {"limit", json_integer(job->array.throttle)});
    if (kind == BLOCKER_PARTITION_DOWN)
        JSON_SET(report, {"pause", drain_to_json(engine_find_drain(ctx->engine, job->spec.partition,
                                                                   DRAIN_PARTITION))});
    if (kind == BLOCKER_DRAINED)
        set_outage(report, ctx->engine, job);
    if (kind == BLOCKER_POLICY)
        JSON_SET(report, {"message", json_of_text(explanation->refusal->message)});
    if (blocker->reservation)
        JSON_SET(report, {"reservation",
                          reservation_to_json(ctx->live_policy, blocker->reservation, ctx->now)});
    if (kind == BLOCKER_QUOTA)
        JSON_SET(report, {"needed_gpu_hours", json_real(explanation->quota_cost)},
                 {"limit_gpu_hours", json_real(explanation->quota.limit)},
                 {"used_gpu_hours", json_real(explanation->quota.used)},
                 {"held_gpu_hours", json_real(MAX(explanation->quota.held, 0))},
                 {"needs_top_up", json_boolean(!explanation->may_fit_quota)});
    if (kind == BLOCKER_CAP || kind == BLOCKER_HARDWARE || kind == BLOCKER_KEEP)
        JSON_SET(report, {"resource", json_string(resource_key(blocker->resource))},
                 {"needed", json_integer(blocker->needed)},
                 {"in_use", json_integer(blocker->in_use)}, {"limit", json_integer(blocker->limit)},
                 {"kept", json_integer(blocker->kept)});
    if (blocker->cap)
        JSON_SET(report, {"scope", json_string(limit_scopes[blocker->cap->scope].key)},
                 {"subject", json_of_text(blocker->cap->subject)});
    if (blocker->job) {
        const Job *other = blocker->job;
        bool is_endless = job_is_running(other) && other->shape.time_limit == UNLIMITED;
        g_autofree char *label = job_label(other);
        JSON_SET(report, {"job", json_integer(other->id)}, {"label", json_string(label)},
                 {"stuck", json_boolean(other->stuck_since)}, {"user", json_of_text(other->user)},
                 {"time", json_of_instant(is_endless ? 0 : blocker->time)});
    }
    return report;
}

static json_t *other_job_to_json(const Job *job, WaitReason wait)
{
    return job ? job_to_json(job, &(QueueStatus){wait}) : json_null();
}

static json_t *promise_to_json(const Policy *policy, const Job *job, const Explanation *explanation)
{
    if (!policy_makes_promises(policy))
        return json_null();
    return JSON_OF({"after_seconds", json_of_duration(policy->priority.promise_after)},
                   {"due", json_of_instant(job->oldest_since ? explanation->promise_due : 0)},
                   {"start", json_of_instant(job->promised_start)},
                   {"held_by", other_job_to_json(explanation->promise_holder, 0)});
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

/* Adds a blocker for each condition. Returns whether a needed parent can never start. */
static bool add_dependencies(json_t *blockers, Engine *engine, const Job *job)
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
        json_t *blocker =
            JSON_OF({"kind", json_string("dependency")},
                    {"condition", json_string(condition_word(condition->kind))},
                    {"failed", json_boolean(condition->has_failed)},
                    {"never", json_boolean(job->eligibility == ELIGIBLE_NEVER)},
                    {"one_is_enough", json_boolean(dependency.needs_one)},
                    {"delay_seconds", json_integer(condition->minutes * MINUTE / SECOND)},
                    {"parent", other_job_to_json(parent, 0)},
                    {"dead_end", other_job_to_json(dead_end, WAIT_NEVER)});
        json_array_append_new(blockers, blocker);
    }
    return has_dead_end && !dependency.needs_one;
}

/* Takes ownership of `message`. */
static json_t *message_to_json(const char *kind, char *message)
{
    g_autofree char *text = message;
    return JSON_OF({"kind", json_string(kind)}, {"message", json_of_text(text)});
}

static bool has_blocker(const Explanation *explanation, BlockerKind kind)
{
    FOR_EACH_ELEMENT(const Blocker, blocker, explanation->blockers)
        if (blocker->kind == kind)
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

static void explain_wait(Context *ctx, const Job *job, const QueueStatus *status)
{
    const Daemon *daemon = ctx->daemon;
    const Policy *policy = ctx->live_policy;
    g_auto(Explanation) explanation = engine_explain(daemon->engine, job);
    json_t *blockers = json_array();
    bool has_dead_end = add_dependencies(blockers, daemon->engine, job);
    if (job->owner_state != USER_VALID)
        json_array_append_new(
            blockers,
            message_to_json("owner", user_state_describe(job->owner_state, job->user, job->uid)));
    FOR_EACH_ELEMENT(const Blocker, blocker, explanation.blockers)
        if (blocker->kind != BLOCKER_POLICY || !slurm_overrules_policy(status))
            json_array_append_new(blockers, blocker_to_json(ctx, job, blocker, &explanation));
    if (status->slurm_reason &&
        (!explains_reason(&explanation, status) || json_array_size(blockers) == 0)) {
        json_array_insert_new(blockers, 0,
                              message_to_json("slurm", slurm_explain(status->slurm_reason)));
        explanation.would_fit = (WouldFit){0}; /* A smaller request would not remove that cause. */
    }
    if (job->het_id) {
        char *message = g_strdup_printf("It is a part of heterogeneous job %" PRId64
                                        ", and starts only when all the parts can.",
                                        job->het_id);
        json_array_append_new(blockers, message_to_json("slurm", message));
    }
    json_t *ahead = json_array();
    FOR_EACH_ELEMENT(const JobsAhead, jobs, explanation.ahead)
        json_array_append_new(ahead,
                              JSON_OF({"jobs", json_integer(jobs->count)},
                                      {"because", json_string(deciding_factors[jobs->factor])},
                                      {"first", job_to_json(jobs->first, &jobs->status)}));
    json_t *unlimited = json_array();
    FOR_EACH(const Job, running, explanation.unlimited)
        json_array_append_new(unlimited, other_job_to_json(running, 0));
    json_t *would_fit = resources_to_json(explanation.would_fit.each);
    JSON_SET(would_fit, {"time_limit_seconds", json_of_duration(explanation.would_fit.time_limit)});
    StartRange range;
    bool has_forecast = forecast_service_start_range(daemon->forecast_service, job, status, &range);
    if (!has_forecast)
        range = forecast_service_first_guess(daemon->forecast_service, job, &explanation);
    bool needs_top_up = has_blocker(&explanation, BLOCKER_QUOTA) && !explanation.may_fit_quota;
    bool is_invalid = status->wait == WAIT_NEVER || status->wait >= WAIT_INVALID_ACCOUNT;

    JSON_SET(ctx->report, {"blockers", blockers}, {"ahead", ahead}, {"would_start_now", would_fit},
             {"promise", promise_to_json(policy, job, &explanation)}, {"unlimited_jobs", unlimited},
             {"forecast", start_range_to_json(range, !has_forecast)},
             {"can_never_start", json_boolean(is_invalid || needs_top_up || has_dead_end)});
    if (policy->priority.order == ORDER_MULTIFACTOR) {
        const char *algorithm = algorithm_name(policy->fairshare.algorithm);
        JSON_SET(ctx->report, {"priority", JSON_OF({"algorithm", json_string(algorithm)},
                                                   {"factors", factors_to_json(&status->factors)},
                                                   {"weights", weights_to_json(policy)},
                                                   {"nice", json_integer(job->spec.nice)})});
    }
}

bool handle_why(Context *ctx, GError **error)
{
    Locale locale = {.now = ctx->now, .zone = ctx->policy->zone};
    if (!language_parse(arg_option(ctx, "language"), &locale.language, error))
        return false;
    QueueStatus status;
    g_autoptr(Job) job = arg_job(ctx, true, &status, error);
    if (!job)
        return false;

    json_t *report = ctx->report;
    JSON_SET(report, {"job", job_to_json(job, &status)}, {"blockers", json_array()},
             {"ahead", json_array()});
    if (job->het_id)
        JSON_SET(report, {"het_job", json_sprintf("%" PRId64 "+%" PRId64, job->het_id,
                                                  job->id - job->het_id)});
    if (job->state == JOB_PENDING) {
        explain_wait(ctx, job, &status);
        /* Redact first, so that no sentence can reveal what is hidden from the caller. */
        redact_json(ctx->daemon, ctx->caller, report);
        JSON_SET(report, {"sentences", wait_text_explain(&locale, report, ctx->caller_name)});
    }
    if (job_has_ended(job))
        JSON_SET(report, {"outcome", JSON_OF({"exit_code", json_integer(job->exit_code)},
                                             {"signal", json_integer(job->exit_signal)},
                                             {"failure", json_of_text(job->failure)})});
    return true;
}

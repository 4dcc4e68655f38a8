/* when.c - when a job would start and what it would cost, before it is submitted.
 *
 * The job is a candidate in a forecast, for which the request waits. `fatia when` adds smaller
 * candidates, and shows those that would start much sooner.
 *
 * On a cluster the client first tests the job with Slurm, and sends the result as a TestedJob.
 * Slurm decides whether the job is accepted and what it costs, and a forecast stands only if
 * Slurm's answer allows it. */
#include "base/size.h"
#include "daemon/forecast/service.h"
#include "daemon/handlers/jobs.h"
#include "model/array.h"
#include "os/clock.h"
#include "slurmctl/reservations.h"

#include <string.h>

/* A smaller request is suggested if it halves the wait, and saves this much. */
#define MIN_SAVING (2 * MINUTE)

enum { MAX_NAME_LENGTH = 256, MAX_TRES_LENGTH = 4096 };

#define MAX_VALUE 1e15

/* A start that is this near counts as "at once". */
#define SOON MINUTE

/* When the job of a dry run would start. */
typedef struct {
    Instant now;
    bool is_simulated; /* the scheduler has accepted the job */
    Instant planned;   /* 0 if there is no plan */
    StartRange range;
    bool is_first_guess;
    bool is_from_slurm; /* Slurm's answer has replaced the plan and the range */
    char *obstacle;     /* owned; what it would wait for that no forecast simulates; or NULL */
} StartEstimate;

/* A name becomes an argument of Slurm's commands, where a comma would add another name. */
static bool is_name(const char *text)
{
    return text && *text && strlen(text) <= MAX_NAME_LENGTH && g_utf8_validate(text, -1, NULL) &&
           !strpbrk(text, ",\"' \t\n");
}

/* Reads the TestedJob that follows the job in a request. Returns NULL if it is malformed, or on one
 * server. The client's values affect only its own answer. */
static TestedJob *tested_read(const Daemon *daemon, Cursor *body)
{
    g_autoptr(TestedJob) tested = g_new0(TestedJob, 1);
    if (daemon->local || !record_read(body, tested_job_fields, tested, NULL))
        return NULL;
    bool is_valid =
        is_name(tested->account) && is_name(tested->partition) && is_name(tested->qos) &&
        (!tested->partition_qos || is_name(tested->partition_qos)) && tested->tres &&
        strlen(tested->tres) <= MAX_TRES_LENGTH && g_utf8_validate(tested->tres, -1, NULL) &&
        tested->billing >= 0 && tested->billing <= MAX_VALUE && tested->usage_factor >= 0 &&
        tested->usage_factor <= MAX_VALUE;
    tested->time_limit = CLAMP(tested->time_limit, 0, UNLIMITED);
    tested->wait = MIN(tested->wait, UNLIMITED);
    return is_valid ? g_steal_pointer(&tested) : NULL;
}

/* Puts the job into the terms of the scheduler's policy, with Slurm's price. */
static void tested_translate(const TestedJob *tested, Engine *engine, Job *job)
{
    const Policy *live = engine_policy(engine);
    const Reservation *named =
        slurm_reservation_named(engine_decisions(engine), job->spec.reservation);
    if (named) { /* A job that names one of Fatia's may still run outside it. */
        g_free(job->spec.reservation);
        job->spec.reservation = named->slurm.is_external ? reservation_label(named) : NULL;
    }
    job->billing = tested->billing;
    if (job->spec.qos && g_str_has_prefix(job->spec.qos, QUOTA_QOS_PREFIX) &&
        !name_table_find(&live->qos, job->spec.qos))
        g_clear_pointer(&job->spec.qos, g_free);
}

/* Fills in a job and its dry run where the scheduler refuses what Slurm accepts. */
static void tested_fill_in(const TestedJob *tested, Job *job, DryRun *dry_run)
{
    const ResourceRequest *asked = &job->spec.request;
    int64_t nodes = CLAMP(asked->nodes, 1, UINT16_MAX);
    record_set_text(&job->spec.account, tested->account);
    record_set_text(&job->spec.partition, tested->partition);
    record_set_text(&job->spec.qos, tested->qos);
    job->shape.nodes = nodes;
    job->shape.each = (Resources){CLAMP(asked->cpus_per_task, 1, INT32_MAX),
                                  CLAMP(asked->memory, 0, INT64_MAX / nodes),
                                  (CLAMP(asked->gpus, 0, INT32_MAX) + nodes - 1) / nodes};
    job->shape.time_limit = tested->time_limit;
    job->usage_factor = tested->usage_factor;
    double hours = (double)array_size(job) * (double)tested->time_limit / HOUR;
    *dry_run = (DryRun){.start = NEVER,
                        .cost = tested->billing * tested->usage_factor * hours,
                        .factor = NAN,
                        .factor_after = NAN};
}

/* Returns what the job would wait for that a forecast does not simulate, or NULL. */
static char *describe_obstacle(const char *reason, const TestedJob *tested, const JobLimit *limit)
{
    if (limit->effect == LIMIT_TOO_SMALL)
        return g_strdup_printf("it is over the limit %s", limit->description);
    if (limit->effect == LIMIT_UNKNOWN)
        return g_strdup_printf("Slurm did not report its limits (%s)", limit->description);
    if (limit->effect == LIMIT_OTHER_USE ||
        (limit->effect == LIMIT_OWN_USE && !g_str_has_prefix(reason, "QOS")))
        return g_strdup_printf("too little is left of the limit %s", limit->description);
    if (tested->busy_license)
        return g_strdup_printf("too few licences for %.100s are free", tested->busy_license);
    return NULL;
}

static void replace_forecast(StartEstimate *estimate, Instant start)
{
    estimate->planned = start;
    estimate->range = (StartRange){start, start, start};
    estimate->is_first_guess = false;
    estimate->is_from_slurm = true;
}

/* Slurm's test does not backfill: it delays a job by as long as the waiting ones would keep the
 * partition's nodes busy. Only a wait beyond that shows an obstacle that the forecast has missed.
 */
static bool has_unknown_obstacle(Engine *engine, const TestedJob *tested)
{
    const Partition *partition =
        name_table_find(&engine_policy(engine)->partitions, tested->partition);
    if (tested->wait <= SOON || !partition)
        return tested->wait < 0 || tested->wait > SOON;
    double cpus = 0;
    FOR_EACH(const Node, node, partition->nodes)
        cpus += (double)node->machine.size.cpus;
    double backlog = 0;
    g_autoptr(GPtrArray) waiting = engine_active_jobs(engine, STATE_BIT(JOB_PENDING));
    FOR_EACH(const Job, job, waiting) {
        double part = MAX((double)job->shape.nodes / partition->nodes->len,
                          (double)job_total(job).cpus / cpus);
        if (!job->hold && g_str_equal(job->spec.partition, partition->name))
            backlog += part * (double)job->shape.time_limit;
    }
    return (double)(tested->wait - SOON) > backlog;
}

/* Corrects the scheduler's estimate by what Slurm has said. */
static void tested_correct(StartEstimate *estimate, Engine *engine, const ForecastRequest *request,
                           const Job *job, const QueueStatus *status)
{
    const TestedJob *tested = request->tested;
    const JobLimit *limit = &request->limit;
    Instant own = estimate->range.likely;
    bool is_contradicted =
        own && own <= estimate->now + SOON && has_unknown_obstacle(engine, tested);
    estimate->obstacle = describe_obstacle(queue_status_reason(status, job), tested, limit);

    /* Slurm's estimate ignores holds, dependencies and the user's caps. */
    bool has_other_wait = job->hold || job->spec.dependency || limit->effect == LIMIT_OWN_USE;
    if (estimate->obstacle) {
        replace_forecast(estimate, 0);
    } else if (!estimate->is_simulated || is_contradicted ||
               (tested->needs_slurms_estimate && !has_other_wait)) {
        replace_forecast(estimate,
                         has_other_wait || tested->wait < 0 ? 0 : estimate->now + tested->wait);
        if (tested->wait < 0)
            estimate->obstacle = g_strdup("the nodes that it needs are reserved or out of service");
    }
}

/* Returns the most that would start now. If nothing would, returns half, in whole units. */
static int64_t less_than(int64_t asked, int64_t fitting, int64_t unit)
{
    return fitting ? fitting : asked / unit / 2 * unit;
}

typedef enum { LESS_TIME, FEWER_GPUS, FEWER_CPUS, LESS_MEMORY, REDUCTION_COUNT } Reduction;

/* Reduces one value of a request. Returns false if it cannot be smaller. */
static bool reduce(ResourceRequest *asked, Reduction reduction, const Job *whole,
                   const WouldFit *would_fit)
{
    Resources total = job_total(whole);
    Duration limit = whole->shape.time_limit;
    asked->gpus = total.gpus;
    asked->gpus_per_node = asked->gpus_per_task = 0;
    switch (reduction) {
    case LESS_TIME:
        asked->time_limit =
            less_than(limit == UNLIMITED ? 0 : limit, would_fit->time_limit, MINUTE);
        return asked->time_limit;
    case FEWER_GPUS:
        asked->gpus = less_than(total.gpus, would_fit->each.gpus, 1);
        return asked->gpus;
    case FEWER_CPUS:
        asked->tasks = asked->tasks_per_node = asked->cpus_per_gpu = asked->min_cpus = 0;
        asked->cpus_per_task = less_than(total.cpus, would_fit->each.cpus, 1);
        return asked->cpus_per_task;
    default:
        asked->memory_per_cpu = asked->memory_per_gpu = 0;
        asked->memory = less_than(total.memory, would_fit->each.memory, GIB);
        return asked->memory;
    }
}

/* Adds the job if it would be accepted, and then the smaller ones if they are wanted. */
static void add_candidates(Engine *engine, GPtrArray *candidates, const Job *sent,
                           bool with_smaller)
{
    DryRun dry_run;
    g_autoptr(Job) whole = job_copy(sent);
    if (sent->hold || !engine_dry_run(engine, whole, &dry_run, NULL))
        return;
    g_ptr_array_add(candidates, g_steal_pointer(&whole));
    WouldFit would_fit = dry_run.would_fit;
    with_smaller &= dry_run.start > clock_now();
    for (Reduction reduction = 0; with_smaller && reduction < REDUCTION_COUNT; reduction++) {
        g_autoptr(Job) smaller = job_copy(sent);
        if (reduce(&smaller->spec.request, reduction, candidates->pdata[0], &would_fit) &&
            engine_dry_run(engine, smaller, &dry_run, NULL))
            g_ptr_array_add(candidates, g_steal_pointer(&smaller));
    }
}

ForecastRequest *prepare_dry_run(Daemon *daemon, const Caller *caller, const Message *message)
{
    Cursor body = message_body(message);
    g_autoptr(Job) sent = read_submission(daemon, caller, &body, NULL);
    if (!sent)
        return NULL;
    g_autoptr(TestedJob) tested = tested_read(daemon, &body);
    if (tested)
        tested_translate(tested, daemon->engine, sent);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func((GDestroyNotify)job_destroy);
    add_candidates(daemon->engine, candidates, sent, message_kind(message) == MESSAGE_WHEN);
    if (candidates->len == 0 && !tested)
        return NULL;
    ForecastRequest *request =
        forecast_service_ask_candidates(daemon->forecast_service, g_steal_pointer(&candidates));
    request->tested = g_steal_pointer(&tested);
    request->user = g_strdup(caller->name);
    request->uid = caller->uid;
    return request;
}

static json_t *sooner_to_json(const ForecastRequest *request, Instant now)
{
    json_t *list = json_array();
    for (guint i = 1; request && i < request->candidates->len; i++) {
        const Job *job = request->candidates->pdata[i];
        StartRange range = start_range_within(request->start_ranges[i], now, NEVER);
        Duration wait = range.likely - now;
        Duration before =
            request->start_ranges->likely ? request->start_ranges->likely - now : UNLIMITED;
        if (!range.likely || 2 * wait > before || before - wait < MIN_SAVING)
            continue;
        json_t *item = resources_to_json(job_total(job));
        JSON_SET(item, {"time_limit_seconds", json_of_duration(job->shape.time_limit)},
                 {"forecast", start_range_to_json(range, false)});
        json_array_append_new(list, item);
    }
    return list;
}

static StartEstimate estimate_start(const ForecastRequest *request, const Job *job,
                                    const DryRun *dry_run)
{
    Instant planned = dry_run->start == NEVER ? 0 : dry_run->start;
    StartEstimate estimate = {.now = clock_now() / SECOND * SECOND,
                              .planned = planned,
                              .is_first_guess = request && request->has_failed};
    if (request && request->candidates->len > 0)
        estimate.range = start_range_within(*request->start_ranges, estimate.now, NEVER);
    if (estimate.is_first_guess && job->eligibility != ELIGIBLE_AFTER_DEPENDENCY)
        estimate.range = (StartRange){planned, planned, planned};
    return estimate;
}

Message *handle_dry_run(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_autoptr(Job) job = read_submission(daemon, caller, &body, error);
    if (!job)
        return NULL;
    const ForecastRequest *request = caller->forecast_request;
    const TestedJob *tested = request ? request->tested : NULL;
    if (tested)
        tested_translate(tested, daemon->engine, job);
    DryRun dry_run;
    g_autoptr(GError) refusal = NULL;
    bool is_simulated = engine_dry_run(daemon->engine, job, &dry_run, tested ? &refusal : error);
    if (!is_simulated && !tested)
        return NULL;
    if (!is_simulated)
        tested_fill_in(tested, job, &dry_run);
    StartEstimate estimate = estimate_start(request, job, &dry_run);
    estimate.is_simulated = is_simulated;
    if (tested)
        tested_correct(&estimate, daemon->engine, request, job, &dry_run.status);

    const Policy *policy = engine_policy(daemon->engine);
    const Partition *partition = name_table_find(&policy->partitions, job->spec.partition);
    const Node *node = partition ? partition->nodes->pdata[0] : NULL;
    json_t *forecast = start_range_to_json(estimate.range, estimate.is_first_guess);
    if (estimate.is_from_slurm)
        json_object_set_new(forecast, "from_slurm", json_true());
    json_t *report =
        JSON_SET(json_reply_create(daemon), {"job", job_to_json(job, &dry_run.status)},
                 {"node", json_of_text(node ? node->name : NULL)},
                 {"start", json_of_instant(estimate.planned)}, {"forecast", forecast},
                 {"sooner", sooner_to_json(estimate.is_from_slurm ? NULL : request, estimate.now)});
    if (tested)
        JSON_SET(report, {"obstacle", json_of_text(estimate.obstacle)},
                 {"can_never_start", json_boolean(request->limit.effect == LIMIT_TOO_SMALL)});
    g_free(estimate.obstacle);

    bool has_end = job->shape.time_limit != UNLIMITED;
    JSON_SET(report, {"billing", billing_to_json(&policy->billing)},
             {"usage_factor", json_real(job->usage_factor)},
             {"cost_per_hour", json_real(job->billing * job->usage_factor)},
             {"cost", has_end ? json_real(dry_run.cost) : json_null()},
             {"algorithm", json_string(algorithm_name(policy->fairshare.algorithm))},
             {"factor", json_of_number(dry_run.factor)},
             {"factor_after", has_end ? json_of_number(dry_run.factor_after) : json_null()},
             {"half_life_seconds", json_of_duration(policy->fairshare.half_life)});
    if (refusal && refusal->code == ERROR_QUOTA)
        JSON_SET(report, {"over_quota", json_of_text(refusal->message)});
    return json_reply(report);
}

#include "daemon/handlers/when.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/size.h"
#include "daemon/forecast/service.h"
#include "daemon/handlers/jobs.h"
#include "daemon/handlers/submit.h"
#include "daemon/handlers/when_slurm.h"
#include "os/clock.h"
#include "protocol/requests.h"

/* A smaller request is worth telling of if it halves the wait, and saves this much. */
#define WORTH_SAVING (2 * MINUTE)

json_t *start_range_to_json(StartRange start_range, bool is_first_guess)
{
    if (!start_range.likely)
        return json_null();
    return json_pack("{so so so sb}", "p10", json_of_instant(start_range.early), "p50",
                     json_of_instant(start_range.likely), "p90", json_of_instant(start_range.late),
                     "first_guess", is_first_guess);
}

ForecastRequest *prepare_list(Daemon *daemon, const Caller *caller, Cursor body)
{
    g_auto(JobFilter) filter = {0};
    return record_read(&body, job_filter_fields, &filter, NULL) && filter.with_forecasts
               ? forecast_service_ask_queue(daemon->forecast_service)
               : NULL;
}

/* Takes over the job, and adds it if it would be accepted. */
static bool add_draft(Daemon *daemon, GPtrArray *candidates, Job *job, DryRun *dry_run)
{
    bool is_accepted = job && engine_dry_run(daemon->engine, job, dry_run, NULL);
    if (is_accepted)
        g_ptr_array_add(candidates, job);
    else if (job)
        job_destroy(job);
    return is_accepted;
}

/* Returns the most that would start now. If nothing would, returns half, in whole units. */
static int64_t less_than(int64_t asked, int64_t fitting, int64_t unit)
{
    return fitting ? fitting : asked / unit / 2 * unit;
}

typedef enum { LESS_TIME, FEWER_GPUS, FEWER_CPUS, LESS_MEMORY, SAVING_COUNT } Reduction;

/* Changes one figure of a request. False if there is nothing to save on it. */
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
static void add_drafts(Daemon *daemon, GPtrArray *candidates, const Job *sent, bool with_savings)
{
    DryRun dry_run;
    if (sent->hold || !add_draft(daemon, candidates, job_copy(sent), &dry_run))
        return;
    WouldFit would_fit = dry_run.would_fit;
    with_savings &= dry_run.start > clock_now();
    for (Reduction reduction = 0; with_savings && reduction < SAVING_COUNT; reduction++) {
        g_autoptr(Job) smaller = job_copy(sent);
        if (reduce(&smaller->spec.request, reduction, candidates->pdata[0], &would_fit))
            add_draft(daemon, candidates, g_steal_pointer(&smaller), &dry_run);
    }
}

static ForecastRequest *ask(Daemon *daemon, const Caller *caller, Cursor body, bool with_savings)
{
    g_autoptr(Job) sent = read_submission(daemon, caller, &body, NULL);
    if (!sent)
        return NULL;
    g_autoptr(TestedJob) tested = tested_read(daemon, &body);
    if (tested)
        tested_translate(tested, daemon->engine, sent);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new_with_free_func((GDestroyNotify)job_destroy);
    add_drafts(daemon, candidates, sent, with_savings);
    if (candidates->len == 0 && !tested)
        return NULL;
    ForecastRequest *forecast_request =
        forecast_service_ask_candidates(daemon->forecast_service, g_steal_pointer(&candidates));
    forecast_request->tested = g_steal_pointer(&tested);
    forecast_request->user = g_strdup(caller->name);
    forecast_request->uid = caller->uid;
    return forecast_request;
}

ForecastRequest *prepare_dry_run(Daemon *daemon, const Caller *caller, Cursor body)
{
    return ask(daemon, caller, body, false);
}

ForecastRequest *prepare_when(Daemon *daemon, const Caller *caller, Cursor body)
{
    return ask(daemon, caller, body, true);
}

static json_t *report_sooner(const ForecastRequest *forecast_request, Instant now)
{
    json_t *list = json_array();
    for (guint i = 1; forecast_request && i < forecast_request->candidates->len; i++) {
        const Job *draft = forecast_request->candidates->pdata[i];
        StartRange start_range = start_range_within(forecast_request->start_ranges[i], now, NEVER);
        Duration wait = start_range.likely - now;
        Duration before = forecast_request->start_ranges->likely
                              ? forecast_request->start_ranges->likely - now
                              : UNLIMITED;
        if (!start_range.likely || 2 * wait > before || before - wait < WORTH_SAVING)
            continue;
        Resources total = job_total(draft);
        json_t *item = resources_to_json(&total);
        json_object_set_new(item, "time_limit_seconds", json_of_duration(draft->shape.time_limit));
        json_object_set_new(item, "forecast", start_range_to_json(start_range, false));
        json_array_append_new(list, item);
    }
    return list;
}

static void report_cost(json_t *report, const Policy *policy, const Job *job, const DryRun *dry_run)
{
    bool has_end = job->shape.time_limit != UNLIMITED;
    json_object_set_new(report, "billing", billing_to_json(&policy->billing));
    json_object_set_new(report, "usage_factor", json_real(job->usage_factor));
    json_object_set_new(report, "cost_per_hour", json_real(job->billing * job->usage_factor));
    json_object_set_new(report, "cost", has_end ? json_real(dry_run->cost) : json_null());
    json_object_set_new(report, "algorithm",
                        json_string(algorithm_name(policy->fairshare.algorithm)));
    json_object_set_new(report, "factor", json_of_number(dry_run->factor));
    json_object_set_new(report, "factor_after",
                        has_end ? json_of_number(dry_run->factor_after) : json_null());
    json_object_set_new(report, "half_life_seconds", json_of_duration(policy->fairshare.half_life));
}

static Outlook find_outlook(const ForecastRequest *forecast_request, const Job *job,
                            const DryRun *dry_run)
{
    Instant planned = dry_run->start == NEVER ? 0 : dry_run->start;
    Outlook outlook = {.now = clock_now() / SECOND * SECOND,
                       .planned = planned,
                       .is_first_guess = forecast_request && forecast_request->has_failed};
    if (forecast_request && forecast_request->candidates->len > 0)
        outlook.range = start_range_within(*forecast_request->start_ranges, outlook.now, NEVER);
    if (outlook.is_first_guess && job->eligibility != ELIGIBLE_AFTER_DEPENDENCY)
        outlook.range = (StartRange){planned, planned, planned};
    return outlook;
}

static void report_outlook(json_t *report, const Outlook *outlook,
                           const ForecastRequest *forecast_request)
{
    json_t *forecast = start_range_to_json(outlook->range, outlook->is_first_guess);
    if (outlook->is_from_slurm)
        json_object_set_new(forecast, "from_slurm", json_true());
    json_object_set_new(report, "start", json_of_instant(outlook->planned));
    json_object_set_new(report, "forecast", forecast);
    json_object_set_new(report, "sooner",
                        outlook->is_from_slurm ? json_array()
                                               : report_sooner(forecast_request, outlook->now));
    if (!forecast_request || !forecast_request->tested)
        return;
    json_object_set_new(report, "obstacle", json_of_text(outlook->obstacle));
    json_object_set_new(report, "can_never_start",
                        json_boolean(forecast_request->limit.effect == LIMIT_TOO_SMALL));
}

Message *handle_dry_run(Daemon *daemon, const Caller *caller, Cursor body, GError **error)
{
    g_autoptr(Job) job = read_submission(daemon, caller, &body, error);
    if (!job)
        return NULL;
    const ForecastRequest *forecast_request = caller->forecast_request;
    const TestedJob *tested = forecast_request ? forecast_request->tested : NULL;
    if (tested)
        tested_translate(tested, daemon->engine, job);
    DryRun dry_run;
    g_autoptr(GError) refusal = NULL;
    bool is_simulated = engine_dry_run(daemon->engine, job, &dry_run, tested ? &refusal : error);
    if (!is_simulated && !tested)
        return NULL;
    if (!is_simulated)
        tested_fill_in(tested, job, &dry_run);
    const Partition *partition =
        name_table_find(&engine_policy(daemon->engine)->partitions, job->spec.partition);
    const Node *node = partition ? partition->nodes->pdata[0] : NULL;
    Outlook outlook = find_outlook(forecast_request, job, &dry_run);
    outlook.is_simulated = is_simulated;
    if (tested)
        tested_correct(&outlook, daemon->engine, forecast_request, job, &dry_run.status);

    json_t *report = json_reply_create(daemon);
    json_object_set_new(report, "job", job_to_json(job, &dry_run.status));
    json_object_set_new(report, "node", json_of_text(node ? node->name : NULL));
    report_outlook(report, &outlook, forecast_request);
    g_free(outlook.obstacle);
    report_cost(report, engine_policy(daemon->engine), job, &dry_run);
    if (refusal && refusal->code == ERROR_QUOTA)
        json_object_set_new(report, "over_quota", json_of_text(refusal->message));
    return json_reply(report);
}

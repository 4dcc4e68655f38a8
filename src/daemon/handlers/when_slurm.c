#include "daemon/handlers/when_slurm.h"

#include "model/array.h"
#include "slurmctl/reservations.h"

#include <string.h>

enum { MAX_NAME_LENGTH = 256, MAX_TRES_LENGTH = 4096 };

#define MAX_VALUE 1e15

/* A start that is this near counts as "at once". */
#define SOON MINUTE

/* It becomes an argument of Slurm's commands, where a comma would add another name. */
static bool is_name(const char *text)
{
    return text && *text && strlen(text) <= MAX_NAME_LENGTH && g_utf8_validate(text, -1, NULL) &&
           !strpbrk(text, ",\"' \t\n");
}

static bool is_figure(double figure)
{
    return figure >= 0 && figure <= MAX_VALUE;
}

TestedJob *tested_read(const Daemon *daemon, Cursor *body)
{
    g_autoptr(TestedJob) tested = g_new0(TestedJob, 1);
    if (engine_local(daemon->engine) || !record_read(body, tested_job_fields, tested, NULL))
        return NULL;
    bool is_sound =
        is_name(tested->account) && is_name(tested->partition) && is_name(tested->qos) &&
        (!tested->partition_qos || is_name(tested->partition_qos)) && tested->tres &&
        strlen(tested->tres) <= MAX_TRES_LENGTH && g_utf8_validate(tested->tres, -1, NULL) &&
        is_figure(tested->billing) && is_figure(tested->usage_factor);
    tested->time_limit = CLAMP(tested->time_limit, 0, UNLIMITED);
    tested->wait = MIN(tested->wait, UNLIMITED);
    return is_sound ? g_steal_pointer(&tested) : NULL;
}

void tested_translate(const TestedJob *tested, Engine *engine, Job *job)
{
    const Policy *live = engine_policy(engine);
    const Reservation *named =
        slurm_reservation_named(engine_decisions(engine), job->spec.reservation);
    if (named) { /* naming one of Fatia's does not keep a job inside it */
        g_free(job->spec.reservation);
        job->spec.reservation = named->slurm.is_external ? reservation_label(named) : NULL;
    }
    job->billing = tested->billing;
    if (job->spec.qos && g_str_has_prefix(job->spec.qos, QUOTA_QOS_PREFIX) &&
        !name_table_find(&live->qos, job->spec.qos))
        g_clear_pointer(&job->spec.qos, g_free);
}

void tested_fill_in(const TestedJob *tested, Job *job, DryRun *dry_run)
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

/* NULL if nothing is known to be in the way that a forecast does not follow. */
static char *describe_obstacle(const char *reason, const TestedJob *tested, const JobLimit *limit)
{
    if (limit->effect == LIMIT_TOO_SMALL)
        return g_strdup_printf("it is over the limit %s", limit->description);
    if (limit->effect == LIMIT_UNKNOWN)
        return g_strdup_printf("Slurm did not tell its limits (%s)", limit->description);
    if (limit->effect == LIMIT_OTHER_USE ||
        (limit->effect == LIMIT_OWN_USE && !g_str_has_prefix(reason, "QOS")))
        return g_strdup_printf("too little is left of the limit %s", limit->description);
    if (tested->busy_license)
        return g_strdup_printf("too few licences for %.100s are free", tested->busy_license);
    return NULL;
}

static void replace_forecast(Outlook *outlook, Instant start)
{
    outlook->planned = start;
    outlook->range = (StartRange){start, start, start};
    outlook->is_first_guess = false;
    outlook->is_from_slurm = true;
}

typedef struct {
    const Partition *partition;
    double cpus;  /* of the partition */
    double delay; /* as a Duration */
} Backlog;

static void add_to_backlog(void *context, const Job *job, const QueueStatus *status)
{
    Backlog *backlog = context;
    if (job->hold || !g_str_equal(job->spec.partition, backlog->partition->name))
        return;
    double part = MAX((double)job->shape.nodes / backlog->partition->nodes->len,
                      (double)job_total(job).cpus / backlog->cpus);
    backlog->delay += part * (double)job->shape.time_limit;
}

/* Slurm's test does not backfill: it delays a job by as long as the waiting ones would keep the
 * partition's nodes busy. Only a wait beyond that shows an obstacle that the forecast has missed.
 */
static bool has_unknown_obstacle(Engine *engine, const TestedJob *tested)
{
    Backlog backlog = {name_table_find(&engine_policy(engine)->partitions, tested->partition)};
    if (tested->wait <= SOON || !backlog.partition)
        return tested->wait < 0 || tested->wait > SOON;
    FOR_EACH(const Node, node, backlog.partition->nodes)
        backlog.cpus += (double)node->machine.size.cpus;
    engine_list(engine, &(JobFilter){.states = STATE_BIT(JOB_PENDING)}, add_to_backlog, &backlog,
                NULL);
    return (double)(tested->wait - SOON) > backlog.delay;
}

void tested_correct(Outlook *outlook, Engine *engine, const ForecastRequest *forecast_request,
                    const Job *job, const QueueStatus *status)
{
    const TestedJob *tested = forecast_request->tested;
    const JobLimit *limit = &forecast_request->limit;
    Instant own = outlook->range.likely;
    bool is_contradicted =
        own && own <= outlook->now + SOON && has_unknown_obstacle(engine, tested);
    outlook->obstacle = describe_obstacle(queue_status_reason(status, job), tested, limit);

    /* Slurm's estimate ignores holds, dependencies and the user's caps. */
    bool has_other_wait = job->hold || job->spec.dependency || limit->effect == LIMIT_OWN_USE;
    if (outlook->obstacle) {
        replace_forecast(outlook, 0);
    } else if (!outlook->is_simulated || is_contradicted ||
               (tested->needs_slurms_estimate && !has_other_wait)) {
        replace_forecast(outlook,
                         has_other_wait || tested->wait < 0 ? 0 : outlook->now + tested->wait);
        if (tested->wait < 0)
            outlook->obstacle = g_strdup("the nodes that it needs are reserved or out of service");
    }
}

/* running_job.c - what a running job's owner should know while there is still time. */
#include "alerts/rules.h"
#include "model/mail.h"

#include <inttypes.h>

#define NEAR_MEMORY_LIMIT 0.9

static const char *cause_of(const AlertContext *alerts, const Job *job, const char *wording,
                            int64_t detail)
{
    return alert_printf(alerts, "run %" PRId64 " %s %" PRId64, job->key, wording, detail);
}

/* Raises the alert once in a run, unless `spec` has a cause of its own. */
static void alert_owner(const AlertContext *alerts, const Job *job, AlertSpec *spec)
{
    if (!spec->cause)
        spec->cause = cause_of(alerts, job, spec->wording, 0);
    spec->job = job;
    spec->singles = job->array.id ? 1 : SINGLE_JOBS;
    alert_raise(alerts, spec);
}

static void check_time(const AlertContext *alerts, const Job *job)
{
    const double thresholds[] = {alerts->policy->alerts.near_time_limit,
                                 job->spec.mail_types & MAIL_TIME_LIMIT_90 ? 0.9 : 0,
                                 job->spec.mail_types & MAIL_TIME_LIMIT_80 ? 0.8 : 0,
                                 job->spec.mail_types & MAIL_TIME_LIMIT_50 ? 0.5 : 0};
    Duration limit = job->shape.time_limit;
    Duration elapsed = job_elapsed(job, alerts->now);
    double passed = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(thresholds); i++)
        if ((double)elapsed >= thresholds[i] * (double)limit)
            passed = MAX(passed, thresholds[i]);
    if (passed == 0 || elapsed >= limit || limit == UNLIMITED)
        return;
    /* A threshold is alerted again only if an extension has moved it past its last alert. */
    const char *cause = cause_of(alerts, job, "near_time_limit", llround(passed * 100));
    Instant alerted = store_alerted_at(alerts->store, cause);
    if (alerted && (double)(alerted - job->start_time + SECOND) < passed * (double)limit)
        store_set_alerted(alerts->store, cause, 0);
    AlertSpec spec = {
        .wording = "near_time_limit",
        .values = {WITH_NUMBER("used", passed), WITH_TIME("end", job->start_time + limit)},
        .cause = cause};
    alert_owner(alerts, job, &spec);
}

static void check_memory(const AlertContext *alerts, const Job *job, const RunStats *stats)
{
    double used = (double)stats->sample.memory;
    double limit = (double)job->shape.each.memory;
    if (used < NEAR_MEMORY_LIMIT * limit || used > limit)
        return;
    AlertSpec spec = {.wording = "near_memory_limit",
                      .values = {WITH_NUMBER("used", used), WITH_NUMBER("limit", limit)}};
    alert_owner(alerts, job, &spec);
}

static void check_quiet(const AlertContext *alerts, const Job *job, const RunStats *stats)
{
    Duration quiet = run_stats_quiet_time(stats);
    if (quiet < alerts->policy->alerts.stalled.over)
        return;
    const Resources *held = &job->shape.each;
    AlertSpec spec = {.wording = stats->is_interactive ? "forgotten_shell" : "stalled",
                      .values = {WITH_TIME("idle", quiet), WITH_NUMBER("cpus", held->cpus),
                                 WITH_NUMBER("memory", held->memory),
                                 WITH_NONZERO("gpus", held->gpus)}};
    alert_owner(alerts, job, &spec);
}

static void check_gpus(const AlertContext *alerts, const Job *job, const RunStats *stats)
{
    FOR_EACH(const GpuUse, gpu, stats->gpus) {
        Duration idle = run_stats_idle_time(stats, gpu_index);
        if (idle < alerts->policy->alerts.idle_gpu.over)
            continue;
        AlertSpec spec = {
            .wording = "idle_gpu",
            .values = {WITH_NUMBER("gpu", gpu->index), WITH_TIME("idle", idle),
                       WITH_NUMBER("threshold", alerts->policy->alerts.idle_gpu.below)}};
        alert_owner(alerts, job, &spec);
        return;
    }
}

void alert_on_running_job(const AlertContext *alerts, const Job *job, const RunStats *stats)
{
    if (job->state != JOB_RUNNING)
        return;
    check_time(alerts, job);
    check_memory(alerts, job, stats);
    check_quiet(alerts, job, stats);
    check_gpus(alerts, job, stats);
}

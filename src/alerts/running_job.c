/* running_job.c - what a running job's owner should hear of while there is still time. */
#include "alerts/rules.h"
#include "model/array.h"
#include "model/mail.h"

#include <inttypes.h>

#define NEAR_MEMORY_LIMIT 0.9

typedef struct {
    const AlertContext *alerts;
    const Job *job;
    const RunStats *stats;
} RunningJob;

/* Each is raised once in a run, and again only for another `detail`. */
typedef struct {
    const char *kind;
    const char *verb, *plural_verb;
    int64_t detail;
} Symptom;

static const char *cause_of(const RunningJob *of, const char *kind, int64_t detail)
{
    return alert_printf(of->alerts, "run %" PRId64 " %s %" PRId64, of->job->key, kind, detail);
}

static void tell(const RunningJob *of, Symptom symptom, const char *message)
{
    const AlertContext *alerts = of->alerts;
    const Job *job = of->job;
    alert_raise(alerts, &(AlertSpec){symptom.kind, cause_of(of, symptom.kind, symptom.detail),
                                     alert_printf(alerts, "%s %s", alert_name_job(alerts, job),
                                                  symptom.verb),
                                     message, job->user, .job = job,
                                     .plural = alert_name_jobs(alerts, job, symptom.plural_verb),
                                     .singles = job->array.id ? 1 : SINGLE_JOBS});
}

static const char *label_of(const RunningJob *of)
{
    return pool_keep(of->alerts->strings, job_label(of->job));
}

static const char *describe_price(const RunningJob *of)
{
    g_autofree char *held = resources_format(&of->job->shape.each);
    return alert_printf(of->alerts, "It keeps %s from others, and you are charged for that", held);
}

static void check_time(const RunningJob *of)
{
    const AlertContext *alerts = of->alerts;
    const Job *job = of->job;
    const double marks[] = {alerts->policy->alerts.near_time_limit,
                            job->spec.mail_types & MAIL_TIME_LIMIT_90 ? 0.9 : 0,
                            job->spec.mail_types & MAIL_TIME_LIMIT_80 ? 0.8 : 0,
                            job->spec.mail_types & MAIL_TIME_LIMIT_50 ? 0.5 : 0};
    Duration limit = job->shape.time_limit;
    Duration elapsed = job_elapsed(job, alerts->now);
    double passed = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        passed = (double)elapsed >= marks[i] * (double)limit ? MAX(passed, marks[i]) : passed;
    if (passed == 0 || elapsed >= limit || limit == UNLIMITED)
        return;
    /* A mark is told again only if an extension has moved it past the time that it was told. */
    int64_t percent = llround(passed * 100);
    const char *cause = cause_of(of, "near_time_limit", percent);
    Instant told = store_alerted_at(alerts->store, cause);
    if (told && (double)(told - job->start_time + SECOND) < passed * (double)limit)
        store_set_alerted(alerts->store, cause, 0);
    tell(of,
         (Symptom){"near_time_limit",
                   alert_printf(alerts, "has used %s of its time limit",
                                pool_percent(alerts->strings, passed)),
                   "are near their time limit", percent},
         alert_printf(alerts,
                      "It will be stopped at %s, in %s. Have it save its work, or ask an admin for "
                      "'scontrol update JobId=%s TimeLimit+=60'.",
                      alert_time(alerts, job->start_time + limit),
                      pool_duration(alerts->strings, limit - elapsed), label_of(of)));
}

static void check_memory(const RunningJob *of)
{
    StringPool *strings = of->alerts->strings;
    double used = (double)of->stats->sample.memory;
    double limit = (double)of->job->shape.each.memory;
    if (used >= NEAR_MEMORY_LIMIT * limit && used <= limit)
        tell(of,
             (Symptom){"near_memory_limit", "is near its memory limit",
                       "are near their memory limit"},
             pool_printf(
                 strings,
                 "It uses %s of its %s, and is ended if it needs more. Have it save its work, "
                 "and ask for more --mem next time.",
                 pool_size(strings, used), pool_size(strings, limit)));
}

static void check_quiet(const RunningJob *of)
{
    const AlertContext *alerts = of->alerts;
    Duration quiet = run_stats_quiet_time(of->stats);
    if (quiet < alerts->policy->alerts.stalled.over)
        return;
    const char *length = pool_duration(alerts->strings, quiet);
    if (of->stats->is_interactive)
        tell(of, (Symptom){"forgotten_shell", "looks like a forgotten shell", "look forgotten"},
             alert_printf(alerts,
                          "Nothing has run in it for %s. %s. Leave it, or run 'scancel %s'.",
                          length, describe_price(of), label_of(of)));
    else
        tell(of, (Symptom){"stalled", "has stalled", "have stalled"},
             alert_printf(
                 alerts,
                 "For %s it has used next to no CPU, GPU or storage. %s. Look at its log; if it "
                 "hangs, run 'scancel %s'.",
                 length, describe_price(of), label_of(of)));
}

static void check_gpus(const RunningJob *of)
{
    const AlertContext *alerts = of->alerts;
    const Policy *policy = alerts->policy;
    FOR_EACH(const GpuUse, gpu, of->stats->gpus) {
        Duration idle = run_stats_idle_time(of->stats, gpu_index);
        if (idle < policy->alerts.idle_gpu.over)
            continue;
        tell(of, (Symptom){"idle_gpu", "holds an idle GPU", "hold an idle GPU"},
             alert_printf(alerts,
                          "GPU %" PRId64
                          " has been under %s busy for %s, and you are charged for it all "
                          "the same. 'fatia job %s' shows each of its GPUs. If it needs fewer, run "
                          "'scancel %s' and submit it again.",
                          gpu->index, pool_percent(alerts->strings, policy->alerts.idle_gpu.below),
                          pool_duration(alerts->strings, idle), label_of(of), label_of(of)));
        return;
    }
}

void alert_on_running_job(const AlertContext *alerts, const Job *job, const RunStats *stats)
{
    const RunningJob of = {alerts, job, stats};
    if (job->state != JOB_RUNNING)
        return;
    check_time(&of);
    check_memory(&of);
    check_quiet(&of);
    check_gpus(&of);
}

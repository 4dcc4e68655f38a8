#include "alerts/gpus.h"

#include "alerts/rules.h"
#include "model/array.h"

#include <inttypes.h>

enum { SINGLE_GPUS = 8 };

static void tell_admins(const AlertContext *alerts, const Gpu *gpu, const char *kind,
                        const char *cause, const char *verb, const char *message)
{
    alert_raise(alerts, &(AlertSpec){.kind = kind,
                                     .cause = cause,
                                     .title = alert_printf(alerts, "GPU %u %s", gpu->index, verb),
                                     .message = message,
                                     .to_admins = true,
                                     .plural = alert_printf(alerts, "times, a GPU %s", verb),
                                     .singles = SINGLE_GPUS});
}

void alert_gpu_withheld(const AlertContext *alerts, const Gpu *gpu, GpuCause cause,
                        const char *reason)
{
    const CauseInfo *info = gpu_cause_info(cause);
    const char *card = gpu->model
                           ? alert_printf(alerts, "The card is %s (%s).", gpu->uuid, gpu->model)
                           : "The policy counts on it.";
    /* A trial may be repeated each hour. */
    const char *once = cause == CAUSE_ON_TRIAL ? alert_printf(alerts, "%s on trial on day %" PRId64,
                                                              gpu->uuid, alerts->now / DAY)
                                               : NULL;
    tell_admins(alerts, gpu, info->alert, once, "is withheld",
                alert_printf(alerts, "%s. %s It is withheld until %s. %s", reason, card,
                             info->until, info->fix));
}

void alert_gpu_fails_jobs(const AlertContext *alerts, const Gpu *gpu, unsigned count,
                          int64_t last_job)
{
    tell_admins(
        alerts, gpu, "gpu_fails_jobs",
        alert_printf(alerts, "%s fails jobs on day %" PRId64, gpu->uuid, alerts->now / DAY),
        "may be failing jobs",
        alert_printf(
            alerts,
            "Its last %u jobs ended with an error within a minute; the last was job %" PRId64
            ". Fatia cannot tell whether the card or the jobs are at fault, so it is still "
            "given out. Read their output. 'fatia admin withhold %u' keeps the card out.",
            count, last_job, gpu->index));
}

void alert_gpu_returned(const AlertContext *alerts, const Gpu *gpu)
{
    tell_admins(alerts, gpu, "gpu_returned", NULL, "is back",
                alert_printf(alerts, "%s is no longer withheld, and jobs get it.", gpu->uuid));
}

void alert_hardware_fault(const AlertContext *alerts, const char *fault)
{
    alert_raise(alerts, &(AlertSpec){.kind = "hardware_fault",
                                     .cause = alert_printf(alerts, "%" PRId64 " %s",
                                                           alerts->now / (7 * DAY), fault),
                                     .title = "Some hardware cannot be used",
                                     .message = alert_printf(
                                         alerts,
                                         "%s. Jobs run on what works, and GPUs that come back are "
                                         "taken up without a restart.",
                                         fault),
                                     .to_admins = true});
}

void alert_job_gpu_withheld(const AlertContext *alerts, const Job *job, GpuCause cause,
                            const char *reason)
{
    if (cause == CAUSE_FOREIGN_PROCESS || cause == CAUSE_ON_TRIAL || cause == CAUSE_FAILS_JOBS)
        return;
    alert_raise(
        alerts,
        &(AlertSpec){
            .kind = gpu_cause_info(cause)->alert,
            .cause = alert_printf(alerts, "run %" PRId64 " lost a GPU", job->key),
            .title = alert_printf(alerts, "%s: its GPU has a fault", alert_name_job(alerts, job)),
            .message =
                alert_printf(alerts,
                             "%s. The job has not been stopped, but it may be unable to use "
                             "that GPU. Run 'scontrol requeue %s' to start it again on another. "
                             "The admins have been told.",
                             reason, pool_keep(alerts->strings, job_label(job))),
            .user = job->user,
            .job = job});
}

void alert_job_xid(const AlertContext *alerts, const Job *job, const Gpu *gpu, unsigned xid,
                   const char *meaning)
{
    alert_raise(
        alerts,
        &(AlertSpec){.kind = "gpu_xid",
                     .cause = alert_printf(alerts, "run %" PRId64 " had Xid %u", job->key, xid),
                     .title = alert_printf(alerts, "%s: GPU %u reported Xid %u",
                                           alert_name_job(alerts, job), gpu->index, xid),
                     .message =
                         alert_printf(alerts,
                                      "That is %s. The program may have failed, or its results "
                                      "may be wrong. Check its output, and run it again.",
                                      meaning),
                     .user = job->user,
                     .job = job,
                     .plural = alert_name_jobs(alerts, job, "had an error on a GPU"),
                     .singles = SINGLE_TASKS});
}

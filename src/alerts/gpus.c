/* gpus.c - GPUs that fail and come back. */
#include "alerts/rules.h"

#include <inttypes.h>

enum { SINGLE_GPUS = 8 };

void alert_gpu_withheld(const AlertContext *alerts, const Gpu *gpu, GpuCause cause,
                        const char *reason)
{
    static const char *const ends[] = {[ENDS_WITH_CONDITION] = "fixed",
                                       [ENDS_AFTER_TRIAL] = "trial",
                                       [ENDS_AT_REBOOT] = "reboot",
                                       [ENDS_BY_ADMIN] = "resume"};
    const CauseInfo *info = gpu_cause_info(cause);
    AlertSpec spec = {.wording = "gpu_withheld",
                      .values = {WITH_NUMBER("gpu", gpu->index), WITH_TEXT("uuid", gpu->uuid),
                                 WITH_TEXT("model", gpu->model), WITH_TEXT("fault", reason),
                                 WITH_TEXT("fix", info->fix), WITH_TEXT("until", ends[info->end]),
                                 WITH_TIME("trial", info->trial)},
                      .kind = info->alert,
                      .to_admins = true,
                      .singles = SINGLE_GPUS};
    if (cause == CAUSE_ON_TRIAL) /* a trial may be repeated each hour */
        spec.cause =
            alert_printf(alerts, "%s on trial on day %" PRId64, gpu->uuid, alerts->now / DAY);
    alert_raise(alerts, &spec);
}

void alert_gpu_fails_jobs(const AlertContext *alerts, const Gpu *gpu, unsigned count,
                          int64_t last_job)
{
    AlertSpec spec = {.wording = "gpu_fails_jobs",
                      .values = {WITH_NUMBER("gpu", gpu->index), WITH_NUMBER("jobs", count),
                                 WITH_NUMBER("last_job", last_job)},
                      .cause = alert_printf(alerts, "%s fails jobs on day %" PRId64, gpu->uuid,
                                            alerts->now / DAY),
                      .to_admins = true,
                      .singles = SINGLE_GPUS};
    alert_raise(alerts, &spec);
}

void alert_gpu_returned(const AlertContext *alerts, const Gpu *gpu)
{
    AlertSpec spec = {.wording = "gpu_returned",
                      .values = {WITH_NUMBER("gpu", gpu->index), WITH_TEXT("uuid", gpu->uuid)},
                      .to_admins = true,
                      .singles = SINGLE_GPUS};
    alert_raise(alerts, &spec);
}

void alert_hardware_fault(const AlertContext *alerts, const char *fault)
{
    AlertSpec spec = {.wording = "hardware_fault",
                      .values = {WITH_TEXT("fault", fault)},
                      .cause =
                          alert_printf(alerts, "%" PRId64 " %s", alerts->now / (7 * DAY), fault),
                      .to_admins = true};
    alert_raise(alerts, &spec);
}

void alert_job_gpu_withheld(const AlertContext *alerts, const Job *job, GpuCause cause,
                            const char *reason)
{
    if (cause == CAUSE_FOREIGN_PROCESS || cause == CAUSE_ON_TRIAL || cause == CAUSE_FAILS_JOBS)
        return;
    AlertSpec spec = {.wording = "gpu_withheld.job",
                      .values = {WITH_TEXT("fault", reason)},
                      .kind = gpu_cause_info(cause)->alert,
                      .cause = alert_printf(alerts, "run %" PRId64 " lost a GPU", job->key),
                      .job = job};
    alert_raise(alerts, &spec);
}

void alert_job_xid(const AlertContext *alerts, const Job *job, const Gpu *gpu, unsigned xid,
                   bool is_hardware_fault)
{
    AlertSpec spec = {.wording = "gpu_xid",
                      .values = {WITH_NUMBER("gpu", gpu->index), WITH_NUMBER("xid", xid),
                                 WITH_NONZERO("hardware", is_hardware_fault)},
                      .cause = alert_printf(alerts, "run %" PRId64 " had Xid %u", job->key, xid),
                      .job = job,
                      .singles = SINGLE_TASKS};
    alert_raise(alerts, &spec);
}

/* gpu_health.c - withholding GPUs, and giving them back.
 *
 * A withheld GPU has one stored cause, and the cause says how it ends (model/gpus.h). A condition
 * is worked out anew from each answer. An incident is seen once, and lasts through the store. Each
 * review makes the store agree with both, so what a failed commit loses is written again. */
#include "base/error.h"
#include "base/log.h"
#include "base/size.h"
#include "daemon/tracker/internal.h"
#include "os/clock.h"

#include <string.h>

#define HANG_TIMEOUT (30 * SECOND)

/* The parts of a GPU's memory above which outside use withholds it, and gives it back. */
#define FILLED 0.5
#define CLEAN 0.1

/* So many errors in a row withhold a GPU, and so many answers give it back. */
enum { REPEATS = 3 };

void gpu_fault_set(GpuFault *fault, GpuCause cause, char *reason)
{
    g_free(fault->reason);
    *fault = (GpuFault){cause, reason};
}

static CauseEnd end_of(GpuCause cause)
{
    return gpu_cause_info(cause)->end;
}

void health_note_incident(TrackedGpu *card, GpuCause cause, char *reason)
{
    if (end_of(cause) > end_of(card->incident.cause))
        gpu_fault_set(&card->incident, cause, reason);
    else
        g_free(reason);
}

static void set_condition(TrackedGpu *card, GpuCause cause, char *reason)
{
    card->is_judged = true;
    gpu_fault_set(&card->condition, cause, reason);
}

static bool is_failure(GpuCause cause)
{
    return cause == CAUSE_NO_ANSWER || cause == CAUSE_HANG || cause == CAUSE_NEEDS_RESET;
}

static void judge_use(const Tracker *tracker, TrackedGpu *card, const Gpu *gpu, const GpuInfo *info)
{
    double total = info->sample.total_memory;
    bool was_filled = card->is_judged
                          ? card->condition.cause == CAUSE_FOREIGN_PROCESS
                          : !!engine_find_drain(tracker->daemon->engine, gpu->uuid, DRAIN_GPU);
    if (info->is_mig) {
        set_condition(card, CAUSE_MIG, g_strdup_printf("GPU %u is in MIG mode", gpu->index));
    } else if (card->outside_use > total * (was_filled ? CLEAN : FILLED)) {
        g_autofree char *used = size_format((int64_t)(card->outside_use / MIB) * MIB);
        g_autofree char *size = size_format((int64_t)(total / MIB) * MIB);
        set_condition(card, CAUSE_FOREIGN_PROCESS,
                      g_strdup_printf("GPU %u has %s of its %s taken from outside the queue",
                                      gpu->index, used, size));
    } else if (!(was_filled && isnan(total) && card->outside_use > 0)) {
        set_condition(card, CAUSE_NONE, NULL);
    }
}

void health_take_answer(const Tracker *tracker, TrackedGpu *card, const Gpu *gpu,
                        const GpuInfo *info)
{
    GpuInfoStatus status = info->status;
    card->is_forbidden = status == GPU_INFO_FORBIDDEN;
    bool has_failed = status != GPU_INFO_OK && status != GPU_INFO_FORBIDDEN;
    card->errors = has_failed ? MIN(card->errors + 1, REPEATS) : 0;
    card->answers = has_failed ? 0 : MIN(card->answers + 1, REPEATS);
    if (status == GPU_INFO_NEEDS_RESET)
        set_condition(card, CAUSE_NEEDS_RESET,
                      g_strdup_printf("GPU %u is faulty: %s", gpu->index, info->fault));
    else if (status == GPU_INFO_LOST || card->errors == REPEATS)
        set_condition(card, CAUSE_NO_ANSWER,
                      g_strdup_printf("GPU %u has vanished: %s", gpu->index, info->fault));
    else if (!has_failed && (card->answers == REPEATS || !is_failure(card->condition.cause)))
        judge_use(tracker, card, gpu, info);
}

void health_take_silence(TrackedGpu *card, const Gpu *gpu, Duration silence)
{
    if (silence < HANG_TIMEOUT)
        return;
    card->answers = 0;
    set_condition(card, CAUSE_HANG,
                  g_strdup_printf("GPU %u does not answer: a call to NVML hangs", gpu->index));
}

bool health_is_in_doubt(const TrackedGpu *card)
{
    return is_failure(card->condition.cause) ? card->answers > 0 : card->errors > 0;
}

static bool is_over(const Withholding *stored, const TrackedGpu *card, Instant now)
{
    const CauseInfo *info = gpu_cause_info(stored->cause);
    switch (info->end) {
    case ENDS_WITH_CONDITION:
        return !card || card->is_judged;
    case ENDS_AFTER_TRIAL:
        return now - stored->since >= info->trial ||
               (card && (card->is_cleared || card->condition.cause != CAUSE_NONE));
    case ENDS_AT_REBOOT:
        return stored->since < now - clock_uptime();
    case ENDS_BY_ADMIN:
        break;
    }
    return false;
}

/* What the GPU should be withheld for now. The reason is borrowed. */
static GpuFault choose_fault(const AlertContext *alerts, const Gpu *gpu, TrackedGpu *card,
                             const Withholding *stored)
{
    GpuFault fault = {CAUSE_NONE, NULL};
    if (stored && !is_over(stored, card, alerts->now))
        fault = (GpuFault){stored->cause, stored->reason};
    if (card && end_of(card->incident.cause) > end_of(fault.cause))
        return card->incident;
    if (end_of(fault.cause) != ENDS_WITH_CONDITION)
        return fault;
    if (gpu_is_missing(gpu))
        return (GpuFault){
            CAUSE_MISSING,
            (char *)alert_printf(alerts, "GPU %u%s is missing: NVML does not list it", gpu->index,
                                 gpu->model ? alert_printf(alerts, " (%s)", gpu->uuid) : "")};
    if (!card || !card->is_judged)
        return fault;
    if (card->is_suspect && card->condition.cause == CAUSE_NONE)
        return (GpuFault){CAUSE_CHECKING,
                          (char *)alert_printf(alerts, "GPU %u is being checked", gpu->index)};
    return card->condition;
}

static void tell(const Tracker *tracker, const AlertContext *alerts, const Gpu *gpu, GpuFault fault,
                 GpuCause before)
{
    if (fault.cause == CAUSE_CHECKING || (fault.cause == CAUSE_NONE && before == CAUSE_CHECKING))
        return;
    if (fault.cause == CAUSE_NONE) {
        log_line("GPU %u (%s) is given out again", gpu->index, gpu->uuid);
        if (before != CAUSE_ON_TRIAL) /* its alert has said when it ends */
            alert_gpu_returned(alerts, gpu);
        return;
    }
    log_line("warning: %s; it is withheld until %s", fault.reason,
             gpu_cause_info(fault.cause)->until);
    /* Between these two causes, only a restart of the daemon makes the difference. */
    if ((before == CAUSE_MISSING && fault.cause == CAUSE_NO_ANSWER) ||
        (before == CAUSE_NO_ANSWER && fault.cause == CAUSE_MISSING))
        return;
    alert_gpu_withheld(alerts, gpu, fault.cause, fault.reason);
    const TrackedRun *holder = gpus_find_holder(tracker, gpu->uuid);
    const Job *job = holder ? tracked_run_job(tracker, holder) : NULL;
    if (job)
        alert_job_gpu_withheld(alerts, job, fault.cause, fault.reason);
}

/* A fault of a GPU that is withheld already is told too. An Xid is seen only once, so it is added
 * to the reason, for whoever gives the GPU back. */
static void tell_further_faults(Tracker *tracker, const AlertContext *alerts, const Gpu *gpu,
                                TrackedGpu *card, const Withholding *stored)
{
    const char *reason = card->incident.reason;
    if (reason && !strstr(stored->reason, reason)) {
        Withholding longer = *stored;
        longer.reason = (char *)alert_printf(alerts, "%s; then %s", stored->reason, reason);
        store_set_withholding(alerts->store, &longer);
        tracker->has_changed_gpus = true;
        tell(tracker, alerts, gpu, card->incident, stored->cause);
    }
    gpu_fault_set(&card->incident, CAUSE_NONE, NULL);
    GpuCause condition = card->condition.cause;
    if (is_failure(condition) && condition != stored->cause && condition != card->told &&
        stored->cause == CAUSE_ADMIN)
        tell(tracker, alerts, gpu, card->condition, stored->cause);
    card->told = condition;
}

static void review_gpu(Tracker *tracker, const AlertContext *alerts, const Gpu *gpu,
                       const GPtrArray *withholdings)
{
    const Withholding *stored = withholdings_find(withholdings, gpu->uuid);
    TrackedGpu *card = tracker_find_gpu(tracker, gpu->uuid);
    GpuCause before = stored ? stored->cause : CAUSE_NONE;
    GpuFault fault = choose_fault(alerts, gpu, card, stored);
    if (card && stored && fault.cause == before)
        tell_further_faults(tracker, alerts, gpu, card, stored);
    if (fault.cause == before)
        return;
    store_set_withholding(alerts->store, &(Withholding){.name = gpu->uuid,
                                                        .reason = fault.reason,
                                                        .user = DAEMON_NAME,
                                                        .since = alerts->now,
                                                        .cause = fault.cause});
    tracker->has_changed_gpus = true;
    tell(tracker, alerts, gpu, fault, before);
}

void health_review(Tracker *tracker, const AlertContext *alerts)
{
    const Machine *node = tracker_node(tracker);
    if (tracker->daemon->hardware_fault)
        alert_hardware_fault(alerts, tracker->daemon->hardware_fault->message);
    g_autoptr(GPtrArray) withholdings =
        node->size.gpus ? store_withholdings(alerts->store, NULL) : NULL;
    if (!withholdings)
        return;
    job_failures_review(tracker, alerts, withholdings);
    for (int i = 0; i < node->size.gpus; i++)
        review_gpu(tracker, alerts, &node->gpus[i], withholdings);
    FOR_EACH(const Withholding, stored, withholdings)
        if (stored->cause == CAUSE_MISSING && machine_find_gpu(node, stored->name) < 0)
            store_set_withholding(alerts->store, &(Withholding){.name = stored->name});
}

bool tracker_resume_gpu(Tracker *tracker, const Gpu *gpu, GError **error)
{
    TrackedGpu *card = tracker_find_gpu(tracker, gpu->uuid);
    if (gpu_is_missing(gpu) && !card)
        return fail(error, ERROR_FAILED,
                    "GPU %u is missing, and the policy counts on it; it is given out when NVML "
                    "lists it. If it was taken out, lower 'gpus' in the policy",
                    gpu->index);
    if (card && card->condition.cause != CAUSE_NONE)
        return fail(error, ERROR_FAILED, "%s. It cannot be given out until %s",
                    card->condition.reason, gpu_cause_info(card->condition.cause)->until);
    if (gpu_is_missing(gpu))
        strv_add(&tracker->to_forget, gpu->uuid);
    if (card)
        gpu_fault_set(&card->incident, CAUSE_NONE, NULL);
    job_failures_forget(tracker, gpu->uuid);
    store_set_withholding(tracker->daemon->store, &(Withholding){.name = gpu->uuid});
    return true;
}

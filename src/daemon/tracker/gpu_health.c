#include "daemon/tracker/gpu_health.h"

#include "base/error.h"
#include "base/log.h"
#include "base/size.h"
#include "daemon/tracker/job_failures.h"
#include "os/clock.h"

#include <string.h>

#define HANG_TIMEOUT (30 * SECOND)

/* Outside use withholds a GPU above FILLED of its memory, and gives it back below CLEAN. */
#define FILLED 0.5
#define CLEAN 0.1

/* This many errors in a row withhold a GPU, and this many good results give it back. */
enum { REPEATS = 3 };

/* A program can cause a context switch timeout, so it counts against the GPU only if it recurs. */
enum { XID_TIMEOUT = 109, MAX_TIMEOUTS = 3 };
#define TIMEOUT_WINDOW DAY

static CauseEnd end_of(GpuCause cause)
{
    return gpu_cause_info(cause)->end;
}

static void set_condition(TrackedGpu *tracked, GpuCause cause, char *reason)
{
    tracked->is_checked = true;
    gpu_fault_set(&tracked->condition, cause, reason);
}

static bool is_failure(GpuCause cause)
{
    return cause == CAUSE_NO_ANSWER || cause == CAUSE_HANG || cause == CAUSE_NEEDS_RESET;
}

static void check_use(const Tracker *tracker, TrackedGpu *tracked, const Gpu *gpu,
                      const GpuInfo *info)
{
    double total = info->sample.total_memory;
    bool was_filled = tracked->is_checked
                          ? tracked->condition.cause == CAUSE_FOREIGN_PROCESS
                          : !!engine_find_drain(tracker->daemon->engine, gpu->uuid, DRAIN_GPU);
    if (info->is_mig) {
        set_condition(tracked, CAUSE_MIG, g_strdup_printf("GPU %u is in MIG mode", gpu->index));
    } else if (tracked->outside_use > total * (was_filled ? CLEAN : FILLED)) {
        g_autofree char *used = size_format((int64_t)(tracked->outside_use / MIB) * MIB);
        g_autofree char *size = size_format((int64_t)(total / MIB) * MIB);
        set_condition(tracked, CAUSE_FOREIGN_PROCESS,
                      g_strdup_printf("GPU %u has %s of its %s taken from outside the queue",
                                      gpu->index, used, size));
    } else if (!(was_filled && isnan(total) && tracked->outside_use > 0)) {
        set_condition(tracked, CAUSE_NONE, NULL);
    }
}

void health_take_result(Tracker *tracker, const GpuResult *result)
{
    TrackedGpu *tracked = &tracker->gpus[result->index];
    const Gpu *gpu = result->gpu;
    const GpuInfo *info = &result->info;
    GpuInfoStatus status = info->status;
    tracked->is_forbidden = status == GPU_INFO_FORBIDDEN;
    bool has_failed = status != GPU_INFO_OK && status != GPU_INFO_FORBIDDEN;
    tracked->errors = has_failed ? MIN(tracked->errors + 1, REPEATS) : 0;
    tracked->successes = has_failed ? 0 : MIN(tracked->successes + 1, REPEATS);
    if (status == GPU_INFO_NEEDS_RESET)
        set_condition(tracked, CAUSE_NEEDS_RESET,
                      g_strdup_printf("GPU %u is faulty: %s", gpu->index, info->fault));
    else if (status == GPU_INFO_LOST || tracked->errors == REPEATS)
        set_condition(tracked, CAUSE_NO_ANSWER,
                      g_strdup_printf("GPU %u has vanished: %s", gpu->index, info->fault));
    else if (!has_failed &&
             (tracked->successes == REPEATS || !is_failure(tracked->condition.cause)))
        check_use(tracker, tracked, gpu, info);
}

void health_take_silence(TrackedGpu *tracked, const Gpu *gpu, Duration silence)
{
    if (silence < HANG_TIMEOUT)
        return;
    tracked->successes = 0;
    set_condition(tracked, CAUSE_HANG,
                  g_strdup_printf("GPU %u does not answer: a call to NVML hangs", gpu->index));
}

bool health_is_in_doubt(const TrackedGpu *tracked)
{
    return is_failure(tracked->condition.cause) ? tracked->successes > 0 : tracked->errors > 0;
}

/* Returns what an Xid calls for, after NVIDIA's catalogue. Xid 154 is left out: it announces the
 * recovery action, which every result includes. */
static GpuCause cause_of_xid(unsigned xid)
{
    static const unsigned need_reset[] = {46,  62,  64,  79,  95,  110, 119,
                                          120, 136, 140, 143, 155, 156, 158};
    for (size_t i = 0; i < G_N_ELEMENTS(need_reset); i++)
        if (xid == need_reset[i])
            return CAUSE_XID_RESET;
    return xid == 48 || xid == 74 ? CAUSE_XID_INSPECT : CAUSE_NONE;
}

/* Whether running the program again is all that the Xid calls for. */
static bool harms_only_the_job(unsigned xid)
{
    return xid == 13 || xid == 31 || xid == 68 || xid == 94;
}

static bool count_timeout(TrackedGpu *tracked, Duration now)
{
    if (tracked->timeouts == 0 || now - tracked->first_timeout > TIMEOUT_WINDOW) {
        tracked->first_timeout = now;
        tracked->timeouts = 0;
    }
    tracked->timeouts = (tracked->timeouts + 1) % MAX_TIMEOUTS;
    return tracked->timeouts == 0;
}

/* Returns the job that an Xid is about, or NULL. An Xid often ends its job, so a run that has just
 * left the GPU comes before one that has it. */
static Job *find_job_of_xid(const Tracker *tracker, const GpuResult *result)
{
    const TrackedRun *found = tracker_find_holder(tracker, result->gpu->uuid);
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        if (run->stats->ended_at && (run->owed & gpu_set_of(result->index)))
            found = run;
    return found ? store_find_job(tracker->daemon->store, found->stats->id) : NULL;
}

void health_take_xids(Tracker *tracker, const AlertContext *alerts, const GpuResult *result)
{
    const Gpu *gpu = result->gpu;
    const GArray *xids = result->info.xids;
    TrackedGpu *tracked = &tracker->gpus[result->index];
    g_autoptr(Job) job = xids->len > 0 ? find_job_of_xid(tracker, result) : NULL;
    for (guint i = 0; i < xids->len; i++) {
        unsigned xid = g_array_index(xids, unsigned, i);
        if (i > 0 && xid == g_array_index(xids, unsigned, i - 1))
            continue; /* One fault often gives a burst. */
        log_line("GPU %u (%s) reported Xid %u", gpu->index, gpu->uuid, xid);
        GpuCause cause = cause_of_xid(xid);
        if (xid == XID_TIMEOUT && count_timeout(tracked, result->asked))
            cause = CAUSE_XID_RESET;
        if (cause != CAUSE_NONE)
            tracked_gpu_add_incident(
                tracked, cause,
                g_strdup_printf("GPU %u reported Xid %u, a fault of the hardware", gpu->index,
                                xid));
        if (job && (harms_only_the_job(xid) || (cause != CAUSE_NONE && job_has_ended(job))))
            alert_job_xid(alerts, job, gpu, xid, cause != CAUSE_NONE);
    }
}

static bool is_over(const Withholding *stored, const TrackedGpu *tracked, Instant now)
{
    const CauseInfo *info = gpu_cause_info(stored->cause);
    switch (info->end) {
    case ENDS_WITH_CONDITION:
        return !tracked || tracked->is_checked;
    case ENDS_AFTER_TRIAL:
        return now - stored->since >= info->trial ||
               (tracked && (tracked->is_cleared || tracked->condition.cause != CAUSE_NONE));
    case ENDS_AT_REBOOT:
        return stored->since < now - clock_uptime();
    case ENDS_BY_ADMIN:
        break;
    }
    return false;
}

/* Returns what the GPU should be withheld for now. The reason is borrowed. */
static GpuFault choose_fault(const AlertContext *alerts, const Gpu *gpu, TrackedGpu *tracked,
                             const Withholding *stored)
{
    GpuFault fault = {CAUSE_NONE, NULL};
    if (stored && !is_over(stored, tracked, alerts->now))
        fault = (GpuFault){stored->cause, stored->reason};
    if (tracked && end_of(tracked->incident.cause) > end_of(fault.cause))
        return tracked->incident;
    if (end_of(fault.cause) != ENDS_WITH_CONDITION)
        return fault;
    if (gpu_is_missing(gpu))
        return (GpuFault){
            CAUSE_MISSING,
            (char *)alert_printf(alerts, "GPU %u%s is missing: NVML does not list it", gpu->index,
                                 gpu->model ? alert_printf(alerts, " (%s)", gpu->uuid) : "")};
    if (!tracked || !tracked->is_checked)
        return fault;
    if (tracked->is_suspect && tracked->condition.cause == CAUSE_NONE)
        return (GpuFault){CAUSE_CHECKING,
                          (char *)alert_printf(alerts, "GPU %u is being checked", gpu->index)};
    return tracked->condition;
}

static void raise_alerts(const Tracker *tracker, const AlertContext *alerts, const Gpu *gpu,
                         GpuFault fault, GpuCause before)
{
    if (fault.cause == CAUSE_CHECKING || (fault.cause == CAUSE_NONE && before == CAUSE_CHECKING))
        return;
    if (fault.cause == CAUSE_NONE) {
        log_line("GPU %u (%s) is given out again", gpu->index, gpu->uuid);
        if (before != CAUSE_ON_TRIAL) /* The alert of a trial has said when it ends. */
            alert_gpu_returned(alerts, gpu);
        return;
    }
    log_line("warning: %s; it is withheld until %s", fault.reason,
             gpu_cause_info(fault.cause)->until);
    /* A restart of the daemon can turn either of these causes into the other, so that raises no
     * alert. */
    if ((before == CAUSE_MISSING && fault.cause == CAUSE_NO_ANSWER) ||
        (before == CAUSE_NO_ANSWER && fault.cause == CAUSE_MISSING))
        return;
    alert_gpu_withheld(alerts, gpu, fault.cause, fault.reason);
    const TrackedRun *holder = tracker_find_holder(tracker, gpu->uuid);
    const Job *job = holder ? tracked_run_job(tracker, holder) : NULL;
    if (job)
        alert_job_gpu_withheld(alerts, job, fault.cause, fault.reason);
}

/* Raises alerts for new faults of a GPU that is withheld already. An Xid is seen only once, so it
 * is added to the reason, for whoever gives the GPU back. */
static void alert_further_faults(Tracker *tracker, const AlertContext *alerts, const Gpu *gpu,
                                 TrackedGpu *tracked, const Withholding *stored)
{
    const char *reason = tracked->incident.reason;
    if (reason && !strstr(stored->reason, reason)) {
        Withholding longer = *stored;
        longer.reason = (char *)alert_printf(alerts, "%s; then %s", stored->reason, reason);
        store_set_withholding(alerts->store, &longer);
        tracker->has_changed_gpus = true;
        raise_alerts(tracker, alerts, gpu, tracked->incident, stored->cause);
    }
    gpu_fault_set(&tracked->incident, CAUSE_NONE, NULL);
    GpuCause condition = tracked->condition.cause;
    if (is_failure(condition) && condition != stored->cause && condition != tracked->alerted &&
        stored->cause == CAUSE_ADMIN)
        raise_alerts(tracker, alerts, gpu, tracked->condition, stored->cause);
    tracked->alerted = condition;
}

void health_set_cause(Tracker *tracker, const Gpu *gpu, GpuFault fault, Instant now)
{
    store_set_withholding(tracker->daemon->store, &(Withholding){.name = gpu->uuid,
                                                                 .reason = fault.reason,
                                                                 .user = DAEMON_NAME,
                                                                 .since = now,
                                                                 .cause = fault.cause});
    tracker->has_changed_gpus = true;
}

static void review_gpu(Tracker *tracker, const AlertContext *alerts, const Gpu *gpu,
                       const GPtrArray *withholdings)
{
    const Withholding *stored = withholdings_find(withholdings, gpu->uuid);
    TrackedGpu *tracked = tracker_find_gpu(tracker, gpu->uuid);
    GpuCause before = stored ? stored->cause : CAUSE_NONE;
    GpuFault fault = choose_fault(alerts, gpu, tracked, stored);
    if (fault.cause != before) {
        health_set_cause(tracker, gpu, fault, alerts->now);
        raise_alerts(tracker, alerts, gpu, fault, before);
    } else if (tracked && stored) {
        alert_further_faults(tracker, alerts, gpu, tracked, stored);
    }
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
    TrackedGpu *tracked = tracker_find_gpu(tracker, gpu->uuid);
    if (gpu_is_missing(gpu) && !tracked)
        return fail(error, ERROR_FAILED,
                    "GPU %u is missing, and the policy counts on it; it is given out when NVML "
                    "lists it. If it was taken out, lower 'gpus' in the policy",
                    gpu->index);
    if (tracked && tracked->condition.cause != CAUSE_NONE)
        return fail(error, ERROR_FAILED, "%s. It cannot be given out until %s",
                    tracked->condition.reason, gpu_cause_info(tracked->condition.cause)->until);
    if (gpu_is_missing(gpu))
        strv_add(&tracker->to_forget, gpu->uuid);
    if (tracked)
        gpu_fault_set(&tracked->incident, CAUSE_NONE, NULL);
    job_failures_forget(tracker, gpu->uuid);
    store_set_withholding(tracker->daemon->store, &(Withholding){.name = gpu->uuid});
    return true;
}

void tracker_check_gpus(Tracker *tracker, GPtrArray *checks)
{
    const Machine *node = tracker_node(tracker);
    g_autoptr(GPtrArray) withholdings = store_withholdings(tracker->daemon->store, NULL);
    bool is_forbidden = node->size.gpus > 0 && gpu_devices_are_forbidden();
    for (const Gpu *gpu = node->gpus; gpu < node->gpus + node->size.gpus; gpu++) {
        const Withholding *stored =
            withholdings ? withholdings_find(withholdings, gpu->uuid) : NULL;
        const CauseInfo *info = gpu_cause_info(stored ? stored->cause : CAUSE_HANG);
        const TrackedGpu *tracked = tracker_find_gpu(tracker, gpu->uuid);
        is_forbidden |= tracked && tracked->is_forbidden;
        if (stored && stored->cause == CAUSE_ADMIN)
            health_check_add(checks, info->check, HEALTH_OFF, info->fix,
                             "GPU %u (%s) is withheld by %s: %s.", gpu->index, gpu->uuid,
                             stored->user, stored->reason);
        else if (stored)
            health_check_add(checks, info->check, HEALTH_FAULT, info->fix,
                             "%s. %s is withheld until %s.", stored->reason, gpu->uuid,
                             info->until);
        else if (tracked && tracked->state.is_silent)
            health_check_add(checks, info->check, HEALTH_FAULT, info->fix,
                             "A call to NVML about GPU %u hangs, so its use is not measured.",
                             gpu->index);
    }
    if (is_forbidden)
        health_check_add(
            checks, "devices", HEALTH_FAULT,
            "Add that user to the group of /dev/nvidiactl and /dev/nvidiaN, and start "
            "fatiad again.",
            "User %s cannot open the GPUs' device files, so their use is not measured and "
            "their faults are not seen.",
            tracker->daemon->is_personal ? g_get_user_name() : tracker->daemon->user);
}

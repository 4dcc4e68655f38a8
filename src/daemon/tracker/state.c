#include "daemon/tracker/state.h"

#include "os/clock.h"

AlertContext daemon_alert_context(const Daemon *daemon)
{
    return (AlertContext){daemon->store, daemon->policy,
                          daemon->is_personal ? g_get_user_name() : ROOT, clock_now(),
                          string_pool_create()};
}

TrackedGpu *tracker_find_gpu(Tracker *tracker, const char *uuid)
{
    int index = machine_find_gpu(&tracker->daemon->machine, uuid);
    return index < 0 ? NULL : &tracker->gpus[index];
}

const TrackedRun *tracker_find_holder(const Tracker *tracker, const char *uuid)
{
    FOR_EACH_VALUE(const TrackedRun, run, tracker->runs)
        if (!run->stats->ended_at && run_stats_find_gpu(run->stats, uuid) >= 0)
            return run;
    return NULL;
}

TrackedRun *tracker_find_run(const Tracker *tracker, const Job *job)
{
    TrackedRun *run = g_hash_table_lookup(tracker->runs, &job->key);
    return run && run->stats->start_time == job->start_time ? run : NULL;
}

const Job *tracked_run_job(const Tracker *tracker, const TrackedRun *run)
{
    const Job *job = engine_find(tracker->daemon->engine, run->stats->id);
    return job && job_is_running(job) && tracker_find_run(tracker, job) == run ? job : NULL;
}

void tracked_gpu_clear(TrackedGpu *tracked)
{
    g_clear_pointer(&tracked->state.foreign_processes, g_ptr_array_unref);
    g_free(tracked->condition.reason);
    g_free(tracked->incident.reason);
    g_free(tracked->failed_user);
}

void tracked_gpu_add_incident(TrackedGpu *tracked, GpuCause cause, char *reason)
{
    if (gpu_cause_info(cause)->end > gpu_cause_info(tracked->incident.cause)->end)
        gpu_fault_set(&tracked->incident, cause, reason);
    else
        g_free(reason);
}

void gpu_fault_set(GpuFault *fault, GpuCause cause, char *reason)
{
    g_free(fault->reason);
    *fault = (GpuFault){cause, reason};
}

/* changes.c - what people do to jobs. */
#include "base/error.h"
#include "base/idset.h"
#include "engine/local/dependencies.h"
#include "engine/local/eligibility.h"
#include "engine/local/engine.h"
#include "engine/local/jobs.h"
#include "engine/local/waiters.h"
#include "model/array.h"
#include "os/clock.h"

const Job *local_split_array(LocalEngine *local, int64_t id, const char *tasks)
{
    Job *job = g_hash_table_lookup(local->engine.jobs, &id);
    return job ? jobs_split(local, job, tasks) : NULL;
}

static bool check_requeue(const Job *job, GError **error)
{
    g_autofree char *label = job_label(job);
    if (job->spec.kind != KIND_BATCH)
        return fail(error, ERROR_FAILED, "job %s is interactive, and only a script can run again",
                    label);
    return job->spec.requeue != REQUEUE_NEVER ||
           fail(error, ERROR_FAILED,
                "job %s was submitted with --no-requeue; allow it with "
                "'scontrol update JobId=%s Requeue=1'",
                label, label);
}

bool local_change(LocalEngine *local, const Job *job, const Change *change, uid_t by,
                  GError **error)
{
    static const EventKind events[] = {[CHANGE_CANCEL] = EVENT_CANCEL,
                                       [CHANGE_HOLD] = EVENT_HOLD,
                                       [CHANGE_RELEASE] = EVENT_RELEASE,
                                       [CHANGE_REQUEUE] = EVENT_REQUEUE};
    if (change->kind == CHANGE_CANCEL && change->admin && job->stop != STOP_CANCEL) {
        record_set_text(&((Job *)job)->canceller, change->admin);
        /* The line for the log goes to the monitor before the command to stop, which may end it. */
        if (job_is_running(job))
            local_queue_notice(local, job);
    }
    if (change->kind == CHANGE_REQUEUE && !check_requeue(job, error))
        return false;
    if (change->kind != CHANGE_SIGNAL) {
        JobEvent event = {events[change->kind], clock_now(), by, .hold = change->hold};
        return local_apply_event(local, (Job *)job, &event, error);
    }

    g_autofree char *label = job_label(job);
    if (!job_is_running(job))
        return fail(error, ERROR_JOB_STATE, "job %s has not started", label);
    PendingControl control = {
        job->id, {.signal = change->signal, .target = change->target, .step = change->step}};
    g_array_append_val(local->controls, control);
    local->needs_pass = true;
    return true;
}

bool local_edit(LocalEngine *local, const Job *job, Job *draft, GError **error)
{
    Job *edited = (Job *)job;
    Instant now = clock_now();
    bool has_new_parents = g_strcmp0(draft->spec.dependency, job->spec.dependency) != 0;
    if (job_is_running(job) && draft->spec.request.time_limit)
        draft->shape.time_limit = draft->spec.request.time_limit;
    if (job_is_running(job) &&
        !sched_admit_time_limit(local->engine.sched, job, draft->shape.time_limit, error))
        return false;
    if (g_strcmp0(draft->spec.reservation, job->spec.reservation) != 0)
        g_clear_pointer(&draft->notice, g_free);
    if (!job_is_running(job) && (!sched_admit(local->engine.sched, draft, job, now, error) ||
                                 (has_new_parents && !dependencies_check(local, draft, error))))
        return false;
    if (!local_apply_event(local, edited, &(JobEvent){EVENT_EDIT, now, .draft = draft}, error))
        return false;
    waiters_mark_dirty(local->waiters, job);
    waiters_wake_dependents(local, job);
    if (has_new_parents)
        eligibility_pair_tasks(local, edited, NULL);
    return true;
}

bool local_requeue(LocalEngine *local, int64_t id, const char *tasks, Hold hold, GError **error)
{
    Instant now = clock_now();
    g_autoptr(Job) job = store_find_job(local->store, id);
    g_auto(Payload) payload = {0};
    if (!job || !job_has_ended(job) || job->end_time < now - RECENTLY_ENDED)
        return fail(error, ERROR_NO_SUCH_JOB,
                    "a job can be requeued for only 5 minutes after its end; submit it again");
    if (!check_requeue(job, error) || !store_read_payload(local->store, job, &payload, error))
        return false;
    g_autoptr(Job) part =
        tasks && idset_count(tasks) < array_size(job) ? array_split(job, tasks) : NULL;
    if (part) {
        store_update_job(local->store, job);
        store_add_job(local->store, part, NULL);
    }
    jobs_requeue(local, part ? part : job, hold, now);
    return true;
}

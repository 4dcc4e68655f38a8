/* changes.c - what people do to jobs, nodes and partitions. */
#include "base/error.h"
#include "base/foreach.h"
#include "base/idset.h"
#include "base/log.h"
#include "engine/local/internal.h"
#include "model/array.h"
#include "os/clock.h"

#define BACK_OFF (30 * SECOND)

const Job *engine_split_array(Engine *engine, int64_t id, const char *tasks)
{
    Job *job = g_hash_table_lookup(engine->jobs, &id);
    return job ? local_split_array(engine, job, tasks) : NULL;
}

static bool check_requeue(const Job *job, GError **error)
{
    g_autofree char *label = job_label(job);
    if (job->spec.kind != KIND_BATCH)
        return fail(error, ERROR_FAILED, "job %s is interactive, and only a script can run again",
                    label);
    return job->spec.requeue != REQUEUE_NEVER ||
           fail(error, ERROR_FAILED,
                "job %s was submitted with --no-requeue; lift that with "
                "'scontrol update JobId=%s Requeue=1'",
                label, label);
}

/* The line for the log goes to the monitor before the order to stop, which may end it. */
static void note_canceller(Engine *engine, Job *job, const char *admin)
{
    record_set_text(&job->canceller, admin);
    if (job_is_running(job))
        g_array_append_vals(engine->local->controls, &(PendingControl){job->id, .is_notice = true},
                            1);
}

bool local_change(Engine *engine, const Job *job, const Change *change, uid_t by, GError **error)
{
    static const EventKind events[] = {[CHANGE_CANCEL] = EVENT_CANCEL,
                                       [CHANGE_HOLD] = EVENT_HOLD,
                                       [CHANGE_RELEASE] = EVENT_RELEASE,
                                       [CHANGE_REQUEUE] = EVENT_REQUEUE};
    if (change->kind == CHANGE_CANCEL && change->admin && job->stop != STOP_CANCEL)
        note_canceller(engine, (Job *)job, change->admin);
    if (change->kind != CHANGE_SIGNAL)
        return (change->kind != CHANGE_REQUEUE || check_requeue(job, error)) &&
               local_apply(engine, (Job *)job,
                           &(JobEvent){events[change->kind], clock_now(), by, .hold = change->hold},
                           error);

    g_autofree char *label = job_label(job);
    if (!job_is_running(job))
        return fail(error, ERROR_JOB_STATE, "job %s has not started", label);
    PendingControl control = {
        job->id, {.signal = change->signal, .target = change->target, .step = change->step}};
    g_array_append_val(engine->local->controls, control);
    engine->local->needs_pass = true;
    return true;
}

bool engine_edit(Engine *engine, const Job *job, Job *draft, GError **error)
{
    Job *edited = (Job *)job;
    Instant now = clock_now();
    bool has_new_parents = g_strcmp0(draft->spec.dependency, job->spec.dependency) != 0;
    if (job_is_running(job) && draft->spec.request.time_limit)
        draft->shape.time_limit = draft->spec.request.time_limit;
    if (job_is_running(job) &&
        !sched_admit_limit(engine->sched, job, draft->shape.time_limit, error))
        return false;
    if (g_strcmp0(draft->spec.reservation, job->spec.reservation) != 0)
        g_clear_pointer(&draft->notice, g_free);
    if (!job_is_running(job) && (!sched_admit(engine->sched, draft, job, now, error) ||
                                 (has_new_parents && !dependencies_check(engine, draft, error))))
        return false;
    if (!local_apply(engine, edited, &(JobEvent){EVENT_EDIT, now, .draft = draft}, error))
        return false;
    eligibility_mark_dirty(engine->local->eligibility_index, job);
    eligibility_wake_dependents(engine, job);
    if (has_new_parents)
        dependencies_pair_tasks(engine, edited, NULL);
    return true;
}

bool engine_requeue(Engine *engine, int64_t id, const char *tasks, Hold hold, GError **error)
{
    Instant now = clock_now();
    g_autoptr(Job) job = store_find_job(engine->setup.store, id);
    g_auto(Payload) payload = {0};
    if (!job || !job_has_ended(job) || job->end_time < now - RECENTLY_ENDED)
        return fail(error, ERROR_NO_SUCH_JOB,
                    "a job can be requeued for only 5 minutes after its end; submit it again");
    if (!check_requeue(job, error) ||
        !store_read_payload(engine->setup.store, job, &payload, error))
        return false;
    g_autoptr(Job) part =
        tasks && idset_count(tasks) < array_size(job) ? array_split(job, tasks) : NULL;
    if (part) {
        store_update_job(engine->setup.store, job);
        store_add_job(engine->setup.store, part, NULL);
    }
    local_requeue(engine, part ? part : job, hold, now);
    return true;
}

/* In memory alone. */
static bool set_drain(Engine *engine, const Drain *drain, GError **error)
{
    const Policy *policy = engine->setup.policy;
    if (!sched_drain(engine->sched, drain, drain->reason)) {
        g_autofree char *advice = name_table_suggest(
            drain->is_partition ? &policy->partitions : &policy->nodes, drain->name);
        return fail(error, drain->is_partition ? ERROR_PARTITION : ERROR_NODE_NAME,
                    "there is no %s '%s'; %s", drain->is_partition ? "partition" : "node",
                    drain->name, advice);
    }
    g_ptr_array_remove(engine->drains,
                       (void *)engine_find_drain(engine, drain->is_partition, drain->name));
    if (drain->reason) {
        Drain *copy = g_memdup2(drain, sizeof *drain);
        record_dup_strings(drain_fields, copy);
        g_ptr_array_add(engine->drains, copy);
    }
    if (!drain->is_partition)
        engine->local->resume_at = 0;
    engine->local->needs_pass = true;
    return true;
}

bool engine_drain(Engine *engine, const Drain *drain, GError **error)
{
    if (!set_drain(engine, drain, error))
        return false;
    store_set_drain(engine->setup.store, drain);
    return true;
}

static char *node_name(const Engine *engine)
{
    return ((const Node *)engine->setup.policy->nodes.all->pdata[0])->name;
}

/* Or else a full disk would fail the whole queue, one job after another. */
void local_back_off(Engine *engine, const char *fault, Instant now)
{
    if (engine_find_drain(engine, false, node_name(engine)))
        return;
    g_autofree char *reason =
        g_strdup_printf("%s; it tries again every %d s", fault, (int)(BACK_OFF / SECOND));
    log_line("warning: no job can start: %s", reason);
    set_drain(engine, &(Drain){false, node_name(engine), reason, "fatiad", now}, NULL);
    engine->local->resume_at = now + BACK_OFF;
}

void local_resume_if_due(Engine *engine, Instant now)
{
    if (engine->local->resume_at && engine->local->resume_at <= now)
        set_drain(engine, &(Drain){false, node_name(engine)}, NULL);
}

/* job_events.c - which events a job accepts in each state, and what they change. */
#include "base/error.h"
#include "model/array.h"

/* A run that is shorter than this did no real work. From the second such run in a row, the wait
 * before the next doubles, so that a script that always fails cannot fill the store and its log. */
#define SHORT_RUN (30 * SECOND)
#define FIRST_REQUEUE_DELAY (2 * SECOND)
#define MAX_REQUEUE_DELAY (15 * MINUTE)

static void drop_promise(Job *job)
{
    job->oldest_since = job->promised_start = 0;
}

/* A job ages while it is eligible. It also ages while only its owner's state is in its way, so
 * that an outage of the user directory does not cost it its age. */
static bool is_ageing(const Job *job)
{
    return job->state == JOB_PENDING && !job->hold &&
           (job->eligibility == ELIGIBLE_NOW || job->eligibility == ELIGIBLE_AFTER_OTHER_RULE);
}

static void restart_ageing(Job *job, Instant now)
{
    job->eligible_time = is_ageing(job) ? now : 0;
    drop_promise(job);
}

static void set_waits(Job *job, Hold hold, Eligibility eligibility, Instant now)
{
    bool was_ageing = is_ageing(job);
    job->hold = hold;
    job->eligibility = eligibility;
    if (is_ageing(job) != was_ageing)
        restart_ageing(job, now);
    else if (!job_is_eligible(job))
        drop_promise(job);
}

bool job_is_larger(const Job *job, const Job *before)
{
    Resources is = job_total(job);
    Resources was = job_total(before);
    return is.cpus > was.cpus || is.memory > was.memory || is.gpus > was.gpus ||
           job->shape.time_limit > before->shape.time_limit;
}

/* Swaps the job with its edited draft. A waiting job that grows loses its age, so that a small job
 * cannot hold a place in the queue for a large one. */
static void edit(Job *job, Job *draft, Instant now)
{
    Job before = *job;
    *job = *draft;
    job->allocations = g_steal_pointer(&before.allocations);
    *draft = before;
    if (job->state != JOB_PENDING) {
        /* Shortening a limit gives back no time that has been used. */
        job->quota_time = MAX(job->shape.time_limit, MIN(job_elapsed(job, now), before.quota_time));
        return;
    }
    if (job_is_larger(job, &before))
        restart_ageing(job, now);
    else if (!g_str_equal(job->spec.partition, before.spec.partition) ||
             !g_str_equal(job->spec.qos, before.spec.qos) ||
             g_strcmp0(job->shape.gpu_type, before.shape.gpu_type) != 0 ||
             g_strcmp0(job->spec.reservation, before.spec.reservation) != 0)
        drop_promise(job);
}

static JobState final_state(const Job *job, const Outcome *outcome)
{
    static const JobState stopped[] = {[STOP_CANCEL] = JOB_CANCELLED,
                                       [STOP_REQUEUE] = JOB_REQUEUED,
                                       [STOP_TIME_LIMIT] = JOB_TIMEOUT,
                                       [STOP_MEMORY] = JOB_OUT_OF_MEMORY};
    if (job->stop)
        return stopped[job->stop];
    if (outcome->lost)
        return JOB_NODE_FAIL;
    if (outcome->stop && outcome->stop < G_N_ELEMENTS(stopped))
        return stopped[outcome->stop];
    return outcome->exit_code || outcome->exit_signal ? JOB_FAILED : JOB_COMPLETED;
}

static void end(Job *job, const Outcome *outcome)
{
    job->state = final_state(job, outcome);
    if (job->state == JOB_CANCELLED && !job->stop)
        job->cancelled_by = job->uid; /* its srun or salloc went away */
    job->end_time = job->start_time + MAX(outcome->elapsed, 0);
    bool is_oom = job->state == JOB_OUT_OF_MEMORY;
    job->exit_code = is_oom ? 0 : outcome->exit_code;
    job->exit_signal = is_oom ? OUT_OF_MEMORY_SIGNAL : outcome->exit_signal;
    job->failure = g_strdup(outcome->failure);
    g_clear_pointer(&job->allocations, g_free);
}

static void deallocate(Job *job)
{
    job->state = JOB_PENDING;
    job->stop = STOP_NONE;
    job->start_time = 0;
    job->quota_rate = 0;
    g_clear_pointer(&job->reserved_in, g_free);
    g_clear_pointer(&job->node_list, g_free);
    g_clear_pointer(&job->cpu_list, g_free);
    g_clear_pointer(&job->gpu_uuids, g_strfreev);
    g_clear_pointer(&job->allocations, g_free);
}

static void end_unstarted(Job *job, JobState state, Instant now)
{
    job->state = state;
    job->end_time = now;
}

static void undo_start(Job *job, Instant now)
{
    bool is_cancelled = job->stop == STOP_CANCEL;
    deallocate(job);
    if (is_cancelled)
        end_unstarted(job, JOB_CANCELLED, now);
}

static void cancel(Job *job, const JobEvent *event)
{
    if (job->stop != STOP_CANCEL)
        job->cancelled_by = event->by;
    if (!job_is_running(job)) {
        end_unstarted(job, JOB_CANCELLED, event->time);
        return;
    }
    job->state = JOB_COMPLETING;
    job->stop = STOP_CANCEL;
}

bool job_accepts(const Job *job, EventKind kind, GError **error)
{
    bool needs_running = kind == EVENT_END || kind == EVENT_UNDO_START || kind == EVENT_REQUEUE ||
                         kind == EVENT_UNKILLABLE;
    const char *obstacle = NULL;
    if (job_has_ended(job))
        obstacle = "has already ended";
    else if (kind != EVENT_CANCEL && kind != EVENT_EDIT && job_is_running(job) != needs_running)
        obstacle = needs_running ? "has not started" : "has already started";
    else if (kind == EVENT_REQUEUE && job->stop == STOP_CANCEL)
        obstacle = "has been cancelled";
    else
        return true;
    g_autofree char *label = job_label(job);
    ErrorCode code = job_has_ended(job) ? ERROR_JOB_ENDED : ERROR_JOB_STATE;
    return fail(error, code, "job %s %s", label, obstacle);
}

bool job_apply(Job *job, const JobEvent *event, GError **error)
{
    if (!job_accepts(job, event->kind, error))
        return false;

    switch (event->kind) {
    case EVENT_SUBMIT:
        job->submit_time = event->time;
        restart_ageing(job, event->time);
        break;
    case EVENT_HOLD:
        set_waits(job, event->hold, job->eligibility, event->time);
        break;
    case EVENT_RELEASE:
        set_waits(job, HOLD_NONE, job->eligibility, event->time);
        break;
    case EVENT_ELIGIBILITY:
        set_waits(job, job->hold, event->eligibility, event->time);
        break;
    case EVENT_EDIT:
        edit(job, event->draft, event->time);
        break;
    case EVENT_EXPIRE:
        end_unstarted(job, JOB_DEADLINE, event->time);
        break;
    case EVENT_START:
        job->state = JOB_RUNNING;
        job->start_time = event->time;
        job->quota_time = job->shape.time_limit;
        break;
    case EVENT_UNDO_START:
        undo_start(job, event->time);
        break;
    case EVENT_CANCEL:
        cancel(job, event);
        break;
    case EVENT_REQUEUE:
        job->state = JOB_COMPLETING;
        job->stop = STOP_REQUEUE;
        job->hold = event->hold;
        break;
    case EVENT_UNKILLABLE:
        job->state = JOB_COMPLETING;
        if (!job->stuck_since)
            job->stuck_since = event->time;
        break;
    case EVENT_END:
        end(job, event->outcome);
        break;
    }
    return true;
}

static int64_t count_short_runs(const Job *ended)
{
    return job_elapsed(ended, ended->end_time) < SHORT_RUN ? ended->short_runs + 1 : 0;
}

Duration job_requeue_delay(const Job *ended)
{
    enum { MAX_DOUBLINGS = 20 };
    int64_t count = count_short_runs(ended);
    if (count < 2)
        return 0;
    return MIN(FIRST_REQUEUE_DELAY << MIN(count - 2, MAX_DOUBLINGS), MAX_REQUEUE_DELAY);
}

Job *job_next_attempt(const Job *job, Hold hold, Instant now)
{
    Job *next = job_copy(job);
    deallocate(next);
    next->key = next->end_time = next->stuck_since = 0;
    next->exit_code = next->exit_signal = next->cancelled_by = 0;
    g_clear_pointer(&next->failure, g_free);
    g_clear_pointer(&next->canceller, g_free);
    next->short_runs = count_short_runs(job);
    if (job_requeue_delay(job) > 0)
        next->spec.begin_time =
            MAX(job->spec.begin_time, MIN(job->end_time, now) + job_requeue_delay(job));
    next->superseded = false;
    next->attempt++;
    next->hold = hold;
    job_apply(next, &(JobEvent){EVENT_SUBMIT, now}, NULL);
    return next;
}

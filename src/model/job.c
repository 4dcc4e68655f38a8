#include "model/job.h"

#include "base/error.h"

#include <inttypes.h>

#define F(member) FIELD(Job, member)
const Field job_fields[] = {
    F(key),
    F(id),
    F(uid),
    F(gid),
    F(user),
    F(account),
    F(qos),
    F(partition),
    F(name),
    F(comment),
    F(command),
    F(work_dir),
    F(input),
    F(output),
    F(errors),
    F(asked.nodes),
    F(asked.tasks),
    F(asked.tasks_per_node),
    F(asked.cpus_per_task),
    F(asked.cpus_per_gpu),
    F(asked.min_cpus),
    F(asked.memory),
    F(asked.memory_per_cpu),
    F(asked.memory_per_gpu),
    F(asked.gpus),
    F(asked.gpus_per_node),
    F(asked.gpus_per_task),
    F(asked.time_limit),
    F(shape.nodes),
    F(shape.each.cpus),
    F(shape.each.memory),
    F(shape.each.gpus),
    F(shape.time_limit),
    F(shape.exclusive),
    F(shape.gpu_type),
    F(shape.only_node),
    F(nice),
    F(state),
    F(hold),
    F(submit_time),
    F(eligible_time),
    F(start_time),
    F(end_time),
    F(oldest_since),
    F(promised_start),
    F(billing),
    F(usage_factor),
    F(node_list),
    F(gpu_uuids),
    F(exit_code),
    F(exit_signal),
    F(cancelled_by),
    F(failure),
    {0},
};

const Field payload_fields[] = {
    FIELD(Payload, script),
    FIELD(Payload, arguments),
    FIELD(Payload, environment),
    FIELD(Payload, submit_dir),
    FIELD(Payload, umask),
    FIELD(Payload, append),
    {0},
};

static const struct {
    const char *name, *code;
} states[JOB_STATE_COUNT] = {
    [JOB_PENDING] = {"PENDING", "PD"},       [JOB_RUNNING] = {"RUNNING", "R"},
    [JOB_COMPLETING] = {"COMPLETING", "CG"}, [JOB_COMPLETED] = {"COMPLETED", "CD"},
    [JOB_FAILED] = {"FAILED", "F"},          [JOB_CANCELLED] = {"CANCELLED", "CA"},
    [JOB_TIMEOUT] = {"TIMEOUT", "TO"},       [JOB_NODE_FAIL] = {"NODE_FAIL", "NF"},
};

/* A held job does not age, and gives up its promise. */
static void set_hold(Job *job, Hold hold, Instant now)
{
    job->hold = hold;
    job->eligible_time = hold ? 0 : now;
    job->oldest_since = job->promised_start = 0;
}

static JobState final_state(const Job *job, const Outcome *outcome)
{
    if (job->state == JOB_COMPLETING)
        return JOB_CANCELLED;
    if (outcome->lost)
        return JOB_NODE_FAIL;
    if (outcome->timed_out)
        return JOB_TIMEOUT;
    return outcome->exit_code || outcome->exit_signal ? JOB_FAILED : JOB_COMPLETED;
}

static void end(Job *job, const Outcome *outcome)
{
    job->state = final_state(job, outcome);
    job->end_time = job->start_time + MAX(outcome->elapsed, 0);
    job->exit_code = outcome->exit_code;
    job->exit_signal = outcome->exit_signal;
    job->failure = g_strdup(outcome->failure);
    g_clear_pointer(&job->seats, g_free);
}

static void undo_start(Job *job, Instant now)
{
    bool cancelled = job->state == JOB_COMPLETING;
    job->state = cancelled ? JOB_CANCELLED : JOB_PENDING;
    job->end_time = cancelled ? now : 0;
    job->start_time = 0;
    g_clear_pointer(&job->node_list, g_free);
    g_clear_pointer(&job->gpu_uuids, g_strfreev);
    g_clear_pointer(&job->seats, g_free);
}

bool job_accepts(const Job *job, EventKind kind, GError **error)
{
    if (job_has_ended(job))
        return fail(error, ERROR_JOB_ENDED, "job %" PRId64 " has already ended", job->id);
    bool needs_running = kind == EVENT_END || kind == EVENT_UNDO_START;
    if (kind != EVENT_CANCEL && job_is_running(job) != needs_running)
        return fail(error, ERROR_FAILED, "job %" PRId64 " has %s started", job->id,
                    needs_running ? "not" : "already");
    return true;
}

bool job_apply(Job *job, const JobEvent *event, GError **error)
{
    if (!job_accepts(job, event->kind, error))
        return false;

    switch (event->kind) {
    case EVENT_SUBMIT:
        job->submit_time = event->time;
        set_hold(job, job->hold, event->time);
        break;
    case EVENT_HOLD:
        set_hold(job, event->by == job->uid && job->hold != HOLD_ADMIN ? HOLD_USER : HOLD_ADMIN,
                 event->time);
        break;
    case EVENT_RELEASE:
        if (job->hold)
            set_hold(job, HOLD_NONE, event->time);
        break;
    case EVENT_START:
        job->state = JOB_RUNNING;
        job->start_time = event->time;
        break;
    case EVENT_UNDO_START:
        undo_start(job, event->time);
        break;
    case EVENT_CANCEL:
        if (job->state != JOB_COMPLETING)
            job->cancelled_by = event->by;
        job->end_time = job_is_running(job) ? 0 : event->time;
        job->state = job_is_running(job) ? JOB_COMPLETING : JOB_CANCELLED;
        break;
    case EVENT_END:
        end(job, event->outcome);
        break;
    }
    return true;
}

Resources job_total(const Job *job)
{
    const Shape *shape = &job->shape;
    return (Resources){shape->each.cpus * shape->nodes, shape->each.memory * shape->nodes,
                       shape->each.gpus * shape->nodes};
}

int64_t job_task_count(const Job *job)
{
    return job->asked.tasks ? job->asked.tasks
                            : MAX(job->asked.tasks_per_node, 1) * job->shape.nodes;
}

int64_t job_memory_per_cpu(const Job *job)
{
    const Resources *each = &job->shape.each;
    return job->asked.memory || job->asked.memory_per_gpu ? 0 : each->memory / each->cpus;
}

Duration job_elapsed(const Job *job, Instant now)
{
    Instant until = job->end_time ? job->end_time : now;
    return job->start_time ? MAX(until - job->start_time, 0) : 0;
}

const char *job_state_name(JobState state)
{
    return states[state].name;
}

const char *job_state_code(JobState state)
{
    return states[state].code;
}

void job_destroy(Job *job)
{
    record_clear(job_fields, job);
    g_free(job->seats);
    g_free(job);
}

void payload_clear(Payload *payload)
{
    record_clear(payload_fields, payload);
}

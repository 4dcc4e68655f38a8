#include "model/job.h"

#include "base/foreach.h"

#include <inttypes.h>

/* Each row is a member of JobSpec and its column. A submission carries it, and a Job stores it. */
// clang-format off
#define SPEC_FIELDS(ROW)                                                                           \
    ROW(kind, "kind"),                                                                             \
    ROW(account, "account"),                                                                       \
    ROW(qos, "qos"),                                                                               \
    ROW(partition, "partition"),                                                                   \
    ROW(name, "name"),                                                                             \
    ROW(comment, "comment"),                                                                       \
    ROW(command, "command"),                                                                       \
    ROW(submit_line, "submit_line"),                                                               \
    ROW(work_dir, "work_dir"),                                                                     \
    ROW(input, "input"),                                                                           \
    ROW(output, "output"),                                                                         \
    ROW(errors, "errors"),                                                                         \
    ROW(request.nodes, "asked_nodes"),                                                             \
    ROW(request.tasks, "asked_tasks"),                                                             \
    ROW(request.tasks_per_node, "asked_tasks_per_node"),                                           \
    ROW(request.cpus_per_task, "asked_cpus_per_task"),                                             \
    ROW(request.cpus_per_gpu, "asked_cpus_per_gpu"),                                               \
    ROW(request.min_cpus, "asked_min_cpus"),                                                       \
    ROW(request.memory, "asked_memory"),                                                           \
    ROW(request.memory_per_cpu, "asked_memory_per_cpu"),                                           \
    ROW(request.memory_per_gpu, "asked_memory_per_gpu"),                                           \
    ROW(request.gpus, "asked_gpus"),                                                               \
    ROW(request.gpus_per_node, "asked_gpus_per_node"),                                             \
    ROW(request.gpus_per_task, "asked_gpus_per_task"),                                             \
    ROW(request.time_limit, "asked_time_limit"),                                                   \
    ROW(request.overcommit, "asked_overcommit"),                                                   \
    ROW(nice, "nice"),                                                                             \
    ROW(early_signal.signal, "warning_signal"),                                                    \
    ROW(early_signal.target, "warning_reach"),                                                     \
    ROW(early_signal.before, "warning_before"),                                                    \
    ROW(requeue, "requeue"),                                                                       \
    ROW(dependency, "dependency"),                                                                 \
    ROW(cancel_if_never, "cancel_if_never"),                                                       \
    ROW(begin_time, "begin_time"),                                                                 \
    ROW(deadline, "deadline"),                                                                     \
    ROW(reservation, "reservation"),                                                               \
    ROW(mail_types, "mail_types"),                                                                 \
    ROW(mail_user, "mail_user")
// clang-format on

#define IN_SPEC(member, name) NAMED_FIELD(JobSpec, member, name)
const Field job_spec_fields[] = {
    SPEC_FIELDS(IN_SPEC),
    IN_SPEC(initial.exclusive, "shape_exclusive"),
    IN_SPEC(initial.gpu_type, "shape_gpu_type"),
    IN_SPEC(initial.only_node, "shape_only_node"),
    IN_SPEC(initial.hold, "hold"),
    IN_SPEC(initial.array, "array_tasks"),
    {0},
};

#define IN_JOB(member, name) NAMED_FIELD(Job, spec.member, name)
#define F(member, name) NAMED_FIELD(Job, member, name)
const Field job_fields[] = {
    F(key, "key"),
    F(id, "id"),
    F(attempt, "attempt"),
    F(superseded, "superseded"),
    F(payload_key, "payload_key"),
    F(uid, "uid"),
    F(gid, "gid"),
    F(user, "user"),
    SPEC_FIELDS(IN_JOB),
    F(shape.nodes, "shape_nodes"),
    F(shape.each.cpus, "shape_each_cpus"),
    F(shape.each.memory, "shape_each_memory"),
    F(shape.each.gpus, "shape_each_gpus"),
    F(shape.time_limit, "shape_time_limit"),
    F(shape.exclusive, "shape_exclusive"),
    F(shape.gpu_type, "shape_gpu_type"),
    F(shape.only_node, "shape_only_node"),
    F(array.id, "array_id"),
    F(array.tasks, "array_tasks"),
    F(array.throttle, "array_throttle"),
    F(array.count, "array_count"),
    F(array.min, "array_min"),
    F(array.max, "array_max"),
    F(array.step, "array_step"),
    F(state, "state"),
    F(hold, "hold"),
    F(eligibility, "gate"),
    F(stop, "stop"),
    F(submit_time, "submit_time"),
    F(eligible_time, "eligible_time"),
    F(start_time, "start_time"),
    F(end_time, "end_time"),
    F(oldest_since, "oldest_since"),
    F(promised_start, "promised_start"),
    F(stuck_since, "stuck_since"),
    F(billing, "billing"),
    F(usage_factor, "usage_factor"),
    F(node_list, "node_list"),
    F(cpu_list, "cpu_list"),
    F(gpu_uuids, "gpu_uuids"),
    F(exit_code, "exit_code"),
    F(exit_signal, "exit_signal"),
    F(cancelled_by, "cancelled_by"),
    F(failure, "failure"),
    F(reserved_in, "reserved_in"),
    F(quota_rate, "quota_rate"),
    F(quota_time, "quota_time"),
    F(notice, "notice"),
    F(admin_settings, "admin_settings"),
    F(short_runs, "short_runs"),
    F(owner_state, "owner_state"),
    F(canceller, "canceller"),
    F(het_id, "het_id"),
    {0},
};

const Field payload_fields[] = {
    NAMED_FIELD(Payload, script, "script"),
    NAMED_FIELD(Payload, arguments, "arguments"),
    NAMED_FIELD(Payload, environment, "environment"),
    NAMED_FIELD(Payload, submit_dir, "submit_dir"),
    NAMED_FIELD(Payload, umask, "umask"),
    NAMED_FIELD(Payload, open_mode, "open_mode"),
    NAMED_FIELD(Payload, limits, "limits"),
    NAMED_FIELD(Payload, user_env, "user_env"),
    NAMED_FIELD(Payload, user_env_timeout, "user_env_timeout"),
    {0},
};

static const struct {
    const char *name, *code;
} states[JOB_STATE_COUNT] = {
    [JOB_PENDING] = {"PENDING", "PD"},
    [JOB_RUNNING] = {"RUNNING", "R"},
    [JOB_COMPLETING] = {"COMPLETING", "CG"},
    [JOB_COMPLETED] = {"COMPLETED", "CD"},
    [JOB_FAILED] = {"FAILED", "F"},
    [JOB_CANCELLED] = {"CANCELLED", "CA"},
    [JOB_TIMEOUT] = {"TIMEOUT", "TO"},
    [JOB_NODE_FAIL] = {"NODE_FAIL", "NF"},
    [JOB_OUT_OF_MEMORY] = {"OUT_OF_MEMORY", "OOM"},
    [JOB_REQUEUED] = {"REQUEUED", "RQ"},
    [JOB_DEADLINE] = {"DEADLINE", "DL"},
    [JOB_PREEMPTED] = {"PREEMPTED", "PR"},
};

Resources job_total(const Job *job)
{
    Resources each = job->shape.each;
    int64_t nodes = job->shape.nodes;
    return (Resources){each.cpus * nodes, each.memory * nodes, each.gpus * nodes};
}

int64_t job_task_count(const Job *job)
{
    const ResourceRequest *request = &job->spec.request;
    return request->tasks ? request->tasks : MAX(request->tasks_per_node, 1) * job->shape.nodes;
}

int64_t job_memory_per_cpu(const Job *job)
{
    if (job->spec.request.memory || job->spec.request.memory_per_gpu)
        return 0;
    return job->shape.each.memory / job->shape.each.cpus;
}

int job_compare_age(const Job *a, const Job *b)
{
    return a->eligible_time != b->eligible_time ? COMPARE(a->eligible_time, b->eligible_time)
                                                : COMPARE(a->id, b->id);
}

Duration job_elapsed(const Job *job, Instant now)
{
    Instant until = job->end_time ? job->end_time : now;
    if (job->stuck_since)
        until = MIN(until, job->stuck_since);
    return job->start_time ? MAX(until - job->start_time, 0) : 0;
}

double job_quota_used(const Job *job, Instant now)
{
    return job->quota_rate * (double)MIN(job_elapsed(job, now), job->quota_time) / HOUR;
}

double job_quota_held(const Job *job)
{
    return job->quota_rate * (double)job->quota_time / HOUR;
}

char *job_note(const Job *job)
{
    if (job->canceller)
        return g_strdup_printf("this job was cancelled by %s, an admin", job->canceller);
    if (job->eligibility == ELIGIBLE_AT_BEGIN && job->short_runs > 1)
        return g_strdup_printf("this job was requeued %" PRId64 " times in a row within seconds "
                               "of its start, so it waits longer each time; its log may say why",
                               job->short_runs);
    return g_strdup(job->notice);
}

const char *job_state_name(JobState state)
{
    return states[state].name;
}

const char *job_state_code(JobState state)
{
    return states[state].code;
}

Job *job_create(const JobSpec *spec)
{
    const InitialValues *initial = &spec->initial;
    Job job = {
        .spec = *spec,
        .shape.exclusive = initial->exclusive,
        .shape.gpu_type = initial->gpu_type,
        .shape.only_node = initial->only_node,
        .hold = initial->hold ? HOLD_USER : HOLD_NONE,
    };
    job.spec.initial = (InitialValues){0};
    return job_copy(&job);
}

Job *job_copy(const Job *job)
{
    Job *copy = g_memdup2(job, sizeof *job);
    record_dup_strings(job_fields, copy);
    copy->allocations = NULL;
    return copy;
}

void job_destroy(Job *job)
{
    record_clear(job_fields, job);
    g_free(job->allocations);
    g_free(job);
}

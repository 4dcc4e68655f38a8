/* job.h - a job, and the one function that changes its state.
 *
 * The values of the enums here are stored: add to their ends only. */
#pragma once

#include "base/duration.h"
#include "base/record.h"
#include "model/machine.h"

#include <sys/types.h>

typedef enum {
    JOB_PENDING,
    JOB_RUNNING,
    JOB_COMPLETING, /* cancelled, but its processes are not gone yet */
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_TIMEOUT,
    JOB_NODE_FAIL,
    JOB_STATE_COUNT,
} JobState;

typedef enum { HOLD_NONE, HOLD_USER, HOLD_ADMIN } Hold;

#define ALL_MEMORY INT64_C(-1) /* --mem=0 */

/* The resource options as they were typed. 0 is "not given". */
typedef struct {
    int64_t nodes, tasks, tasks_per_node;
    int64_t cpus_per_task, cpus_per_gpu, min_cpus;
    int64_t memory, memory_per_cpu, memory_per_gpu;
    int64_t gpus, gpus_per_node, gpus_per_task;
    Duration time_limit;
} Request;

/* What a request comes to under the policy: all that the scheduler needs to place it. */
typedef struct {
    int64_t nodes;
    Resources each; /* on each node */
    Duration time_limit;
    bool exclusive;
    char *gpu_type;  /* NULL: any */
    char *only_node; /* NULL: any */
} Shape;

/* A running job's part of one node. */
typedef struct {
    unsigned node; /* index among the policy's nodes */
    GpuSet gpus;
} Seat;

typedef struct {
    int64_t key; /* in the store, where ids may repeat */
    int64_t id;
    uid_t uid;
    gid_t gid;
    char *user, *account, *qos, *partition;
    char *name, *comment, *command;
    char *work_dir, *input, *output, *errors; /* the last three are file name patterns */
    Request asked;
    Shape shape;
    int64_t nice;

    JobState state;
    Hold hold;
    Instant submit_time, eligible_time, start_time, end_time;
    Instant oldest_since;   /* when it became its owner's oldest eligible job */
    Instant promised_start; /* only ever moves earlier */

    double billing;      /* per hour; fixed when it starts */
    double usage_factor; /* likewise */
    char *node_list;
    char **gpu_uuids;
    Seat *seats; /* one per node while it runs; not stored, as indices do not last */

    unsigned exit_code, exit_signal;
    uid_t cancelled_by;
    char *failure; /* why it could not start, or was lost */
} Job;

/* The bulky and private part of a job, which only its launch needs. */
typedef struct {
    char *script;
    char **arguments;
    char **environment;
    char *submit_dir;
    mode_t umask;
    bool append; /* to the output files */
} Payload;

/* How a run ended. */
typedef struct {
    Duration elapsed;
    unsigned exit_code, exit_signal;
    bool timed_out;
    bool lost; /* nobody saw it end */
    char *failure;
} Outcome;

typedef enum {
    EVENT_SUBMIT,
    EVENT_HOLD,
    EVENT_RELEASE,
    EVENT_START,
    EVENT_UNDO_START, /* it was recorded as started, but never launched */
    EVENT_CANCEL,
    EVENT_END,
} EventKind;

typedef struct {
    EventKind kind;
    Instant time;
    uid_t by;               /* hold and cancel */
    const Outcome *outcome; /* end */
} JobEvent;

extern const Field job_fields[], payload_fields[];

/* Fails if the event makes no sense in the job's state. */
bool job_accepts(const Job *job, EventKind kind, GError **error);

/* Fails likewise, changing nothing. */
bool job_apply(Job *job, const JobEvent *event, GError **error);

static inline bool job_is_running(const Job *job)
{
    return job->state == JOB_RUNNING || job->state == JOB_COMPLETING;
}

static inline bool job_has_ended(const Job *job)
{
    return job->state >= JOB_COMPLETED;
}

/* Over all its nodes. */
Resources job_total(const Job *job);
int64_t job_task_count(const Job *job);

/* 0 unless its memory follows its CPUs, by request or by default. */
int64_t job_memory_per_cpu(const Job *job);

Duration job_elapsed(const Job *job, Instant now);

/* Slurm's "PENDING" and "PD". */
const char *job_state_name(JobState state);
const char *job_state_code(JobState state);

void job_destroy(Job *job);
void payload_clear(Payload *payload);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_destroy)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Payload, payload_clear)

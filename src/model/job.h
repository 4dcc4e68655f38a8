/* job.h - a job, and the one function that changes its state.
 *
 * The values of the enums here are stored: add to their ends only. */
#pragma once

#include "base/duration.h"
#include "base/record.h"
#include "model/machine.h"
#include "model/resource_use.h"
#include "os/user.h"

#include <sys/types.h>

/* Slurm's MinJobAge: for this long an ended job stays in squeue, and can be requeued. */
#define RECENTLY_ENDED (300 * SECOND)

typedef enum {
    JOB_PENDING,
    JOB_RUNNING,
    JOB_COMPLETING, /* being stopped, but its processes are not gone yet */
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_TIMEOUT,
    JOB_NODE_FAIL,
    JOB_OUT_OF_MEMORY,
    JOB_REQUEUED,  /* this run was stopped, and another took its place */
    JOB_DEADLINE,  /* it could no longer have ended by --deadline */
    JOB_PREEMPTED, /* by Slurm */
    JOB_STATE_COUNT,
} JobState;

typedef enum {
    KIND_BATCH,       /* it ends with its script */
    KIND_INTERACTIVE, /* it ends when its srun or salloc does */
    KIND_DETACHED,    /* salloc --no-shell: it ends when it is cancelled */
} JobKind;

typedef enum { HOLD_NONE, HOLD_USER, HOLD_ADMIN } Hold;

/* What a job waits for before it joins the queue. ELIGIBLE_AFTER_OTHER_RULE stands for a rule that
 * the scheduler does not know: one of Slurm's, or that the owner must be a valid user. */
typedef enum {
    ELIGIBLE_NOW,
    ELIGIBLE_AT_BEGIN,
    ELIGIBLE_AFTER_DEPENDENCY,
    ELIGIBLE_NEVER,
    ELIGIBLE_AFTER_OTHER_RULE
} Eligibility;

typedef enum { REQUEUE_ON_REQUEST, REQUEUE_NEVER, REQUEUE_IF_LOST } RequeueRule;

/* Why a run stops before its own end. */
typedef enum { STOP_NONE, STOP_CANCEL, STOP_REQUEUE, STOP_TIME_LIMIT, STOP_MEMORY } StopReason;

/* Which of a job's processes a signal is for. */
typedef enum { TARGET_STEPS, TARGET_SHELL, TARGET_ALL } SignalTarget;

#define OUT_OF_MEMORY_SIGNAL 125 /* Slurm's mark, in place of a signal */
#define ALL_MEMORY INT64_C(-1)   /* --mem=0 */

/* The resource options as they were typed. 0 is "not given". */
typedef struct {
    int64_t nodes, tasks, tasks_per_node;
    int64_t cpus_per_task, cpus_per_gpu, min_cpus;
    int64_t memory, memory_per_cpu, memory_per_gpu;
    int64_t gpus, gpus_per_node, gpus_per_task;
    Duration time_limit;
    bool overcommit; /* all its tasks share the CPUs of one */
} ResourceRequest;

/* A request as the policy resolves it, which is all that the scheduler needs to place the job. */
typedef struct {
    int64_t nodes;
    Resources each; /* on each node */
    Duration time_limit;
    bool exclusive;
    char *gpu_type;  /* NULL: any */
    char *only_node; /* NULL: any */
} Shape;

/* An amount of one GPU. */
typedef struct {
    uint8_t device; /* index among the node's GPUs */
    uint8_t amount; /* out of WHOLE_GPU */
} GpuPart;

/* A running job's part of one node. It owns no memory, so it can be copied by value. */
typedef struct {
    unsigned node; /* index among the policy's nodes */
    int gpu_count;
    GpuPart gpus[MAX_GPUS]; /* each of a different device */
} NodeAllocation;

#define FOR_EACH_ALLOCATION(allocation, job)                                                       \
    for (const NodeAllocation *allocation = (job)->allocations;                                    \
         allocation < (job)->allocations + (job)->shape.nodes; allocation++)

static inline void allocation_add(NodeAllocation *allocation, int device, int amount)
{
    allocation->gpus[allocation->gpu_count++] = (GpuPart){device, amount};
}

/* Returns the GPUs of which the allocation has some amount. */
static inline GpuSet allocation_devices(const NodeAllocation *allocation)
{
    GpuSet devices = 0;
    for (int i = 0; i < allocation->gpu_count; i++)
        devices |= gpu_set_of(allocation->gpus[i].device);
    return devices;
}

/* Returns the total amount that the allocation has of `devices`. */
static inline int64_t allocation_amount(const NodeAllocation *allocation, GpuSet devices)
{
    int64_t amount = 0;
    for (int i = 0; i < allocation->gpu_count; i++)
        if (devices & gpu_set_of(allocation->gpus[i].device))
            amount += allocation->gpus[i].amount;
    return amount;
}

/* These values stand in place of the number of an array's task. */
enum { NO_TASK = -1, EVERY_TASK = -2 };

/* A job's part in an array; see array.h. It is all zero outside an array. */
typedef struct {
    int64_t id;
    char *tasks;                   /* that this record stands for, as in base/idset.h */
    int64_t throttle;              /* the most that may run at once; 0: any number */
    int64_t count, min, max, step; /* of the whole array */
} ArrayPart;

/* The signal that --signal asks for, some time before the time limit. */
typedef struct {
    unsigned signal; /* 0: none */
    SignalTarget target;
    Duration before;
} EarlySignal;

/* The submitter's choices that a Job moves to its `shape`, `hold` and `array`. */
typedef struct {
    bool exclusive, hold;
    char *gpu_type, *only_node;
    char *array; /* --array, as it was typed */
} InitialValues;

/* All that a submitter chooses, and with the Payload all that a submission carries. Admission fills
 * in the defaults. A new member needs a row in SPEC_FIELDS of job.c, and a column of `runs`. */
typedef struct {
    JobKind kind;
    char *account, *qos, *partition;
    char *reservation; /* the one that it names, while it may still start there */
    char *name, *comment, *command, *submit_line;
    char *work_dir;
    char *input, *output, *errors; /* file name patterns */
    ResourceRequest request;
    int64_t nice;
    EarlySignal early_signal;
    RequeueRule requeue;
    unsigned mail_types; /* see mail.h */
    char *mail_user;
    char *dependency; /* the conditions that are not met yet; see syntax/dependency.h */
    bool cancel_if_never;
    Instant begin_time, deadline;
    InitialValues initial; /* all zero inside a Job */
} JobSpec;

typedef struct {
    int64_t key; /* in the store, where ids may repeat */
    int64_t id;
    int64_t attempt;    /* how often it had been requeued before this run */
    bool superseded;    /* by a later attempt */
    int64_t short_runs; /* how many runs in a row, just before this one, were requeued in seconds */
    int64_t payload_key;
    uid_t uid;
    gid_t gid;
    char *user;
    JobSpec spec;
    Shape shape;
    char **admin_settings; /* that its owner may not undo; see syntax/job_edit.h */
    ArrayPart array;
    int64_t het_id; /* on a cluster, the id of the heterogeneous job that it is a part of; or 0 */

    JobState state;
    Hold hold; /* while it is being requeued, that of its next run */
    Eligibility eligibility;
    UserState owner_state; /* unless it is USER_VALID, the job waits at ELIGIBLE_AFTER_OTHER_RULE */
    StopReason stop;
    Instant submit_time, eligible_time, start_time, end_time;
    Instant oldest_since;   /* when it became its owner's oldest eligible job */
    Instant promised_start; /* only ever moves earlier */
    Instant stuck_since;    /* some process outlived SIGKILL */

    double billing;      /* per hour; fixed when it starts */
    double usage_factor; /* fixed when it starts */
    double quota_rate;   /* GPU-hours an hour, fixed when it starts; 0 without a quota */
    Duration quota_time; /* the most that the quota is charged for */
    char *reserved_in;   /* the reservations that it started in, as in base/idset.h */
    char *node_list;
    char *cpu_list; /* indices into the node's `cpu_order`, as in base/idset.h */
    char **gpu_uuids;
    NodeAllocation *allocations; /* one per node while it runs; not stored */

    unsigned exit_code, exit_signal;
    uid_t cancelled_by;
    char *canceller; /* the name of the admin who cancelled it, unless it is theirs */
    char *failure;   /* why it could not start, was lost, or was cancelled by Fatia */
    char *notice;    /* what became of the reservation that it named */
} Job;

typedef enum { OPEN_DEFAULT, OPEN_APPEND, OPEN_TRUNCATE } OpenMode;

/* The shell, if any, whose environment a script starts from: --get-user-env. */
typedef enum { USER_ENV_NONE, USER_ENV_LOGIN_SHELL, USER_ENV_PLAIN_SHELL } UserEnvMode;

/* The bulky and private part of a job, which only its launch needs. */
typedef struct {
    char *script; /* NULL unless it is KIND_BATCH */
    char **arguments;
    char **environment;
    char *submit_dir;
    mode_t umask;
    OpenMode open_mode; /* of the output files */
    char *limits;       /* the submitter's soft ones, as in os/rlimits.h; may be NULL */
    UserEnvMode user_env;
    Duration user_env_timeout;
} Payload;

/* How a run ended. */
typedef struct {
    Duration elapsed;
    unsigned exit_code, exit_signal;
    StopReason stop;
    bool lost;              /* nobody saw it end */
    bool is_machines_fault; /* it failed before any of it ran */
    char *failure;
    Sample totals;
    UserState owner_state; /* it was not started, unless this is USER_VALID */
} Outcome;

typedef enum {
    EVENT_SUBMIT,
    EVENT_HOLD,
    EVENT_RELEASE,
    EVENT_ELIGIBILITY,
    EVENT_EDIT,
    EVENT_EXPIRE, /* its deadline has come */
    EVENT_START,
    EVENT_UNDO_START, /* it was recorded as started, but never launched */
    EVENT_CANCEL,
    EVENT_REQUEUE,
    EVENT_UNKILLABLE, /* its processes cannot be killed */
    EVENT_END,
} EventKind;

typedef struct {
    EventKind kind;
    Instant time;
    uid_t by;                /* EVENT_CANCEL */
    const Outcome *outcome;  /* EVENT_END */
    Hold hold;               /* EVENT_HOLD and EVENT_REQUEUE */
    Eligibility eligibility; /* EVENT_ELIGIBILITY */
    Job *draft;              /* EVENT_EDIT: a changed copy, which gets the old values */
} JobEvent;

extern const Field job_spec_fields[], job_fields[], payload_fields[];

/* Fails if the event is not possible in the job's state. */
bool job_accepts(const Job *job, EventKind kind, GError **error);

/* Makes the change of state. If job_accepts fails, so does this, and the job is unchanged. */
bool job_apply(Job *job, const JobEvent *event, GError **error);

/* Returns the run that follows one that has ended. It is pending, and has no key yet. */
Job *job_next_attempt(const Job *job, Hold hold, Instant now);

/* Returns how long the next attempt must wait after this run; 0 unless it is requeued in a loop. */
Duration job_requeue_delay(const Job *ended);

/* Describes what has been done to the job, as a sentence without its full stop; NULL if nothing. */
char *job_note(const Job *job);

static inline bool job_is_running(const Job *job)
{
    return job->state == JOB_RUNNING || job->state == JOB_COMPLETING;
}

static inline bool job_has_ended(const Job *job)
{
    return job->state >= JOB_COMPLETED;
}

/* Both must match, because a deleted user's uid or name may be given to someone else. */
static inline bool job_belongs_to(const Job *job, const char *user, uid_t uid)
{
    return job->uid == uid && g_str_equal(job->user, user);
}

/* Returns whether the job waits only for the scheduler. */
static inline bool job_is_eligible(const Job *job)
{
    return job->state == JOB_PENDING && !job->hold && job->eligibility == ELIGIBLE_NOW;
}

/* Orders older jobs first: by the time that each became eligible, and then by id. */
int job_compare_age(const Job *a, const Job *b);

/* Returns the job's resources, added up over all its nodes. */
Resources job_total(const Job *job);
int64_t job_task_count(const Job *job);

/* Returns whether the job has more of any resource than `before`, or a longer time limit. */
bool job_is_larger(const Job *job, const Job *before);

/* Returns the reservation that the job names, or otherwise those that it started in, or NULL. */
static inline const char *job_reservation(const Job *job)
{
    return job->spec.reservation ? job->spec.reservation : job->reserved_in;
}

/* Returns 0 unless the job's memory depends on its CPUs, by request or by default. */
int64_t job_memory_per_cpu(const Job *job);

/* Returns the run time that the job is charged for. */
Duration job_elapsed(const Job *job, Instant now);

/* Returns the GPU-hours that the job has used of its user's quota. */
double job_quota_used(const Job *job, Instant now);

/* Returns the GPU-hours of that quota that the job holds while it runs. */
double job_quota_held(const Job *job);

/* Returns Slurm's name for the state, such as "PENDING". */
const char *job_state_name(JobState state);

/* Returns Slurm's abbreviation for the state, such as "PD". */
const char *job_state_code(JobState state);

/* Returns a job with a copy of `spec`. It has no owner or id, and is not an array yet. */
Job *job_create(const JobSpec *spec);

/* Returns a deep copy, without the allocations. */
Job *job_copy(const Job *job);

void job_destroy(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_destroy)
RECORD_DEFINE_CLEAR(JobSpec, job_spec_clear, job_spec_fields)
RECORD_DEFINE_CLEAR(Payload, payload_clear, payload_fields)

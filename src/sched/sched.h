/* sched.h - the scheduler: state and a time go in, decisions and their reasons come out.
 *
 * It reads no clock, file or global. It borrows its policy, its decisions and its jobs, and a job
 * that it knows changes only through sched_apply and sched_pass. For another policy or other
 * decisions, make another Sched. */
#pragma once

#include "admission/quota.h"
#include "fairshare/shares.h"
#include "model/change.h"

typedef struct Sched Sched;

/* `grace` is how long after its time limit a job may still hold its resources. */
Sched *sched_create(const Policy *policy, const Decisions *decisions, Duration grace);
void sched_destroy(Sched *sched);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sched, sched_destroy)

/* Returns a scheduler with the same rules, use and drains, but with no job. */
Sched *sched_clone(const Sched *origin);

/* Resets a clone in which nothing runs. That costs far less than a new clone. */
void sched_rewind(Sched *clone, const Sched *origin);

/* Leaves only the running jobs on the timelines of a clone that will make no more passes. */
void sched_drop_plans(Sched *clone);

/* Returns the earliest start from `from` on for an eligible job, or NEVER. Drop the plans first. */
Instant sched_earliest_start(Sched *clone, Job *job, Instant from);

/* Lets passes skip the plans that cannot change which jobs start. The caller must then ask for no
 * status or explanation. */
void sched_skip_explanations(Sched *sched);

/* Calls admit, and then checks the user's quota. */
bool sched_admit(Sched *sched, Job *job, const Job *before, Instant now, GError **error);

/* Checks a running job's longer time limit against its quota and others' reservations. */
bool sched_admit_time_limit(Sched *sched, const Job *job, Duration limit, GError **error);

/* Adds a pending job, or a running one with its allocations. */
void sched_add(Sched *sched, Job *job, Instant now);

/* Calls job_apply for a job that was added. A job that ends is charged and removed. */
bool sched_apply(Sched *sched, Job *job, const JobEvent *event, GError **error);

/* Drains or resumes a node or a partition. Returns false if the policy has none of that name. */
bool sched_drain(Sched *sched, const Drain *drain, bool is_drained);

/* Withholds the GPU with this UUID, if there is one. Call it before any job is added. */
void sched_withhold(Sched *sched, const char *uuid);

/* Borrows a penalty for each of the node's GPUs. Among the free GPUs of one type, a job gets those
 * with the lowest. It changes no job's start time. */
void sched_set_gpu_penalties(Sched *sched, const Node *node, const double *penalties);

/* Charges a job that has ended, as sched_apply does. */
void sched_charge(Sched *sched, const Job *job);

/* Returns what a user's ended jobs have used of an account. */
Usage sched_ended_usage(Sched *sched, const char *account, const char *user);
void sched_add_usage(Sched *sched, const char *account, const char *user, Usage usage);

/* Returns what a user's last promise in an account cost. */
PromiseCost sched_promise_cost(Sched *sched, const char *account, const char *user);
void sched_set_promise_cost(Sched *sched, const char *account, const char *user, PromiseCost cost);

/* Restores a balance (see fairshare/balance.h). `user` is NULL for the account's own. */
void sched_set_balance(Sched *sched, const char *account, const char *user, Usage balance);

/* Returns the user's quota. The caller restores its `used`. */
Quota *sched_quota(Sched *sched, const char *user);

typedef enum {
    ACTION_START,   /* the job runs from now, on its `allocations` */
    ACTION_CLAIM,   /* it has become its owner's oldest, and its wait for a promise has begun */
    ACTION_PROMISE, /* it has a `promised_start`, or an earlier one than before */
    ACTION_REVOKE,  /* it has lost its claim, and its promise if it had one */
} SchedActionKind;

/* What a pass has done to one job. The caller stores the job, and carries it out. */
typedef struct {
    SchedActionKind kind;
    Job *job;
    /* The array from which a start has split `job` off, or NULL. The array has then changed too.
     * The task has no id yet, and the caller takes ownership of it. */
    Job *array;
} SchedAction;

typedef struct {
    const GArray *actions; /* SchedAction, in order; it lasts until the next pass */
    Instant next_due;      /* of another pass, if nothing happens meanwhile; may be NEVER */
} PassResult;

#define FOR_EACH_ACTION(action, pass) FOR_EACH_ELEMENT(const SchedAction, action, (pass).actions)

/* Starts what can start, and plans the rest. */
PassResult sched_pass(Sched *sched, Instant now);

/* Makes a pass that only plans, for a site where another scheduler starts the jobs. */
void sched_plan(Sched *sched, Instant now);

/* Returns how many buckets there are, which decides the cost of a pass. */
int64_t sched_bucket_count(const Sched *sched);

/* Returns false if another pass would not start a job that was added since the last one. */
bool sched_might_start(const Sched *sched, const Job *job);

/* Returns the fair-share factor of the job's user, as of the last pass or sched_shares. */
double sched_factor(Sched *sched, const Job *job);

/* Returns the root of the share tree, updated to `now`. */
const Association *sched_shares(Sched *sched, Instant now);

/* Returns a job's priority and reason at the last pass, which must come after the last change. */
QueueStatus sched_queue_status(Sched *sched, const Job *job);

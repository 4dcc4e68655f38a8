/* engine.h - what runs the jobs, as the daemon sees it. Permissions are the caller's business.
 *
 * A change takes effect in memory at once, but is neither on disk nor acted on until
 * engine_commit. Call that before telling anyone of a change, and before each look at the jobs. */
#pragma once

#include "model/health_check.h"
#include "model/job_filter.h"
#include "policy/privacy.h"
#include "protocol/launch.h"
#include "sched/delays.h"
#include "sched/explain.h"
#include "store/store.h"
#include "syntax/dependency.h"

#include <uv.h>

typedef struct Engine Engine;

typedef enum {
    NOTIFY_STARTED,
    NOTIFY_ADOPTED, /* it was running already, when the engine was made or rebuilt */
    NOTIFY_SAMPLE,
    NOTIFY_DEPENDENCY_FAILED, /* its dependency can never be met */
    NOTIFY_INVALID_OWNER,     /* it cannot start; see its owner_state */
    NOTIFY_ENDED,             /* with its totals as the reading, if they are known */
} JobNotification;

/* What it writes to the store is committed together with the change that it hears of. If that
 * commit fails, it may hear the same news again. */
typedef void Observer(void *context, JobNotification notification, const Job *job,
                      const Sample *sample);

/* Everything here is borrowed, but for the launcher's socket. */
typedef struct {
    uv_loop_t *loop;
    Store *store;
    const Policy *policy;
    const Machine *machine; /* as detected */
    int launcher, spool;
    const char *spool_path, *socket_path;
    GError **fatal; /* set, and the loop stopped, if the engine cannot go on */
    Observer *observe;
    void *observer;
} EngineSetup;

/* Takes up the jobs in the store, and finds out what became of those that were running. */
Engine *engine_create(const EngineSetup *setup);

/* Before the end: from here on no job changes, however the loop is run. */
void engine_stop_listening(Engine *engine);

/* Commits the last writes. Jobs go on running. Runs the loop until it is empty, so close its other
 * handles first. */
void engine_destroy(Engine *engine);

typedef struct {
    /* Or else it only follows them. Then engine_cancel works, but engine_submit,
     * engine_split_array, engine_change, engine_edit, engine_requeue, engine_drain,
     * engine_is_launched and engine_kernel_features must not be called. */
    bool runs_jobs;
    bool quota_spans_qos; /* a quota's holder can use more than their default QoS */
} Capabilities;

#define NOT_OUR_JOBS "Slurm runs the jobs here; use Slurm's own commands, not Fatia's"

Capabilities engine_capabilities(Engine *engine);

/* The rules that jobs are really run under, which need not be the file's. They last until the next
 * settle, unless they are shared. */
Policy *engine_policy(Engine *engine);

typedef struct {
    Instant as_of; /* 0: it has never known anything */
    char *cause;   /* NULL while all that it says is fresh */
} Staleness;

const Staleness *engine_staleness(Engine *engine);

/* What is hidden from a user; NULL if nothing is. The caller releases it. */
Viewer *engine_viewer(Engine *engine, const char *user, uid_t uid);

/* Whether a question that was asked at `since`, by clock_uptime, should wait: the engine has not
 * heard of that job, or of any, but is finding out. `id` may be 0. */
bool engine_is_fetching(Engine *engine, int64_t id, Duration since);

/* Adds its own HealthChecks. */
void engine_check_health(Engine *engine, GPtrArray *checks);

/* What a QueueStatus's `reason` means. */
char *engine_explain_reason(const char *reason);

#define ENGINE_NEEDS_RESTART "another 'engine' takes a restart of fatiad"

/* Settles under the policy in force. Fails if that does, or if the engine cannot take `policy`. */
bool engine_prepare_for_policy(Engine *engine, const Policy *policy, GError **error);

/* Follows that call, and takes up what has been committed to the store since. Running jobs are
 * untouched. The old policy may then be freed. */
void engine_set_policy(Engine *engine, const Policy *policy);

/* Takes up the decisions in the store. No job may have changed since the last commit. */
void engine_reload_decisions(Engine *engine);

/* Of the free GPUs, a job gets those with the lowest penalty. `place` is among the node's GPUs. */
void engine_set_gpu_penalty(Engine *engine, int place, double penalty);

/* Whether they are on their way to what runs the jobs. False at once if it cannot be reached. */
bool engine_is_syncing(Engine *engine);

/* As of the last engine_reload_decisions, so requests may be missing. They last until the next, or
 * a failed settle. */
const Decisions *engine_decisions(Engine *engine);

Quota engine_quota(Engine *engine, const char *user);

/* Takes over the job, and returns its id; 0 if it is refused. */
int64_t engine_submit(Engine *engine, Job *job, const Payload *payload, GError **error);

/* Adds a job that ran elsewhere to the history, and charges it if it can. False if it is there
 * already. */
bool engine_import(Engine *engine, Job *job, const char *source);

/* What would come of submitting a job. */
typedef struct {
    Instant start; /* NEVER if none can be planned */
    double cost;   /* of all its tasks, if they ran to their limit, in billing-hours */
    double factor, factor_after;
    QueueStatus status;
    WouldFit would_fit;
} DryRun;

/* Fills in the job as engine_submit would, but keeps nothing. */
bool engine_dry_run(Engine *engine, Job *job, DryRun *dry_run, GError **error);

/* Like engine_find, but first gives `tasks` of an array a record of their own, if they share one.
 */
const Job *engine_split_array(Engine *engine, int64_t id, const char *tasks);

/* Any change but an update, to a job that waits or runs, and which may be gone afterwards. */
bool engine_change(Engine *engine, const Job *job, const Change *change, uid_t by, GError **error);

/* `count` says how many of the jobs, from the first, were cancelled. `failure` is NULL if all were.
 */
typedef void CancelCallback(void *context, guint count, const GError *failure);

/* Only for an engine that follows jobs. Unless this fails, the loop calls `on_done` later, at the
 * latest in engine_destroy. What that writes to the store is committed with the next settle. */
bool engine_cancel(Engine *engine, const GPtrArray *jobs, CancelCallback *on_done, void *context,
                   GError **error);

/* Gives a job the settings of `draft`, a copy that job_edit has changed. */
bool engine_edit(Engine *engine, const Job *job, Job *draft, GError **error);

/* Requeues a job, or those `tasks` of its record, that has ended recently. */
bool engine_requeue(Engine *engine, int64_t id, const char *tasks, Hold hold, GError **error);

/* Gives each waiting job the owner_state that `judge` returns, which may be the one that it has.
 * Only for an engine that runs jobs. */
typedef UserState OwnerJudge(void *context, const Job *job);
void engine_review_owners(Engine *engine, OwnerJudge *judge, void *context);

bool engine_drain(Engine *engine, const Drain *drain, GError **error);

/* NULL unless that node, partition or GPU is paused. */
const Drain *engine_find_drain(Engine *engine, bool is_partition, const char *name);

/* Makes the next settle bring priorities and plans up to date, if they have aged. */
void engine_refresh(Engine *engine);

/* Schedules if that is due, commits all that anyone has written to the store, and then starts and
 * stops jobs. On failure every change since the last commit is undone. */
bool engine_commit(Engine *engine, GError **error);

/* A job that waits or runs; NULL for any other id. */
const Job *engine_find(Engine *engine, int64_t id);

/* Whether the job, or any task of the array, waits or runs. */
bool engine_is_active(Engine *engine, int64_t id);

/* Whether so many jobs or tasks wait. */
bool engine_has_waiting(Engine *engine, int64_t count);

/* Whether the job's monitor is there for srun. */
bool engine_is_launched(Engine *engine, int64_t id);

/* Lends `visit` each job that passes the filter, ended ones too, in no order. A record shows
 * only the tasks that the filter names. Without ids in the filter, one that waits or runs lasts
 * until the next change; any other, only for the visit. */
typedef void JobVisitor(void *context, const Job *job, const QueueStatus *status);
bool engine_list(Engine *engine, const JobFilter *filter, JobVisitor *visit, void *context,
                 GError **error);

/* Where the filter's page should end, so that a long history is listed a little at a time; or 0. */
Instant engine_page_end(Engine *engine, const JobFilter *filter);

/* For a pending job. Both results last until the next change. */
Explanation engine_explain(Engine *engine, const Job *job);
const Association *engine_shares(Engine *engine);

/* A user's factor in an account, if only the fraction `left` of their use counted. */
double engine_factor_if_faded(Engine *engine, const char *account, const char *user, double left);

/* Each is the function of sched/delays.h. */
GArray *engine_waits_without_date(Engine *engine);
GArray *engine_late_promises(Engine *engine);
GArray *engine_promises_delayed_by(Engine *engine, const Job *running, Duration limit);

/* A copy of the run that a condition waits for, or that made it fail; NULL if there is none. */
Job *engine_find_parent(Engine *engine, const Job *job, const Condition *condition);

/* Returns an array that owns its Steps, or NULL. */
GPtrArray *engine_steps(Engine *engine, const Job *job, GError **error);

bool engine_read_payload(Engine *engine, const Job *job, Payload *payload, GError **error);

const KernelFeatures *engine_kernel_features(Engine *engine);

/* What a store says of the present. The scheduler has been told all but the jobs. */
typedef struct {
    Decisions *decisions;
    Sched *sched;
    GPtrArray *drains;
    GPtrArray *jobs; /* those that wait or run, the latter with their seats */
} Snapshot;

/* It needs no engine, so any thread may call it. Even a failure leaves a scheduler, to be cleared.
 */
bool engine_read_snapshot(Store *store, const Policy *policy, Snapshot *snapshot, GError **error);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

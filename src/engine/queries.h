/* queries.h - what either engine can say about its jobs, shares and drains. */
#pragma once

#include "engine/engine.h"
#include "model/job_filter.h"
#include "policy/privacy.h"
#include "sched/delays.h"
#include "sched/explain.h"
#include "syntax/dependency.h"

/* Returns the policy that jobs really run under, which need not be the file's. It lasts until the
 * next commit, unless it is shared. */
Policy *engine_policy(Engine *engine);

/* Returns the decisions as of the last engine_reload_decisions, so requests may be missing. They
 * last until the next reload, or a failed commit. */
const Decisions *engine_decisions(Engine *engine);

Quota engine_quota(Engine *engine, const char *user);

/* The scheduler is lent for questions only, until the next change. */
Sched *engine_sched(Engine *engine);

/* Returns NULL unless that node, partition or GPU is drained. */
const Drain *engine_find_drain(Engine *engine, const char *name, DrainKind kind);

/* Returns a job that waits or runs, and NULL for any other id. */
const Job *engine_find(Engine *engine, int64_t id);

/* Whether the job, or any task of the array, waits or runs. */
bool engine_is_active(Engine *engine, int64_t id);

/* Whether so many jobs or tasks wait. */
bool engine_has_waiting(Engine *engine, int64_t count);

/* Lends `visit` each job that passes the filter, ended ones too, in no order. A record shows
 * only the tasks that the filter names. Without ids in the filter, one that waits or runs lasts
 * until the next change; any other, only for the visit. Jobs that are hidden from `viewer`, which
 * may be NULL, are skipped. */
typedef void JobVisitor(void *context, const Job *job, const QueueStatus *status);
bool engine_list(Engine *engine, const Viewer *viewer, const JobFilter *filter, JobVisitor *visit,
                 void *context, GError **error);

/* Returns the jobs that wait or run and are in one of `states`, by id. They are lent until the next
 * change. */
GPtrArray *engine_active_jobs(Engine *engine, unsigned states);
#define RUNNING_STATES (ACTIVE_STATES & ~STATE_BIT(JOB_PENDING))

QueueStatus engine_queue_status(Engine *engine, const Job *job);

/* Returns where the filter's page should end, so that a long history comes in parts; or 0. */
Instant engine_page_end(Engine *engine, const JobFilter *filter);

/* Explains a pending job. The result lasts until the next change. */
Explanation engine_explain(Engine *engine, const Job *job);

/* Returns the root of the tree of shares, which lasts until the next change. */
const Association *engine_shares(Engine *engine);

/* Returns a ShareSample of each account and user. They own their names, so a thread may read them.
 */
GArray *engine_share_samples(Engine *engine, Instant now);

/* Returns a copy of the run that a condition waits for or that made it fail; or NULL. */
Job *engine_find_parent(Engine *engine, const Job *job, const Condition *condition);

/* Returns an array that owns its Steps, or NULL. */
GPtrArray *engine_steps(Engine *engine, const Job *job, GError **error);

/* What would come of submitting a job. */
typedef struct {
    Instant start; /* NEVER if none can be planned */
    double cost;   /* of all its tasks, if they ran to their limit, in billing-hours */
    double factor, factor_after;
    QueueStatus status;
    WouldFit would_fit;
} DryRun;

/* Fills in the job as a submission would, but keeps nothing. */
bool engine_dry_run(Engine *engine, Job *job, DryRun *dry_run, GError **error);

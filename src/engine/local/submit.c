#include "engine/local/submit.h"

#include "base/error.h"
#include "base/size.h"
#include "engine/local/dependencies.h"
#include "engine/local/eligibility.h"
#include "engine/local/jobs.h"
#include "engine/local/state.h"
#include "os/clock.h"
#include "store/space.h"

#include <inttypes.h>

/* A runaway loop of sbatch must not exhaust the daemon's memory. */
enum { MAX_JOBS_PER_USER = 250000 };

/* A user's scripts and environments may take this much, and at most a tenth of a small disk. */
#define MAX_BYTES_PER_USER (2 * GIB)
enum { PARTS_OF_DISK = 10 };

/* With more buckets than this, a pass costs more than a submission should wait for. */
enum { MANY_BUCKETS = 100 };

static bool accept_job(LocalEngine *local, Job *job, Instant now, GError **error)
{
    job->id = store_next_id(local->store);
    job->array.id = job->array.tasks ? job->id : 0;
    if (!sched_admit(local->engine.sched, job, NULL, now, error) ||
        !dependencies_check(local, job, error))
        return false;
    g_autofree char *limit = duration_format(job->shape.time_limit);
    if (job->spec.deadline &&
        MAX(now, job->spec.begin_time) + job->shape.time_limit > job->spec.deadline)
        return fail(error, ERROR_FAILED,
                    "with a limit of %s the job cannot end by its --deadline; ask for less --time",
                    limit);
    return job_apply(job, &(JobEvent){EVENT_SUBMIT, now}, error);
}

static bool check_bytes(Store *store, const Job *job, const Payload *payload, GError **error)
{
    int64_t bytes = store_job_bytes(job, payload);
    int64_t disk = store_disk_space(store).size;
    int64_t limit = MAX_BYTES_PER_USER;
    if (disk > 0)
        limit = CLAMP(disk / PARTS_OF_DISK / MIB * MIB, MIB, limit);
    if (store_user_exceeds(store, job->uid, limit - bytes))
        return fail(
            error, ERROR_FAILED,
            "your jobs' scripts and environments would take over %" PRId64 " MiB, which is "
            "the limit; use an array or smaller scripts, or wait until 5 minutes after some "
            "have ended",
            limit / MIB);
    return store_check_space(store, 2 * bytes, error); /* once in the log, and once in the store */
}

/* Saves a new job in this turn, but delays the pass for a moment or until the next query. */
static void delay_pass(LocalEngine *local)
{
    uint64_t due_in = uv_timer_get_due_in(&local->timer);
    if (!uv_is_active((uv_handle_t *)&local->timer) || due_in > STALE_AFTER / 1000)
        local_wake_at(local, clock_now() + STALE_AFTER);
    local->needs_pass = false;
    local->needs_commit = local->owes_pass = true;
}

int64_t local_submit(LocalEngine *local, Job *job, const Payload *payload, GError **error)
{
    g_autoptr(Job) owned = job;
    Instant now = clock_now();
    if (local_count_jobs(local, job->uid) >= MAX_JOBS_PER_USER)
        return fail(error, ERROR_FAILED,
                    "you have %d jobs in the queue, which is the limit; wait for some to end",
                    MAX_JOBS_PER_USER);
    if (!check_bytes(local->store, job, payload, error) || !accept_job(local, job, now, error))
        return 0;
    bool is_settled = !local->needs_pass && !local->failing;
    local->needs_pass = true;
    store_add_job(local->store, job, payload);
    if (!store_check(local->store, error))
        return 0;

    int64_t id = job->id;
    jobs_add(local, g_steal_pointer(&owned), now);
    if (is_settled && sched_bucket_count(local->engine.sched) > MANY_BUCKETS &&
        !sched_might_start(local->engine.sched, job))
        delay_pass(local);
    eligibility_pair_tasks(local, job, NULL);
    eligibility_update(local, now);
    return id;
}

bool local_dry_run(Engine *engine, Job *job, GError **error)
{
    if (!accept_job((LocalEngine *)engine, job, engine->last_pass, error))
        return false;
    eligibility_predict((LocalEngine *)engine, job, engine->last_pass);
    Resources total = job_total(job);
    job->billing = resources_cost(&total, &engine->setup.policy->billing);
    return true;
}

/* jobs.c - the local engine's jobs: taking them in, changing them, and listing them. */
#include "base/clock.h"
#include "base/each.h"
#include "base/error.h"
#include "engine/local/state.h"
#include "sched/admit.h"

/* A runaway loop of sbatch must not exhaust the daemon's memory. */
enum { MOST_JOBS_PER_USER = 250000 };

static int count_jobs(Engine *engine, uid_t uid, int more)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(engine->counts, GUINT_TO_POINTER(uid))) + more;
    g_hash_table_insert(engine->counts, GUINT_TO_POINTER(uid), GINT_TO_POINTER(count));
    return count;
}

void local_add(Engine *engine, Job *job, Instant now)
{
    g_hash_table_insert(engine->jobs, &job->id, job);
    count_jobs(engine, job->uid, 1);
    sched_add(engine->sched, job, now);
}

bool local_apply(Engine *engine, Job *job, const JobEvent *event, GError **error)
{
    if (!sched_apply(engine->sched, job, event, error))
        return false;
    engine->needs_pass = true;
    store_update_job(engine->setup.store, job);
    if (job->state == JOB_COMPLETING)
        g_array_append_val(engine->to_stop, job->id);
    if (!job_has_ended(job))
        return true;

    if (job->start_time) {
        const Usage *usage = sched_settled_usage(engine->sched, job->account, job->user);
        store_set_charge(engine->setup.store, &(Charge){job->account, job->user, *usage});
        g_array_append_val(engine->to_forget, job->id);
    }
    count_jobs(engine, job->uid, -1);
    g_hash_table_remove(engine->jobs, &job->id);
    return true;
}

/* The latest that a job whose end nobody saw can have ended. */
static Duration longest_possible_run(const Job *job, Instant now)
{
    Instant boot = now - clock_uptime();
    return MIN((boot > job->start_time ? boot : now) - job->start_time, job->shape.time_limit);
}

void local_on_end(void *context, int64_t id, const Outcome *outcome)
{
    Engine *engine = context;
    Job *job = g_hash_table_lookup(engine->jobs, &id);
    Instant now = clock_now();
    Outcome known = *outcome;
    if (known.lost)
        known.elapsed = longest_possible_run(job, now);
    local_apply(engine, job, &(JobEvent){EVENT_END, now, .outcome = &known}, NULL);
}

int64_t engine_submit(Engine *engine, Job *job, const Payload *payload, GError **error)
{
    g_autoptr(Job) owned = job;
    Instant now = clock_now();
    if (count_jobs(engine, job->uid, 0) >= MOST_JOBS_PER_USER)
        return fail(error, ERROR_FAILED,
                    "you have %d jobs in the queue, which is the most; wait for some to end",
                    MOST_JOBS_PER_USER);
    if (!admit(engine->setup.policy, job, now, error))
        return 0;
    job_apply(job, &(JobEvent){EVENT_SUBMIT, now}, NULL);
    engine->needs_pass = true;
    if (!store_add_job(engine->setup.store, job, payload, error))
        return 0;
    local_add(engine, g_steal_pointer(&owned), now);
    return job->id;
}

bool engine_change(Engine *engine, const Job *job, EventKind kind, uid_t by, GError **error)
{
    return local_apply(engine, (Job *)job, &(JobEvent){kind, clock_now(), by}, error);
}

const Job *engine_find(Engine *engine, int64_t id)
{
    return g_hash_table_lookup(engine->jobs, &id);
}

typedef struct {
    Engine *engine;
    const JobFilter *filter;
    JobVisitor *visit;
    void *context;
} Listing;

static void offer(void *context, const Job *job)
{
    const Listing *listing = context;
    if (!job_filter_passes(listing->filter, job))
        return;
    Standing standing = sched_standing(listing->engine->sched, job);
    listing->visit(listing->context, job, &standing);
}

static bool list_by_id(Listing *listing, GError **error)
{
    g_autoptr(GArray) ids = job_filter_ids(listing->filter);
    for (guint i = 0; i < ids->len; i++) {
        int64_t id = g_array_index(ids, int64_t, i);
        const Job *active = engine_find(listing->engine, id);
        if (active) {
            offer(listing, active);
            continue;
        }
        g_autoptr(GPtrArray) runs = store_jobs_with_id(listing->engine->setup.store, id, error);
        if (!runs)
            return false;
        FOR_EACH(const Job, job, runs)
            if (job_has_ended(job))
                offer(listing, job);
    }
    return true;
}

bool engine_list(Engine *engine, const JobFilter *filter, JobVisitor *visit, void *context,
                 GError **error)
{
    Listing listing = {engine, filter, visit, context};
    if (filter->ids)
        return list_by_id(&listing, error);
    if (filter->states & ACTIVE_STATES)
        FOR_EACH_VALUE(const Job, job, engine->jobs)
            offer(&listing, job);
    return !(filter->states & ~ACTIVE_STATES) ||
           store_visit_ended_jobs(engine->setup.store, filter->since, offer, &listing, error);
}

Explanation engine_explain(Engine *engine, const Job *job)
{
    return sched_explain(engine->sched, (Job *)job);
}

const Association *engine_shares(Engine *engine)
{
    return sched_shares(engine->sched, engine->last_pass);
}

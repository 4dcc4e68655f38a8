#include "engine/queries.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "base/sort.h"
#include "engine/state.h"
#include "model/array.h"
#include "store/metrics.h"
#include "syntax/job_ref.h"

const Job *engine_find(Engine *engine, int64_t id)
{
    return g_hash_table_lookup(engine->jobs, &id);
}

bool engine_is_active(Engine *engine, int64_t id)
{
    return engine_find(engine, id) || engine_array(engine, id);
}

bool engine_has_waiting(Engine *engine, int64_t count)
{
    if (g_hash_table_size(engine->jobs) - g_hash_table_size(engine->running) >= count)
        return true;
    FOR_EACH_VALUE(const Job, job, engine->jobs)
        count -= job_is_running(job) ? 0 : array_size(job);
    return count <= 0;
}

QueueStatus engine_queue_status(Engine *engine, const Job *job)
{
    QueueStatus status = sched_queue_status(engine->sched, job);
    if (engine->driver->override_status)
        engine->driver->override_status(engine, job, &status);
    return status;
}

typedef struct {
    Engine *engine;
    const JobFilter *filter;
    JobVisitor *visit;
    void *context;
    const Viewer *viewer;
    const JobRef *ref; /* the one being looked up, if any */
    GHashTable *seen;  /* keys: a task has an id of its own besides its array's */
} Listing;

static void visit_if_wanted(void *context, const Job *job)
{
    const Listing *listing = context;
    const JobRef *ref = listing->ref;
    if (!job_filter_passes(listing->filter, job) || !viewer_sees_job(listing->viewer, job) ||
        (ref && (!job_ref_matches(ref, job) ||
                 !g_hash_table_add(listing->seen, GSIZE_TO_POINTER(job->key)))))
        return;
    QueueStatus status = engine_queue_status(listing->engine, job);
    if (!ref || !ref->tasks) {
        listing->visit(listing->context, job, &status);
        return;
    }
    g_autofree char *tasks = idset_intersect(ref->tasks, job->array.tasks);
    Job part = *job;
    part.array.tasks = tasks;
    if (idset_first(tasks) != idset_first(job->array.tasks)) { /* these are for one start */
        status.planned_start = part.promised_start = 0;
        status.is_promised = false;
    }
    listing->visit(listing->context, &part, &status);
}

static bool wants_ended(const JobFilter *filter)
{
    return filter->states_in_period || (filter->states & ~ACTIVE_STATES);
}

static bool visit_by_id(Listing *listing, GError **error)
{
    Engine *engine = listing->engine;
    int64_t id = listing->ref->id;
    const Job *job = engine_find(engine, id);
    GHashTable *array = engine_array(engine, id);
    if (array)
        FOR_EACH_VALUE(const Job, task, array)
            visit_if_wanted(listing, task);
    else if (job)
        visit_if_wanted(listing, job);
    bool is_whole = job && !array && job->attempt == 0;
    return is_whole || !wants_ended(listing->filter) ||
           store_visit_ended_with_id(engine->setup.store, id, visit_if_wanted, listing, error);
}

/* Visits the jobs by id. That is roughly their order in memory, and keeps similar jobs together. */
static void visit_active(Listing *listing)
{
    enum { CACHE_LINE = 64 };
    GHashTable *jobs = listing->engine->jobs;
    g_autofree SortItem *order = g_new(SortItem, g_hash_table_size(jobs));
    size_t count = 0;
    FOR_EACH_VALUE(const Job, job, jobs)
        order[count++] = (SortItem){job->id, (intptr_t)job};
    sort_items(order, count);
    for (size_t i = 0; i < count; i++) {
        const char *later = GSIZE_TO_POINTER(order[MIN(i + 2, count - 1)].value);
        for (size_t at = 0; at < 2 * sizeof(Job); at += CACHE_LINE) /* its strings often follow */
            __builtin_prefetch(later + at);
        visit_if_wanted(listing, GSIZE_TO_POINTER(order[i].value));
    }
}

bool engine_list(Engine *engine, const Viewer *viewer, const JobFilter *filter, JobVisitor *visit,
                 void *context, GError **error)
{
    Listing listing = {engine, filter, visit, context, viewer};
    if (!filter->ids) {
        if ((filter->states & ACTIVE_STATES) && !filter->page.from)
            visit_active(&listing);
        Period ends = {MAX(filter->since, filter->page.from),
                       filter->page.until ? filter->page.until : NEVER};
        return !wants_ended(filter) ||
               store_visit_ended_in(engine->setup.store, ends, visit_if_wanted, &listing, error);
    }
    g_autoptr(GArray) refs = job_refs_merge(filter->ids);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    listing.seen = seen;
    FOR_EACH_ELEMENT(const JobRef, ref, refs) {
        listing.ref = ref;
        if (!visit_by_id(&listing, error))
            return false;
    }
    return true;
}

static void collect(void *jobs, const Job *job, const QueueStatus *status)
{
    g_ptr_array_add(jobs, (Job *)job);
}

GPtrArray *engine_active_jobs(Engine *engine, unsigned states)
{
    GPtrArray *jobs = g_ptr_array_new();
    visit_active(&(Listing){engine, &(JobFilter){.states = states}, collect, jobs});
    return jobs;
}

Instant engine_page_end(Engine *engine, const JobFilter *filter)
{
    enum { PAGE_LENGTH = 100 }; /* about a millisecond's work, which a submission may wait for */
    Instant from = MAX(MAX(filter->since, filter->page.from), 0);
    return !filter->ids && wants_ended(filter)
               ? store_nth_end(engine->setup.store, from, PAGE_LENGTH)
               : 0;
}

Explanation engine_explain(Engine *engine, const Job *job)
{
    Explanation explanation =
        sched_explain(engine->sched, g_hash_table_lookup(engine->jobs, &job->id));
    if (engine->driver->override_status)
        FOR_EACH_ELEMENT(JobsAhead, ahead, explanation.ahead)
            engine->driver->override_status(engine, ahead->first, &ahead->status);
    return explanation;
}

const Association *engine_shares(Engine *engine)
{
    return sched_shares(engine->sched, engine->last_pass);
}

static void sample_clear(void *item)
{
    ShareSample *sample = item;
    g_free(sample->account);
    g_free(sample->user);
}

static void sample_children(GArray *samples, const Association *parent, bool is_fair_tree,
                            Instant now)
{
    FOR_EACH(const Association, child, parent->children) {
        if (!parent->parent && child->user &&
            child->usage == 0) /* It is root, who seldom submits. */
            continue;
        ShareSample sample = {.time = now,
                              .account = g_strdup(child->account),
                              .user = g_strdup(child->user),
                              .share = child->share,
                              .usage_hours = child->usage * SECOND / HOUR,
                              .usage_fraction = child->site_usage,
                              .factor = child->user || !is_fair_tree ? child->factor : -1};
        g_array_append_val(samples, sample);
        sample_children(samples, child, is_fair_tree, now);
    }
}

GArray *engine_share_samples(Engine *engine, Instant now)
{
    GArray *samples = g_array_new(FALSE, FALSE, sizeof(ShareSample));
    g_array_set_clear_func(samples, sample_clear);
    bool is_fair_tree = engine->setup.policy->fairshare.algorithm == ALGORITHM_FAIR_TREE;
    sample_children(samples, engine_shares(engine), is_fair_tree, now);
    return samples;
}

const Decisions *engine_decisions(Engine *engine)
{
    return engine->decisions;
}

Quota engine_quota(Engine *engine, const char *user)
{
    /* The scheduler's running total may keep a trace of rounding, which nobody should see. */
    Quota quota = *sched_quota(engine->sched, user);
    quota.held = 0;
    FOR_EACH_VALUE(const Job, job, engine->running)
        quota.held += g_str_equal(job->user, user) ? job_quota_held(job) : 0;
    return quota;
}

Policy *engine_policy(Engine *engine)
{
    return (Policy *)engine->setup.policy;
}

Sched *engine_sched(Engine *engine)
{
    return engine->sched;
}

const Drain *engine_find_drain(Engine *engine, const char *name, DrainKind kind)
{
    FOR_EACH(const Drain, drain, engine->drains)
        if (drain->kind == kind && g_str_equal(drain->name, name))
            return drain;
    return NULL;
}

GPtrArray *engine_steps(Engine *engine, const Job *job, GError **error)
{
    if (job_is_running(job) && engine->driver->running_steps)
        return engine->driver->running_steps(engine, job);
    return job->start_time ? store_steps(engine->setup.store, job, error) : g_ptr_array_new();
}

Job *engine_find_parent(Engine *engine, const Job *job, const Condition *condition)
{
    return engine->driver->find_parent(engine, job, condition);
}

bool engine_dry_run(Engine *engine, Job *job, DryRun *dry_run, GError **error)
{
    const Policy *policy = engine->setup.policy;
    if (!engine->driver->dry_run(engine, job, error))
        return false;
    job->usage_factor = ((const Qos *)name_table_find(&policy->qos, job->spec.qos))->usage_factor;
    double hours = (double)array_size(job) * (double)job->shape.time_limit / HOUR;
    dry_run->cost = job->billing * job->usage_factor * hours;
    dry_run->factor = sched_factor_after(engine->sched, job, 0);
    dry_run->factor_after = sched_factor_after(engine->sched, job, dry_run->cost * HOUR / SECOND);
    dry_run->start =
        sched_estimate_start(engine->sched, job, &dry_run->status, &dry_run->would_fit);
    return true;
}

#include "engine/local/eligibility.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "engine/local/dependencies.h"
#include "engine/local/jobs.h"
#include "engine/local/waiters.h"

/* The tasks of one array that have ended, by whether they completed. */
typedef struct {
    int64_t array;
    GArray *tasks[2];
} EndedTasks;

static void add_ended(void *context, const Job *job)
{
    EndedTasks *by_state = context;
    g_autoptr(GArray) tasks = idset_parse(job->array.tasks);
    if (!job->superseded && job->array.id == by_state->array)
        g_array_append_vals(by_state->tasks[job->state == JOB_COMPLETED], tasks->data, tasks->len);
}

static void decide(LocalEngine *local, Job *job, int64_t array, bool is_met)
{
    g_auto(Dependency) dependency = {0};
    dependency_parse(job->spec.dependency, &dependency, NULL);
    guint left = 0;
    FOR_EACH_CONDITION(condition, &dependency) {
        bool is_decided = dependencies_pairs_tasks(job, condition) && condition->id == array;
        condition->has_failed |= is_decided;
        if (!is_decided || !is_met)
            g_array_index(dependency.conditions, Condition, left++) = *condition;
    }
    g_array_set_size(dependency.conditions, is_met && dependency.needs_one ? 0 : left);
    g_free(job->spec.dependency);
    job->spec.dependency = dependency_format(&dependency);
    store_update_job(local->store, job);
    waiters_mark_dirty(local->waiters, job);
}

/* Decides aftercorr on `array` for the jobs in `parts`, and adds those that it splits off. */
static void pair_with(LocalEngine *local, GPtrArray *parts, int64_t array, const Job *ended)
{
    g_autoptr(GArray) failed = g_array_new(FALSE, FALSE, sizeof(unsigned));
    g_autoptr(GArray) completed = g_array_new(FALSE, FALSE, sizeof(unsigned));
    EndedTasks by_state = {array, {failed, completed}};
    if (ended)
        add_ended(&by_state, ended);
    else
        store_visit_ended_with_id(local->store, array, add_ended, &by_state, NULL);

    guint count = parts->len;
    for (int is_met = 0; is_met <= 1; is_met++) {
        g_autofree char *decided = idset_format(idset_sort(by_state.tasks[is_met]));
        for (guint i = 0; decided && i < count; i++) {
            Job *whole = parts->pdata[i];
            g_autofree char *tasks = idset_intersect(decided, whole->array.tasks);
            if (!tasks)
                continue;
            Job *part = jobs_split(local, whole, tasks);
            if (part != whole)
                g_ptr_array_add(parts, part);
            decide(local, part, array, is_met);
        }
    }
}

void eligibility_pair_tasks(LocalEngine *local, Job *job, const Job *ended)
{
    g_auto(Dependency) dependency = {0};
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_ptr_array_add(parts, job);
    dependency_parse(job->spec.dependency, &dependency, NULL);
    FOR_EACH_CONDITION(condition, &dependency)
        if (dependencies_pairs_tasks(job, condition) && !condition->has_failed &&
            (!ended || ended->array.id == condition->id))
            pair_with(local, parts, condition->id, ended);
}

static Job *find_job(LocalEngine *local, void *id)
{
    return (Job *)engine_find(&local->engine, (int64_t)GPOINTER_TO_SIZE(id));
}

static void pair_ended_tasks(LocalEngine *local)
{
    for (Job *ended; (ended = waiters_take_ended_task(local->waiters)); job_destroy(ended)) {
        g_autoptr(GHashTable) ids = waiters_wake_paired(local, ended);
        FOR_EACH_VALUE(void, id, ids)
            if (find_job(local, id))
                eligibility_pair_tasks(local, find_job(local, id), ended);
    }
}

/* Drops the conditions that are met, and marks those that have failed. */
static Eligibility evaluate(LocalEngine *local, Waiters *waiters, const Job *job,
                            Dependency *dependency, Instant now)
{
    GArray *conditions = dependency->conditions;
    guint left = 0;
    guint failed = 0;
    FOR_EACH_CONDITION(condition, dependency) {
        ConditionResult result = dependencies_evaluate(local, job, condition, now);
        if (result.state == CONDITION_MET)
            continue;
        condition->has_failed = result.state == CONDITION_FAILED;
        failed += condition->has_failed;
        g_array_index(conditions, Condition, left++) = *condition;
        if (result.id)
            waiters_watch_parent(waiters, job, result.id, result.task);
        if (result.time)
            waiters_set_alarm(waiters, job, result.time);
    }
    g_array_set_size(conditions, dependency->needs_one && left < conditions->len ? 0 : left);
    if (conditions->len == 0)
        return ELIGIBLE_NOW;
    return failed >= (dependency->needs_one ? left : 1) ? ELIGIBLE_NEVER
                                                        : ELIGIBLE_AFTER_DEPENDENCY;
}

/* Leaves the job with the conditions that remain, and notes in `waiters` what it waits for. */
static Eligibility decide_eligibility(LocalEngine *local, Waiters *waiters, Job *job, Instant now)
{
    g_auto(Dependency) dependency = {0};
    dependency_parse(job->spec.dependency, &dependency, NULL);
    Eligibility eligibility = evaluate(local, waiters, job, &dependency, now);
    g_free(job->spec.dependency);
    job->spec.dependency = dependency_format(&dependency);
    if (eligibility != ELIGIBLE_NOW)
        return eligibility;
    if (job->spec.begin_time <= now)
        return job->owner_state == USER_VALID ? ELIGIBLE_NOW : ELIGIBLE_AFTER_OTHER_RULE;
    waiters_set_alarm(waiters, job, job->spec.begin_time);
    return ELIGIBLE_AT_BEGIN;
}

void eligibility_predict(LocalEngine *local, Job *job, Instant now)
{
    Waiters *unused = waiters_create();
    Eligibility eligibility = decide_eligibility(local, unused, job, now);
    job_apply(job, &(JobEvent){EVENT_ELIGIBILITY, now, .eligibility = eligibility}, NULL);
    waiters_destroy(unused);
}

static void review(LocalEngine *local, Job *job, Instant now)
{
    Instant last_start = job->spec.deadline - job->shape.time_limit;
    if (job->spec.deadline && now > last_start) {
        local_apply_event(local, job, &(JobEvent){EVENT_EXPIRE, now}, NULL);
        return;
    }
    if (job->spec.deadline)
        waiters_set_alarm(local->waiters, job, last_start + 1);

    g_autofree char *before = g_strdup(job->spec.dependency);
    Eligibility eligibility = decide_eligibility(local, local->waiters, job, now);
    if (eligibility != job->eligibility || g_strcmp0(before, job->spec.dependency) != 0)
        local_apply_event(local, job,
                          &(JobEvent){EVENT_ELIGIBILITY, now, .eligibility = eligibility}, NULL);
    if (eligibility == ELIGIBLE_NEVER &&
        (job->spec.cancel_if_never || job->spec.kind != KIND_BATCH)) {
        job->failure =
            g_strdup_printf("its dependency can never be met: %.200s", job->spec.dependency);
        local_apply_event(local, job, &(JobEvent){EVENT_CANCEL, now, job->uid}, NULL);
    }
}

void eligibility_update(LocalEngine *local, Instant now)
{
    waiters_mark_due(local->waiters, now);
    pair_ended_tasks(local);
    /* A job that ends here may be a parent, and make more jobs dirty. */
    for (GHashTable *ids; (ids = waiters_take_dirty(local->waiters)); g_hash_table_unref(ids))
        FOR_EACH_VALUE(void, id, ids) {
            Job *job = find_job(local, id);
            if (job && job->state == JOB_PENDING)
                review(local, job, now);
            pair_ended_tasks(local);
        }
}

void local_review_owners(LocalEngine *local, OwnerCheck *check, void *context)
{
    FOR_EACH_VALUE(Job, job, local->engine.jobs) {
        UserState state = job->state == JOB_PENDING ? check(context, job) : job->owner_state;
        if (state == job->owner_state)
            continue;
        job->owner_state = state;
        store_update_job(local->store, job);
        waiters_mark_dirty(local->waiters, job);
        local->needs_pass = true;
        if (state != USER_VALID)
            engine_notify(&local->engine, NOTIFY_INVALID_OWNER, job, NULL);
    }
}

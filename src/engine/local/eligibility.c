/* eligibility.c - holding a job back until its --begin time and its dependency are met, and while
 * its owner is not a valid user.
 *
 * A job is looked at only when a parent changes or its alarm rings. A look at a job that has
 * changed or gone meanwhile does no harm, so neither is ever taken back. */
#include "base/foreach.h"
#include "base/idset.h"
#include "engine/local/internal.h"
#include "model/array.h"

/* In a tree: the job `id` waits for a parent and task, or for a time. */
typedef struct {
    int64_t awaited, task, id;
} Waiter;

enum { PAIRED_TASKS = EVERY_TASK - 1 }; /* for aftercorr: whichever ends */

struct EligibilityIndex {
    GTree *waiters, *alarms; /* sets of Waiter */
    GHashTable *dirty;       /* a set of ids */
    GQueue ended;            /* copies of the array tasks that are still to be paired */
};

static int compare_waiters(const void *first, const void *second, void *unused)
{
    const Waiter *a = first;
    const Waiter *b = second;
    if (a->awaited != b->awaited)
        return COMPARE(a->awaited, b->awaited);
    return a->task != b->task ? COMPARE(a->task, b->task) : COMPARE(a->id, b->id);
}

EligibilityIndex *eligibility_create(void)
{
    EligibilityIndex *eligibility_index = g_new(EligibilityIndex, 1);
    *eligibility_index = (EligibilityIndex){g_tree_new_full(compare_waiters, NULL, g_free, NULL),
                                            g_tree_new_full(compare_waiters, NULL, g_free, NULL),
                                            g_hash_table_new(NULL, NULL)};
    return eligibility_index;
}

void eligibility_destroy(EligibilityIndex *eligibility_index)
{
    g_tree_unref(eligibility_index->waiters);
    g_tree_unref(eligibility_index->alarms);
    g_hash_table_unref(eligibility_index->dirty);
    g_queue_clear_full(&eligibility_index->ended, (GDestroyNotify)job_destroy);
    g_free(eligibility_index);
}

static void add_watch(GTree *tree, Waiter waiter)
{
    g_tree_insert(tree, g_memdup2(&waiter, sizeof waiter), NULL);
}

/* Takes out the watches from `from` to `to`, and adds their jobs to a set. */
static void fire(GTree *tree, Waiter from, Waiter to, GHashTable *ids)
{
    for (GTreeNode *node; (node = g_tree_lower_bound(tree, &from));) {
        Waiter waiter = *(Waiter *)g_tree_node_key(node);
        if (compare_waiters(&waiter, &to, NULL) > 0)
            break;
        g_hash_table_add(ids, GSIZE_TO_POINTER(waiter.id));
        g_tree_remove(tree, &waiter);
    }
}

static void ring_tasks(EligibilityIndex *eligibility_index, int64_t id, int64_t first, int64_t last,
                       GHashTable *ids)
{
    fire(eligibility_index->waiters, (Waiter){id, first}, (Waiter){id, last, INT64_MAX}, ids);
}

static void watch_parent(EligibilityIndex *eligibility_index, const Job *job, int64_t id,
                         int64_t task)
{
    add_watch(eligibility_index->waiters, (Waiter){id, task, job->id});
}

void eligibility_mark_dirty(EligibilityIndex *eligibility_index, const Job *job)
{
    if (job->eligibility || job->owner_state || job->spec.dependency || job->spec.begin_time ||
        job->spec.deadline)
        g_hash_table_add(eligibility_index->dirty, GSIZE_TO_POINTER(job->id));
    /* Tasks are paired as they end, which may be before the review. */
    g_auto(Dependency) dependency = {0};
    dependency_parse(job->array.id ? job->spec.dependency : NULL, &dependency, NULL);
    FOR_EACH_CONDITION(condition, &dependency)
        if (condition->kind == AFTER_SAME_TASK && !condition->has_failed)
            watch_parent(eligibility_index, job, condition->id,
                         array_size(job) > 1 ? PAIRED_TASKS : idset_first(job->array.tasks));
}

static Job *find_job(Engine *engine, void *id)
{
    return (Job *)engine_find(engine, (int64_t)GPOINTER_TO_SIZE(id));
}

/* Suspects the jobs that watch (`id`, `task`) or any of the record's tasks, and returns their ids.
 */
static GHashTable *wake(Engine *engine, const Job *job, int64_t id, int64_t task)
{
    const ArrayPart *array = &job->array;
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    ring_tasks(engine->local->eligibility_index, id, task, task, ids);
    if (array->id)
        ring_tasks(engine->local->eligibility_index, array->id, idset_first(array->tasks),
                   idset_last(array->tasks), ids);
    FOR_EACH_VALUE(void, waiter, ids)
        if (find_job(engine, waiter))
            eligibility_mark_dirty(engine->local->eligibility_index, find_job(engine, waiter));
    return ids;
}

/* Pairing splits records, so it waits for the review: the caller may be going through them. */
void eligibility_wake_dependents(Engine *engine, const Job *job)
{
    g_autoptr(GHashTable) ids = wake(engine, job, job->id, NO_TASK);
    engine->local->needs_pass |= g_hash_table_size(ids) > 0;
    if (job->array.id && job_has_ended(job) && !job->superseded)
        g_queue_push_tail(&engine->local->eligibility_index->ended, job_copy(job));
}

static void pair_ended_tasks(Engine *engine)
{
    for (Job *ended; (ended = g_queue_pop_head(&engine->local->eligibility_index->ended));
         job_destroy(ended)) {
        g_autoptr(GHashTable) ids = wake(engine, ended, ended->array.id, PAIRED_TASKS);
        FOR_EACH_VALUE(void, id, ids)
            if (find_job(engine, id))
                dependencies_pair_tasks(engine, find_job(engine, id), ended);
    }
}

/* Drops the conditions that are met, and marks those that have failed. */
static Eligibility evaluate(Engine *engine, EligibilityIndex *eligibility_index, const Job *job,
                            Dependency *dependency, Instant now)
{
    GArray *conditions = dependency->conditions;
    guint left = 0;
    guint failed = 0;
    FOR_EACH_CONDITION(condition, dependency) {
        ConditionResult check = dependencies_evaluate(engine, job, condition, now);
        if (check.state == CONDITION_MET)
            continue;
        condition->has_failed = check.state == CONDITION_FAILED;
        failed += condition->has_failed;
        g_array_index(conditions, Condition, left++) = *condition;
        if (check.id)
            watch_parent(eligibility_index, job, check.id, check.task);
        if (check.time)
            add_watch(eligibility_index->alarms, (Waiter){check.time, .id = job->id});
    }
    g_array_set_size(conditions, dependency->needs_one && left < conditions->len ? 0 : left);
    if (conditions->len == 0)
        return ELIGIBLE_NOW;
    return failed >= (dependency->needs_one ? left : 1) ? ELIGIBLE_NEVER
                                                        : ELIGIBLE_AFTER_DEPENDENCY;
}

/* Also leaves the job with the conditions that remain, and notes in `eligibility_index` what it
 * waits for. */
static Eligibility judge(Engine *engine, EligibilityIndex *eligibility_index, Job *job, Instant now)
{
    g_auto(Dependency) dependency = {0};
    dependency_parse(job->spec.dependency, &dependency, NULL);
    Eligibility eligibility = evaluate(engine, eligibility_index, job, &dependency, now);
    g_free(job->spec.dependency);
    job->spec.dependency = dependency_format(&dependency);
    if (eligibility != ELIGIBLE_NOW)
        return eligibility;
    if (job->spec.begin_time <= now)
        return job->owner_state == USER_VALID ? ELIGIBLE_NOW : ELIGIBLE_AFTER_OTHER_RULE;
    add_watch(eligibility_index->alarms, (Waiter){job->spec.begin_time, .id = job->id});
    return ELIGIBLE_AT_BEGIN;
}

void eligibility_predict(Engine *engine, Job *job, Instant now)
{
    EligibilityIndex *unheeded = eligibility_create();
    job_apply(job,
              &(JobEvent){EVENT_ELIGIBILITY, now, .eligibility = judge(engine, unheeded, job, now)},
              NULL);
    eligibility_destroy(unheeded);
}

static void review(Engine *engine, Job *job, Instant now)
{
    Instant last_start = job->spec.deadline - job->shape.time_limit;
    if (job->spec.deadline && now > last_start) {
        local_apply(engine, job, &(JobEvent){EVENT_EXPIRE, now}, NULL);
        return;
    }
    if (job->spec.deadline)
        add_watch(engine->local->eligibility_index->alarms,
                  (Waiter){last_start + 1, .id = job->id});

    g_autofree char *before = g_strdup(job->spec.dependency);
    Eligibility eligibility = judge(engine, engine->local->eligibility_index, job, now);
    if (eligibility != job->eligibility || g_strcmp0(before, job->spec.dependency) != 0)
        local_apply(engine, job, &(JobEvent){EVENT_ELIGIBILITY, now, .eligibility = eligibility},
                    NULL);
    if (eligibility == ELIGIBLE_NEVER &&
        (job->spec.cancel_if_never || job->spec.kind != KIND_BATCH)) {
        job->failure =
            g_strdup_printf("its dependency can never be met: %.200s", job->spec.dependency);
        local_apply(engine, job, &(JobEvent){EVENT_CANCEL, now, job->uid}, NULL);
    }
}

void eligibility_update(Engine *engine, Instant now)
{
    EligibilityIndex *eligibility_index = engine->local->eligibility_index;
    fire(eligibility_index->alarms, (Waiter){0}, (Waiter){now, INT64_MAX},
         eligibility_index->dirty);
    pair_ended_tasks(engine);
    while (g_hash_table_size(eligibility_index->dirty) >
           0) { /* a job that ends here may be a parent */
        g_autoptr(GHashTable) ids = eligibility_index->dirty;
        eligibility_index->dirty = g_hash_table_new(NULL, NULL);
        FOR_EACH_VALUE(void, id, ids) {
            Job *job = find_job(engine, id);
            if (job && job->state == JOB_PENDING)
                review(engine, job, now);
            pair_ended_tasks(engine);
        }
    }
}

void engine_review_owners(Engine *engine, OwnerJudge *judge_owner, void *context)
{
    FOR_EACH_VALUE(Job, job, engine->jobs) {
        UserState state = job->state == JOB_PENDING ? judge_owner(context, job) : job->owner_state;
        if (state == job->owner_state)
            continue;
        job->owner_state = state;
        store_update_job(engine->setup.store, job);
        eligibility_mark_dirty(engine->local->eligibility_index, job);
        engine->local->needs_pass = true;
        if (state != USER_VALID)
            engine_notify(engine, NOTIFY_INVALID_OWNER, job, NULL);
    }
}

Instant eligibility_next_alarm(const EligibilityIndex *eligibility_index)
{
    GTreeNode *first = g_tree_node_first(eligibility_index->alarms);
    return first ? ((const Waiter *)g_tree_node_key(first))->awaited : NEVER;
}

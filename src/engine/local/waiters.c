#include "engine/local/waiters.h"

#include "base/foreach.h"
#include "base/idset.h"
#include "model/array.h"

/* The job `id` waits for the parent `awaited` and its `task`, or for the time `awaited`. */
typedef struct {
    int64_t awaited, task, id;
} Waiter;

enum { PAIRED_TASKS = EVERY_TASK - 1 }; /* for aftercorr: whichever ends */

struct Waiters {
    GTree *parents, *alarms; /* sets of Waiter */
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

Waiters *waiters_create(void)
{
    return NEW(Waiters, .parents = g_tree_new_full(compare_waiters, NULL, g_free, NULL),
               .alarms = g_tree_new_full(compare_waiters, NULL, g_free, NULL),
               .dirty = g_hash_table_new(NULL, NULL));
}

void waiters_destroy(Waiters *waiters)
{
    g_tree_unref(waiters->parents);
    g_tree_unref(waiters->alarms);
    g_hash_table_unref(waiters->dirty);
    g_queue_clear_full(&waiters->ended, (GDestroyNotify)job_destroy);
    g_free(waiters);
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

static void fire_tasks(Waiters *waiters, int64_t id, int64_t first, int64_t last, GHashTable *ids)
{
    fire(waiters->parents, (Waiter){id, first}, (Waiter){id, last, INT64_MAX}, ids);
}

void waiters_watch_parent(Waiters *waiters, const Job *job, int64_t id, int64_t task)
{
    add_watch(waiters->parents, (Waiter){id, task, job->id});
}

void waiters_mark_dirty(Waiters *waiters, const Job *job)
{
    if (job->eligibility || job->owner_state || job->spec.dependency || job->spec.begin_time ||
        job->spec.deadline)
        g_hash_table_add(waiters->dirty, GSIZE_TO_POINTER(job->id));
    /* Tasks are paired as they end, which may be before the review. */
    g_auto(Dependency) dependency = {0};
    dependency_parse(job->array.id ? job->spec.dependency : NULL, &dependency, NULL);
    FOR_EACH_CONDITION(condition, &dependency)
        if (condition->kind == AFTER_SAME_TASK && !condition->has_failed)
            waiters_watch_parent(waiters, job, condition->id,
                                 array_size(job) > 1 ? PAIRED_TASKS
                                                     : idset_first(job->array.tasks));
}

/* Marks the jobs that watch (`id`, `task`) or a task of `job` as dirty, and returns their ids. */
static GHashTable *wake(LocalEngine *local, const Job *job, int64_t id, int64_t task)
{
    const ArrayPart *array = &job->array;
    GHashTable *ids = g_hash_table_new(NULL, NULL);
    fire_tasks(local->waiters, id, task, task, ids);
    if (array->id)
        fire_tasks(local->waiters, array->id, idset_first(array->tasks), idset_last(array->tasks),
                   ids);
    FOR_EACH_VALUE(void, key, ids) {
        const Job *waiter = engine_find(&local->engine, (int64_t)GPOINTER_TO_SIZE(key));
        if (waiter)
            waiters_mark_dirty(local->waiters, waiter);
    }
    return ids;
}

/* Pairing is left to the review, since it splits records that the caller may be iterating over. */
void waiters_wake_dependents(LocalEngine *local, const Job *job)
{
    g_autoptr(GHashTable) ids = wake(local, job, job->id, NO_TASK);
    local->needs_pass |= g_hash_table_size(ids) > 0;
    if (job->array.id && job_has_ended(job) && !job->superseded)
        g_queue_push_tail(&local->waiters->ended, job_copy(job));
}

Instant waiters_next_alarm(const Waiters *waiters)
{
    GTreeNode *first = g_tree_node_first(waiters->alarms);
    return first ? ((const Waiter *)g_tree_node_key(first))->awaited : NEVER;
}

void waiters_set_alarm(Waiters *waiters, const Job *job, Instant time)
{
    add_watch(waiters->alarms, (Waiter){time, .id = job->id});
}

void waiters_mark_due(Waiters *waiters, Instant now)
{
    fire(waiters->alarms, (Waiter){0}, (Waiter){now, INT64_MAX}, waiters->dirty);
}

GHashTable *waiters_take_dirty(Waiters *waiters)
{
    GHashTable *ids = waiters->dirty;
    if (g_hash_table_size(ids) == 0)
        return NULL;
    waiters->dirty = g_hash_table_new(NULL, NULL);
    return ids;
}

Job *waiters_take_ended_task(Waiters *waiters)
{
    return g_queue_pop_head(&waiters->ended);
}

GHashTable *waiters_wake_paired(LocalEngine *local, const Job *ended)
{
    return wake(local, ended, ended->array.id, PAIRED_TASKS);
}

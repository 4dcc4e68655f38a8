#include "engine/local/dependencies.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/idset.h"
#include "engine/local/state.h"

#include <inttypes.h>
#include <string.h>

static int64_t submission_of(const Job *job)
{
    return job->array.id ? job->array.id : job->id;
}

static bool have_same_name(const Job *a, const Job *b)
{
    return job_belongs_to(a, b->user, b->uid) && submission_of(a) != submission_of(b) &&
           g_str_equal(a->spec.name, b->spec.name);
}

int dependencies_compare_names(const void *first, const void *second)
{
    const Job *a = first;
    const Job *b = second;
    int order = a->uid != b->uid ? COMPARE(a->uid, b->uid) : strcmp(a->spec.name, b->spec.name);
    if (order == 0)
        order = strcmp(a->user, b->user);
    if (order == 0)
        order = COMPARE(submission_of(a), submission_of(b));
    return order ? order : COMPARE(a->id, b->id);
}

/* Returns the job that a singleton waits for. That is the one just before it, so that each end in a
 * long chain concerns a single job. */
static const Job *find_singleton_parent(LocalEngine *local, const Job *job)
{
    Job first = {.uid = job->uid,
                 .user = job->user,
                 .spec.name = job->spec.name,
                 .array.id = submission_of(job)};
    GTreeNode *own = g_tree_lower_bound(local->by_name, &first);
    GTreeNode *before = own ? g_tree_node_previous(own) : g_tree_node_last(local->by_name);
    if (before && have_same_name(g_tree_node_key(before), job))
        return g_tree_node_key(before);
    FOR_EACH_VALUE(const Job, other, local->engine.running)
        if (have_same_name(other, job))
            return other;
    return NULL;
}

/* Returns a record that the condition still waits for, or NULL if all have ended. Of a whole array
 * it returns the one that is likeliest to end last, so that few ends need another review. */
static const Job *find_active(LocalEngine *local, const Job *job, const Condition *condition)
{
    if (condition->kind == SINGLETON)
        return find_singleton_parent(local, job);
    const Job *found = engine_find(&local->engine, condition->id);
    GHashTable *array = engine_array(&local->engine, condition->id);
    if (condition->task == NO_TASK || !array ||
        (condition->task == EVERY_TASK && found && !found->start_time))
        return found;
    found = NULL;
    FOR_EACH_VALUE(const Job, task, array) {
        if (condition->task != EVERY_TASK && !idset_contains(task->array.tasks, condition->task))
            continue;
        if (!task->start_time)
            return task;
        if (!found || task->start_time >= found->start_time)
            found = task;
    }
    return found;
}

/* Returns the ended parent. Of a whole array it is a failed task, or the last if none failed. */
static Job *find_ended(Store *store, const Condition *condition)
{
    if (condition->kind == SINGLETON)
        return NULL;
    if (condition->task >= 0)
        return store_find_task(store, condition->id, condition->task);
    Job *failed = condition->task == EVERY_TASK && condition->kind != AFTER_START
                      ? store_find_failed_task(store, condition->id)
                      : NULL;
    return failed ? failed : store_find_job(store, condition->id);
}

bool dependencies_pairs_tasks(const Job *job, const Condition *condition)
{
    return condition->kind == AFTER_SAME_TASK && condition->task == EVERY_TASK && job->array.tasks;
}

Job *dependencies_find_parent(Engine *engine, const Job *job, const Condition *condition)
{
    Store *store = engine->setup.store;
    Job *counterpart = NULL;
    if (dependencies_pairs_tasks(job, condition))
        counterpart = store_find_task(store, condition->id, idset_first(job->array.tasks));
    if (counterpart)
        return counterpart;
    const Job *active = find_active((LocalEngine *)engine, job, condition);
    return active ? job_copy(active) : find_ended(store, condition);
}

ConditionResult dependencies_evaluate(LocalEngine *local, const Job *job,
                                      const Condition *condition, Instant now)
{
    if (condition->has_failed)
        return (ConditionResult){CONDITION_FAILED};
    const Job *active = find_active(local, job, condition);
    if (condition->kind == SINGLETON)
        return active ? (ConditionResult){CONDITION_WAITS, active->id, NO_TASK}
                      : (ConditionResult){CONDITION_MET};
    bool must_wait = active && (condition->kind != AFTER_START || !active->start_time);
    if (must_wait && condition->task >= 0)
        return (ConditionResult){CONDITION_WAITS, condition->id, condition->task};
    if (must_wait)
        return (ConditionResult){CONDITION_WAITS, active->id, NO_TASK};

    g_autoptr(Job) ended = active ? NULL : find_ended(local->store, condition);
    const Job *parent = active ? active : ended;
    if (!parent)
        return (ConditionResult){CONDITION_FAILED};
    if (condition->kind == AFTER_START) {
        Instant due = (parent->start_time ? parent->start_time : parent->end_time) +
                      condition->minutes * MINUTE;
        return due <= now ? (ConditionResult){CONDITION_MET}
                          : (ConditionResult){CONDITION_WAITS, .time = due};
    }
    bool is_met = condition->kind == AFTER_ANY ||
                  (parent->state == JOB_COMPLETED) == (condition->kind != AFTER_NOT_OK);
    return (ConditionResult){is_met ? CONDITION_MET : CONDITION_FAILED};
}

/* Whether `job` is among those that `dependency` waits for, however indirectly. */
static bool leads_to(LocalEngine *local, const Job *job, const Dependency *dependency)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) open = g_array_copy(dependency->conditions);
    for (guint i = 0; i < open->len; i++) {
        Condition condition = g_array_index(open, Condition, i);
        const Job *parent =
            condition.kind == SINGLETON ? NULL : find_active(local, job, &condition);
        if (parent && (parent->id == job->id ||
                       (condition.task == EVERY_TASK && condition.id == job->array.id)))
            return true;
        if (!parent || !g_hash_table_add(seen, (void *)parent))
            continue;
        g_auto(Dependency) more = {0};
        dependency_parse(parent->spec.dependency, &more, NULL);
        g_array_append_vals(open, more.conditions->data, more.conditions->len);
    }
    return false;
}

/* Fails if the parent does not exist. An array's id without a task then means all its tasks. */
static bool check_condition(Store *store, Condition *condition, GError **error)
{
    condition->has_failed = false;
    if (condition->kind == SINGLETON)
        return true;
    g_autoptr(Job) parent = condition->task >= 0
                                ? store_find_task(store, condition->id, condition->task)
                                : store_find_job(store, condition->id);
    if (!parent && condition->task >= 0)
        return fail(error, ERROR_DEPENDENCY,
                    "there is no job %" PRId64 "_%" PRId64 " to depend on; check the id",
                    condition->id, condition->task);
    if (!parent)
        return fail(error, ERROR_DEPENDENCY,
                    "there is no job %" PRId64 " to depend on; check the id", condition->id);
    if (condition->task < 0)
        condition->task = parent->array.id == condition->id ? EVERY_TASK : NO_TASK;
    return true;
}

bool dependencies_check(LocalEngine *local, Job *job, GError **error)
{
    g_auto(Dependency) dependency = {0};
    if (!dependency_parse(job->spec.dependency, &dependency, error))
        return false;
    FOR_EACH_CONDITION(condition, &dependency)
        if (!check_condition(local->store, condition, error))
            return false;
    if (job->key && leads_to(local, job, &dependency))
        return fail(error, ERROR_DEPENDENCY, "the job would wait for itself; depend on another");
    g_free(job->spec.dependency);
    job->spec.dependency = dependency_format(&dependency);
    return true;
}

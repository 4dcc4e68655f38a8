#include "forecast/dependencies.h"

#include "base/foreach.h"
#include "base/heap.h"
#include "base/idset.h"
#include "model/array.h"
#include "model/forecast.h"
#include "syntax/dependency.h"

/* What may be waited for: a job, a task, an array, or some jobs of one name. */
typedef struct {
    int64_t unended;
    Instant start, end;
    GArray *waits;
} Parent;

enum { AS_A_JOB, AS_A_NAMESAKE, AS_AN_ARRAY, ROLE_COUNT };

typedef struct {
    const Job *job;
    Parent *roles[ROLE_COUNT];
    GSList *tasks; /* the numbers of those that are waited for by themselves */
    int64_t unmet;
    Instant opening; /* as far as the conditions that are met say */
} DependencyNode;

typedef struct {
    DependencyNode *child;
    bool is_for_start;
    Duration delay;
} DependencyEdge;

struct SimDependencies {
    DependencyNode *links;
    guint count;
    GPtrArray *parents;
    GHashTable *known; /* Parents, by forecast_key_pointer */
    GHashTable *parts; /* the DependencyNodes of each array, by its id */
    Heap openings;     /* of DependencyNodes */
};

static void parent_destroy(void *parent)
{
    g_array_unref(((Parent *)parent)->waits);
    g_free(parent);
}

/* A whole array is filed as if it were the task after the highest. */
static void *key_of(int64_t id, int64_t task)
{
    return forecast_key_pointer((ForecastKey){id, task == EVERY_TASK ? 1 << 20 : task});
}

static Parent *parent_create(SimDependencies *dependencies)
{
    Parent parent = {.waits = g_array_new(FALSE, FALSE, sizeof(DependencyEdge))};
    g_ptr_array_add(dependencies->parents, g_memdup2(&parent, sizeof parent));
    return dependencies->parents->pdata[dependencies->parents->len - 1];
}

static Parent *parent_at(SimDependencies *dependencies, void *key)
{
    Parent *parent = g_hash_table_lookup(dependencies->known, key);
    if (!parent)
        g_hash_table_insert(dependencies->known, key, parent = parent_create(dependencies));
    return parent;
}

static Parent *enrol(Parent *parent, const Job *job, int64_t count)
{
    parent->unended += count;
    parent->start = MAX(parent->start, job->start_time);
    return parent;
}

static void enrol_link(SimDependencies *dependencies, DependencyNode *link, const Job *job)
{
    link->roles[AS_A_JOB] =
        enrol(parent_at(dependencies, key_of(job->id, NO_TASK)), job, array_size(job));
    if (!job->array.id)
        return;
    link->roles[AS_AN_ARRAY] =
        enrol(parent_at(dependencies, key_of(job->array.id, EVERY_TASK)), job, array_size(job));
    void *id = GSIZE_TO_POINTER(job->array.id);
    if (!g_hash_table_contains(dependencies->parts, id))
        g_hash_table_insert(dependencies->parts, id, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(dependencies->parts, id), link);
}

static void meet(SimDependencies *dependencies, DependencyNode *child, Instant time)
{
    child->opening = MAX(child->opening, time);
    if (--child->unmet == 0)
        heap_push(&dependencies->openings, child->opening, child);
}

/* NULL if it has ended. A task becomes a Parent only here, since there may be a million. */
static Parent *parent_in(SimDependencies *dependencies, const Condition *condition,
                         const Job *child)
{
    bool is_paired = condition->kind == AFTER_SAME_TASK && child->array.id;
    const GPtrArray *parts =
        g_hash_table_lookup(dependencies->parts, GSIZE_TO_POINTER(condition->id));
    int64_t task = parts && is_paired ? forecast_key_of(child).task : condition->task;
    void *key = key_of(condition->id, task);
    Parent *parent = g_hash_table_lookup(dependencies->known, key);
    if (parent || !parts)
        return parent;
    if (task < 0)
        return g_hash_table_lookup(dependencies->known, key_of(condition->id, EVERY_TASK));
    FOR_EACH(DependencyNode, part, parts)
        if (idset_contains(part->job->array.tasks, task)) {
            part->tasks = g_slist_prepend(part->tasks, GSIZE_TO_POINTER(task));
            return enrol(parent_at(dependencies, key), part->job, 1);
        }
    return NULL;
}

/* A singleton waits for its user's earlier jobs of its name, and stands for them to later ones. */
static Parent *join_namesakes(SimDependencies *dependencies, GHashTable *by_name,
                              DependencyNode *link, bool is_singleton)
{
    char *name = g_strconcat(link->job->user, " ", link->job->spec.name, NULL);
    Parent *earlier = g_hash_table_lookup(by_name, name);
    Parent *own = earlier && !is_singleton ? earlier : parent_create(dependencies);
    g_hash_table_insert(by_name, name, own);
    link->roles[AS_A_NAMESAKE] = enrol(own, link->job, array_size(link->job));
    return earlier;
}

static void chain(SimDependencies *dependencies, DependencyNode *child, GHashTable *by_name,
                  Instant now)
{
    const Job *job = child->job;
    bool is_gated =
        job->eligibility == ELIGIBLE_AT_BEGIN || job->eligibility == ELIGIBLE_AFTER_DEPENDENCY;
    g_auto(Dependency) dependency = {0};
    dependency_parse(is_gated ? job->spec.dependency : NULL, &dependency, NULL);
    bool is_singleton = false;
    FOR_EACH_CONDITION(condition, &dependency)
        is_singleton |= condition->kind == SINGLETON;
    Parent *namesakes = by_name ? join_namesakes(dependencies, by_name, child, is_singleton) : NULL;

    child->opening = MAX(job->spec.begin_time, now);
    child->unmet = dependency.needs_one ? 1 : dependency.conditions->len;
    if (is_gated && dependency.conditions->len == 0)
        heap_push(&dependencies->openings, child->opening, child);
    FOR_EACH_CONDITION(condition, &dependency) {
        Parent *parent =
            condition->kind == SINGLETON ? namesakes : parent_in(dependencies, condition, job);
        DependencyEdge wait = {child, condition->kind == AFTER_START, condition->minutes * MINUTE};
        if (condition->has_failed)
            continue;
        if (!parent)
            meet(dependencies, child, now);
        else if (wait.is_for_start && parent->start)
            meet(dependencies, child, parent->start + wait.delay);
        else
            g_array_append_val(parent->waits, wait);
    }
}

SimDependencies *sim_dependencies_create(const GPtrArray *jobs, Instant now)
{
    SimDependencies *dependencies = g_new(SimDependencies, 1);
    *dependencies = (SimDependencies){
        g_new0(DependencyNode, jobs->len), jobs->len,
        g_ptr_array_new_with_free_func(parent_destroy), g_hash_table_new(NULL, NULL),
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    bool has_dependents = false;
    FOR_EACH(const Job, job, jobs) {
        dependencies->links[job_index].job = job;
        has_dependents |= job->eligibility == ELIGIBLE_AFTER_DEPENDENCY;
    }
    FOR_EACH(const Job, job, jobs)
        if (has_dependents)
            enrol_link(dependencies, &dependencies->links[job_index], job);

    g_autoptr(GHashTable) by_name =
        has_dependents ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    FOR_EACH(const Job, job, jobs)
        if (has_dependents || job->eligibility == ELIGIBLE_AT_BEGIN)
            chain(dependencies, &dependencies->links[job_index], by_name, now);
    return dependencies;
}

void sim_dependencies_destroy(SimDependencies *dependencies)
{
    for (guint i = 0; i < dependencies->count; i++)
        g_slist_free(dependencies->links[i].tasks);
    heap_clear(&dependencies->openings);
    g_hash_table_unref(dependencies->parts);
    g_hash_table_unref(dependencies->known);
    g_ptr_array_unref(dependencies->parents);
    g_free(dependencies->links);
    g_free(dependencies);
}

/* No `ends` means a start. */
static void tell(SimDependencies *dependencies, Parent *parent, int64_t ends, Instant time)
{
    if (!parent || (!ends && parent->start))
        return;
    if (ends)
        time = parent->end = MAX(parent->end, time);
    else
        parent->start = time;
    parent->unended -= ends;
    for (guint i = 0; !(ends && parent->unended) && i < parent->waits->len; i++) {
        const DependencyEdge *wait = &g_array_index(parent->waits, DependencyEdge, i);
        if (wait->is_for_start == !ends)
            meet(dependencies, wait->child, time + wait->delay);
    }
}

static void note(SimDependencies *dependencies, const DependencyNode *link, int64_t task,
                 int64_t ends, Instant time)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        tell(dependencies, link->roles[role], ends, time);
    if (link->tasks && task >= 0)
        tell(dependencies,
             g_hash_table_lookup(dependencies->known, key_of(link->job->array.id, task)), ends,
             time);
}

void sim_dependencies_note_start(SimDependencies *dependencies, guint place, int64_t task,
                                 Instant time)
{
    note(dependencies, &dependencies->links[place], task, 0, time);
}

void sim_dependencies_note_end(SimDependencies *dependencies, guint place, int64_t task,
                               Instant time)
{
    note(dependencies, &dependencies->links[place], task, 1, time);
}

void sim_dependencies_note_rest(SimDependencies *dependencies, guint place, int64_t count,
                                Instant start, Instant end)
{
    const DependencyNode *link = &dependencies->links[place];
    note(dependencies, link, NO_TASK, 0, start);
    note(dependencies, link, NO_TASK, count, end);
    for (const GSList *task = link->tasks; task; task = task->next) {
        Parent *parent = parent_at(
            dependencies, key_of(link->job->array.id, (int64_t)GPOINTER_TO_SIZE(task->data)));
        tell(dependencies, parent, 0, start);
        tell(dependencies, parent, parent->unended, end);
    }
}

Instant sim_dependencies_next(const SimDependencies *dependencies)
{
    return heap_min(&dependencies->openings);
}

bool sim_dependencies_release(SimDependencies *dependencies, Instant now, guint *place)
{
    const DependencyNode *link = heap_pop_until(&dependencies->openings, now);
    *place = link ? link - dependencies->links : 0;
    return link;
}

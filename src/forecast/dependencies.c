#include "forecast/dependencies.h"

#include "base/foreach.h"
#include "base/heap.h"
#include "base/idset.h"
#include "model/array.h"
#include "model/forecast.h"
#include "syntax/dependency.h"

/* A Parent is what a job can wait for: a job, a task, an array, or some jobs of one name. */
typedef struct {
    int64_t unended;
    Instant start, end;
    GArray *edges;
} Parent;

enum { BY_ID, BY_NAME, BY_ARRAY, ROLE_COUNT };

typedef struct {
    const Job *job;
    Parent *roles[ROLE_COUNT];
    GSList *tasks; /* the numbers of its tasks that a condition names */
    int64_t unmet;
    Instant eligible_at; /* the earliest time that the conditions met so far allow */
} DependencyNode;

typedef struct {
    DependencyNode *child;
    bool is_for_start;
    Duration delay;
} DependencyEdge;

struct SimDependencies {
    DependencyNode *nodes;
    guint count;
    GPtrArray *parents;
    GHashTable *known; /* Parents, by forecast_key_pointer */
    GHashTable *parts; /* the DependencyNodes of each array, by its id */
    Heap ready;        /* of DependencyNodes */
};

static void parent_destroy(void *parent)
{
    g_array_unref(((Parent *)parent)->edges);
    g_free(parent);
}

/* A whole array is filed under the number after the highest task. */
static void *key_of(int64_t id, int64_t task)
{
    return forecast_key_pointer((ForecastKey){id, task == EVERY_TASK ? 1 << 20 : task});
}

static Parent *parent_create(SimDependencies *graph)
{
    Parent *parent = NEW(Parent, .edges = g_array_new(FALSE, FALSE, sizeof(DependencyEdge)));
    g_ptr_array_add(graph->parents, parent);
    return parent;
}

static Parent *parent_at(SimDependencies *graph, void *key)
{
    Parent *parent = g_hash_table_lookup(graph->known, key);
    if (!parent)
        g_hash_table_insert(graph->known, key, parent = parent_create(graph));
    return parent;
}

static Parent *add_member(Parent *parent, const Job *job, int64_t count)
{
    parent->unended += count;
    parent->start = MAX(parent->start, job->start_time);
    return parent;
}

static void add_node(SimDependencies *graph, DependencyNode *node, const Job *job)
{
    node->roles[BY_ID] =
        add_member(parent_at(graph, key_of(job->id, NO_TASK)), job, array_size(job));
    if (!job->array.id)
        return;
    node->roles[BY_ARRAY] =
        add_member(parent_at(graph, key_of(job->array.id, EVERY_TASK)), job, array_size(job));
    void *id = GSIZE_TO_POINTER(job->array.id);
    if (!g_hash_table_contains(graph->parts, id))
        g_hash_table_insert(graph->parts, id, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(graph->parts, id), node);
}

static void meet_condition(SimDependencies *graph, DependencyNode *child, Instant time)
{
    child->eligible_at = MAX(child->eligible_at, time);
    if (--child->unmet == 0)
        heap_push(&graph->ready, child->eligible_at, child);
}

/* Returns what a condition waits for, or NULL if that has ended. A task becomes a Parent only here,
 * since there may be a million. */
static Parent *parent_in(SimDependencies *graph, const Condition *condition, const Job *child)
{
    bool is_paired = condition->kind == AFTER_SAME_TASK && child->array.id;
    const GPtrArray *parts = g_hash_table_lookup(graph->parts, GSIZE_TO_POINTER(condition->id));
    int64_t task = parts && is_paired ? forecast_key_of(child).task : condition->task;
    void *key = key_of(condition->id, task);
    Parent *parent = g_hash_table_lookup(graph->known, key);
    if (parent || !parts)
        return parent;
    if (task < 0)
        return g_hash_table_lookup(graph->known, key_of(condition->id, EVERY_TASK));
    FOR_EACH(DependencyNode, part, parts)
        if (idset_contains(part->job->array.tasks, task)) {
            part->tasks = g_slist_prepend(part->tasks, GSIZE_TO_POINTER(task));
            return add_member(parent_at(graph, key), part->job, 1);
        }
    return NULL;
}

/* A singleton waits for its user's earlier jobs of its name, and stands for them to later ones. */
static Parent *join_same_name(SimDependencies *graph, GHashTable *by_name, DependencyNode *node,
                              bool is_singleton)
{
    char *name = g_strconcat(node->job->user, " ", node->job->spec.name, NULL);
    Parent *earlier = g_hash_table_lookup(by_name, name);
    Parent *own = earlier && !is_singleton ? earlier : parent_create(graph);
    g_hash_table_insert(by_name, name, own);
    node->roles[BY_NAME] = add_member(own, node->job, array_size(node->job));
    return earlier;
}

static void add_edges(SimDependencies *graph, DependencyNode *child, GHashTable *by_name,
                      Instant now)
{
    const Job *job = child->job;
    bool is_waiting =
        job->eligibility == ELIGIBLE_AT_BEGIN || job->eligibility == ELIGIBLE_AFTER_DEPENDENCY;
    g_auto(Dependency) dependency = {0};
    dependency_parse(is_waiting ? job->spec.dependency : NULL, &dependency, NULL);
    bool is_singleton = false;
    FOR_EACH_CONDITION(condition, &dependency)
        is_singleton |= condition->kind == SINGLETON;
    Parent *same_name = by_name ? join_same_name(graph, by_name, child, is_singleton) : NULL;

    child->eligible_at = MAX(job->spec.begin_time, now);
    child->unmet = dependency.needs_one ? 1 : dependency.conditions->len;
    if (is_waiting && dependency.conditions->len == 0)
        heap_push(&graph->ready, child->eligible_at, child);
    FOR_EACH_CONDITION(condition, &dependency) {
        Parent *parent =
            condition->kind == SINGLETON ? same_name : parent_in(graph, condition, job);
        DependencyEdge edge = {child, condition->kind == AFTER_START, condition->minutes * MINUTE};
        if (condition->has_failed)
            continue;
        if (!parent)
            meet_condition(graph, child, now);
        else if (edge.is_for_start && parent->start)
            meet_condition(graph, child, parent->start + edge.delay);
        else
            g_array_append_val(parent->edges, edge);
    }
}

SimDependencies *sim_dependencies_create(const GPtrArray *jobs, Instant now)
{
    SimDependencies *graph =
        NEW(SimDependencies, .nodes = g_new0(DependencyNode, jobs->len), .count = jobs->len,
            .parents = g_ptr_array_new_with_free_func(parent_destroy),
            .known = g_hash_table_new(NULL, NULL),
            .parts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref));
    bool has_dependents = false;
    FOR_EACH(const Job, job, jobs) {
        graph->nodes[job_index].job = job;
        has_dependents |= job->eligibility == ELIGIBLE_AFTER_DEPENDENCY;
    }
    FOR_EACH(const Job, job, jobs)
        if (has_dependents)
            add_node(graph, &graph->nodes[job_index], job);

    g_autoptr(GHashTable) by_name =
        has_dependents ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    FOR_EACH(const Job, job, jobs)
        if (has_dependents || job->eligibility == ELIGIBLE_AT_BEGIN)
            add_edges(graph, &graph->nodes[job_index], by_name, now);
    return graph;
}

void sim_dependencies_destroy(SimDependencies *graph)
{
    for (guint i = 0; i < graph->count; i++)
        g_slist_free(graph->nodes[i].tasks);
    heap_clear(&graph->ready);
    g_hash_table_unref(graph->parts);
    g_hash_table_unref(graph->known);
    g_ptr_array_unref(graph->parents);
    g_free(graph->nodes);
    g_free(graph);
}

/* Notes that `ends` jobs of the parent have ended, or for 0 that one has started. */
static void update_parent(SimDependencies *graph, Parent *parent, int64_t ends, Instant time)
{
    if (!parent || (!ends && parent->start))
        return;
    if (ends)
        time = parent->end = MAX(parent->end, time);
    else
        parent->start = time;
    parent->unended -= ends;
    if (ends && parent->unended)
        return;
    FOR_EACH_ELEMENT(const DependencyEdge, edge, parent->edges)
        if (edge->is_for_start == !ends)
            meet_condition(graph, edge->child, time + edge->delay);
}

static void update_parents(SimDependencies *graph, const DependencyNode *node, int64_t task,
                           int64_t ends, Instant time)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        update_parent(graph, node->roles[role], ends, time);
    if (node->tasks && task >= 0)
        update_parent(graph, g_hash_table_lookup(graph->known, key_of(node->job->array.id, task)),
                      ends, time);
}

void sim_dependencies_note_start(SimDependencies *graph, guint index, int64_t task, Instant time)
{
    update_parents(graph, &graph->nodes[index], task, 0, time);
}

void sim_dependencies_note_end(SimDependencies *graph, guint index, int64_t task, Instant time)
{
    update_parents(graph, &graph->nodes[index], task, 1, time);
}

void sim_dependencies_note_rest(SimDependencies *graph, guint index, int64_t count, Instant start,
                                Instant end)
{
    const DependencyNode *node = &graph->nodes[index];
    update_parents(graph, node, NO_TASK, 0, start);
    update_parents(graph, node, NO_TASK, count, end);
    for (const GSList *task = node->tasks; task; task = task->next) {
        Parent *parent =
            parent_at(graph, key_of(node->job->array.id, (int64_t)GPOINTER_TO_SIZE(task->data)));
        update_parent(graph, parent, 0, start);
        update_parent(graph, parent, parent->unended, end);
    }
}

Instant sim_dependencies_next(const SimDependencies *graph)
{
    return heap_min(&graph->ready);
}

bool sim_dependencies_release(SimDependencies *graph, Instant now, guint *index)
{
    const DependencyNode *node = heap_pop_until(&graph->ready, now);
    *index = node ? node - graph->nodes : 0;
    return node;
}

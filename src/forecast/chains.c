#include "forecast/chains.h"

#include "base/each.h"
#include "base/heap.h"
#include "base/numbers.h"
#include "model/array.h"
#include "model/dependency.h"
#include "model/forecast.h"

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
} Link;

typedef struct {
    Link *child;
    bool is_for_start;
    Duration delay;
} Wait;

struct Chains {
    Link *links;
    guint count;
    GPtrArray *parents;
    GHashTable *known; /* Parents, by subject_key */
    GHashTable *parts; /* the Links of each array, by its id */
    Heap openings;     /* of Links */
};

static void parent_destroy(void *parent)
{
    g_array_unref(((Parent *)parent)->waits);
    g_free(parent);
}

/* A whole array is filed as if it were the task after the highest. */
static void *key_of(int64_t id, int64_t task)
{
    return subject_key((Subject){id, task == EVERY_TASK ? 1 << 20 : task});
}

static Parent *parent_create(Chains *chains)
{
    Parent parent = {.waits = g_array_new(FALSE, FALSE, sizeof(Wait))};
    g_ptr_array_add(chains->parents, g_memdup2(&parent, sizeof parent));
    return chains->parents->pdata[chains->parents->len - 1];
}

static Parent *parent_at(Chains *chains, void *key)
{
    Parent *parent = g_hash_table_lookup(chains->known, key);
    if (!parent)
        g_hash_table_insert(chains->known, key, parent = parent_create(chains));
    return parent;
}

static Parent *enrol(Parent *parent, const Job *job, int64_t count)
{
    parent->unended += count;
    parent->start = MAX(parent->start, job->start_time);
    return parent;
}

static void enrol_link(Chains *chains, Link *link, const Job *job)
{
    link->roles[AS_A_JOB] =
        enrol(parent_at(chains, key_of(job->id, NO_TASK)), job, array_size(job));
    if (!job->array.id)
        return;
    link->roles[AS_AN_ARRAY] =
        enrol(parent_at(chains, key_of(job->array.id, EVERY_TASK)), job, array_size(job));
    void *id = GSIZE_TO_POINTER(job->array.id);
    if (!g_hash_table_contains(chains->parts, id))
        g_hash_table_insert(chains->parts, id, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(chains->parts, id), link);
}

static void meet(Chains *chains, Link *child, Instant time)
{
    child->opening = MAX(child->opening, time);
    if (--child->unmet == 0)
        heap_push(&chains->openings, child->opening, child);
}

/* NULL if it has ended. A task becomes a Parent only here, since there may be a million. */
static Parent *parent_in(Chains *chains, const Condition *condition, const Job *child)
{
    bool is_paired = condition->kind == AFTER_SAME_TASK && child->array.id;
    const GPtrArray *parts = g_hash_table_lookup(chains->parts, GSIZE_TO_POINTER(condition->id));
    int64_t task = parts && is_paired ? subject_of(child).task : condition->task;
    void *key = key_of(condition->id, task);
    Parent *parent = g_hash_table_lookup(chains->known, key);
    if (parent || !parts)
        return parent;
    if (task < 0)
        return g_hash_table_lookup(chains->known, key_of(condition->id, EVERY_TASK));
    FOR_EACH(Link, part, parts)
        if (numbers_contain(part->job->array.tasks, task)) {
            part->tasks = g_slist_prepend(part->tasks, GSIZE_TO_POINTER(task));
            return enrol(parent_at(chains, key), part->job, 1);
        }
    return NULL;
}

/* A singleton waits for its user's earlier jobs of its name, and stands for them to later ones. */
static Parent *join_namesakes(Chains *chains, GHashTable *by_name, Link *link, bool is_singleton)
{
    char *name = g_strconcat(link->job->user, " ", link->job->name, NULL);
    Parent *earlier = g_hash_table_lookup(by_name, name);
    Parent *own = earlier && !is_singleton ? earlier : parent_create(chains);
    g_hash_table_insert(by_name, name, own);
    link->roles[AS_A_NAMESAKE] = enrol(own, link->job, array_size(link->job));
    return earlier;
}

static void chain(Chains *chains, Link *child, GHashTable *by_name, Instant now)
{
    const Job *job = child->job;
    bool is_gated = job->gate == GATE_BEGIN || job->gate == GATE_DEPENDENCY;
    g_auto(Dependency) dependency = {0};
    dependency_parse(is_gated ? job->dependency : NULL, &dependency, NULL);
    bool is_singleton = false;
    FOR_EACH_CONDITION(condition, &dependency)
        is_singleton |= condition->kind == SINGLETON;
    Parent *namesakes = by_name ? join_namesakes(chains, by_name, child, is_singleton) : NULL;

    child->opening = MAX(job->begin_time, now);
    child->unmet = dependency.needs_one ? 1 : dependency.conditions->len;
    if (is_gated && dependency.conditions->len == 0)
        heap_push(&chains->openings, child->opening, child);
    FOR_EACH_CONDITION(condition, &dependency) {
        Parent *parent =
            condition->kind == SINGLETON ? namesakes : parent_in(chains, condition, job);
        Wait wait = {child, condition->kind == AFTER_START, condition->minutes * MINUTE};
        if (condition->has_failed)
            continue;
        if (!parent)
            meet(chains, child, now);
        else if (wait.is_for_start && parent->start)
            meet(chains, child, parent->start + wait.delay);
        else
            g_array_append_val(parent->waits, wait);
    }
}

Chains *chains_create(const GPtrArray *jobs, Instant now)
{
    Chains *chains = g_new(Chains, 1);
    *chains = (Chains){g_new0(Link, jobs->len), jobs->len,
                       g_ptr_array_new_with_free_func(parent_destroy), g_hash_table_new(NULL, NULL),
                       g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    bool has_dependents = false;
    FOR_EACH(const Job, job, jobs) {
        chains->links[job_index].job = job;
        has_dependents |= job->gate == GATE_DEPENDENCY;
    }
    FOR_EACH(const Job, job, jobs)
        if (has_dependents)
            enrol_link(chains, &chains->links[job_index], job);

    g_autoptr(GHashTable) by_name =
        has_dependents ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    FOR_EACH(const Job, job, jobs)
        if (has_dependents || job->gate == GATE_BEGIN)
            chain(chains, &chains->links[job_index], by_name, now);
    return chains;
}

void chains_destroy(Chains *chains)
{
    for (guint i = 0; i < chains->count; i++)
        g_slist_free(chains->links[i].tasks);
    heap_clear(&chains->openings);
    g_hash_table_unref(chains->parts);
    g_hash_table_unref(chains->known);
    g_ptr_array_unref(chains->parents);
    g_free(chains->links);
    g_free(chains);
}

/* No `ends` means a start. */
static void tell(Chains *chains, Parent *parent, int64_t ends, Instant time)
{
    if (!parent || (!ends && parent->start))
        return;
    if (ends)
        time = parent->end = MAX(parent->end, time);
    else
        parent->start = time;
    parent->unended -= ends;
    for (guint i = 0; !(ends && parent->unended) && i < parent->waits->len; i++) {
        const Wait *wait = &g_array_index(parent->waits, Wait, i);
        if (wait->is_for_start == !ends)
            meet(chains, wait->child, time + wait->delay);
    }
}

static void note(Chains *chains, const Link *link, int64_t task, int64_t ends, Instant time)
{
    for (int role = 0; role < ROLE_COUNT; role++)
        tell(chains, link->roles[role], ends, time);
    if (link->tasks && task >= 0)
        tell(chains, g_hash_table_lookup(chains->known, key_of(link->job->array.id, task)), ends,
             time);
}

void chains_note_start(Chains *chains, guint place, int64_t task, Instant time)
{
    note(chains, &chains->links[place], task, 0, time);
}

void chains_note_end(Chains *chains, guint place, int64_t task, Instant time)
{
    note(chains, &chains->links[place], task, 1, time);
}

void chains_note_rest(Chains *chains, guint place, int64_t count, Instant start, Instant end)
{
    const Link *link = &chains->links[place];
    note(chains, link, NO_TASK, 0, start);
    note(chains, link, NO_TASK, count, end);
    for (const GSList *task = link->tasks; task; task = task->next) {
        Parent *parent =
            parent_at(chains, key_of(link->job->array.id, (int64_t)GPOINTER_TO_SIZE(task->data)));
        tell(chains, parent, 0, start);
        tell(chains, parent, parent->unended, end);
    }
}

Instant chains_next(const Chains *chains)
{
    return heap_least(&chains->openings);
}

bool chains_release(Chains *chains, Instant now, guint *place)
{
    const Link *link = heap_pop_until(&chains->openings, now);
    *place = link ? link - chains->links : 0;
    return link;
}

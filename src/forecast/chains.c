#include "forecast/chains.h"

#include "base/each.h"
#include "base/heap.h"
#include "model/array.h"
#include "model/dependency.h"
#include "model/forecast.h"

/* A job, an array or a task that may be waited for. */
typedef struct {
    int64_t unended;
    Instant start;
    GArray *waits;
} Parent;

typedef struct {
    Parent *parents[3]; /* by its id, as a task, and as part of an array */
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
    GHashTable *parents; /* by subject_key */
    Heap openings;       /* of Links */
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

static Parent *enrol(Chains *chains, const Job *job, void *key)
{
    Parent *parent = g_hash_table_lookup(chains->parents, key);
    if (!parent) {
        parent =
            g_memdup2(&(Parent){.waits = g_array_new(FALSE, FALSE, sizeof(Wait))}, sizeof(Parent));
        g_hash_table_insert(chains->parents, key, parent);
    }
    parent->unended += array_size(job);
    parent->start = MAX(parent->start, job->start_time);
    return parent;
}

static void enrol_all(Chains *chains, const GPtrArray *jobs)
{
    FOR_EACH(const Job, job, jobs) {
        Parent **parents = chains->links[job_index].parents;
        *parents++ = enrol(chains, job, key_of(job->id, NO_TASK));
        if (job->array.id)
            *parents++ = enrol(chains, job, key_of(job->array.id, EVERY_TASK));
        if (job->array.id && array_size(job) == 1)
            *parents = enrol(chains, job, subject_key(subject_of(job)));
    }
}

static void meet(Chains *chains, Link *child, Instant time)
{
    child->opening = MAX(child->opening, time);
    if (--child->unmet == 0)
        heap_push(&chains->openings, child->opening, child);
}

/* A task that has no record of its own is waited for with all its array. */
static Parent *parent_in(const Chains *chains, const Condition *condition)
{
    Parent *parent = g_hash_table_lookup(chains->parents, key_of(condition->id, condition->task));
    return parent ? parent
                  : g_hash_table_lookup(chains->parents, key_of(condition->id, EVERY_TASK));
}

static void chain(Chains *chains, const Job *job, Link *child, Parent *namesake, Instant now)
{
    g_auto(Dependency) dependency = {0};
    dependency_parse(job->dependency, &dependency, NULL);
    child->opening = MAX(job->begin_time, now);
    child->unmet = dependency.needs_one ? 1 : dependency.conditions->len;
    if (dependency.conditions->len == 0)
        heap_push(&chains->openings, child->opening, child);
    FOR_EACH_CONDITION(condition, &dependency) {
        Parent *parent = condition->kind == SINGLETON ? namesake : parent_in(chains, condition);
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

/* For a singleton: notes the job as its user's latest of that name, and returns the one before. */
static Parent *follow_namesake(GHashTable *latest, const Job *job, const Link *link)
{
    char *name = g_strconcat(job->user, " ", job->name, NULL);
    Parent *self = link->parents[job->array.id != 0];
    Parent *before = g_hash_table_lookup(latest, name);
    g_hash_table_insert(latest, name, self);
    return before == self ? NULL : before;
}

Chains *chains_create(const GPtrArray *jobs, Instant now)
{
    Chains *chains = g_new(Chains, 1);
    *chains =
        (Chains){g_new0(Link, jobs->len), g_hash_table_new_full(NULL, NULL, NULL, parent_destroy)};
    bool has_dependents = false;
    FOR_EACH(const Job, job, jobs)
        has_dependents |= job->gate == GATE_DEPENDENCY;
    if (has_dependents)
        enrol_all(chains, jobs);

    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const Job, job, jobs) {
        Link *link = &chains->links[job_index];
        Parent *namesake = has_dependents ? follow_namesake(latest, job, link) : NULL;
        if (job->gate == GATE_BEGIN || job->gate == GATE_DEPENDENCY)
            chain(chains, job, link, namesake, now);
    }
    return chains;
}

void chains_destroy(Chains *chains)
{
    heap_clear(&chains->openings);
    g_hash_table_unref(chains->parents);
    g_free(chains->links);
    g_free(chains);
}

static void note(Chains *chains, const Link *link, bool is_start, Instant now)
{
    for (size_t i = 0; i < G_N_ELEMENTS(link->parents) && link->parents[i]; i++) {
        Parent *parent = link->parents[i];
        bool is_news = is_start ? !parent->start : --parent->unended == 0;
        parent->start = is_start ? now : parent->start;
        for (guint j = 0; is_news && j < parent->waits->len; j++) {
            const Wait *wait = &g_array_index(parent->waits, Wait, j);
            if (wait->is_for_start == is_start)
                meet(chains, wait->child, now + wait->delay);
        }
    }
}

void chains_note_start(Chains *chains, guint place, Instant now)
{
    note(chains, &chains->links[place], true, now);
}

void chains_note_end(Chains *chains, guint place, Instant now)
{
    note(chains, &chains->links[place], false, now);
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

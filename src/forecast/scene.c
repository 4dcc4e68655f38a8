#include "forecast/scene.h"

#include "base/each.h"

#include <string.h>

enum { DAY = 86400 };

/* No walk along the queue is longer, so that a flood does not cost by its square. */
enum { MOST_SEEN = 2000 };

struct Scene {
    Size machine;
    Crowd *all;
    GHashTable *crowds; /* by CrowdName */
    GPtrArray *running;
};

typedef struct {
    double kind, user, partition, qos, cpus, gpus, limit;
} CrowdName;

Scene *scene_create(Size machine)
{
    Scene *scene = g_new(Scene, 1);
    *scene = (Scene){
        machine, crowd_create(),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free),
        g_ptr_array_new_with_free_func(g_free)};
    return scene;
}

void scene_destroy(Scene *scene)
{
    while (scene->all->waiting.head)
        scene_withdraw(scene, scene->all->waiting.head->data);
    g_ptr_array_unref(scene->running);
    g_hash_table_unref(scene->crowds);
    g_free(scene->all);
    g_free(scene);
}

static Crowd *crowd_named(Scene *scene, CrowdName name)
{
    g_autoptr(GBytes) key = g_bytes_new(&name, sizeof name);
    Crowd *crowd = g_hash_table_lookup(scene->crowds, key);
    if (!crowd)
        g_hash_table_insert(scene->crowds, g_steal_pointer(&key), crowd = crowd_create());
    return crowd;
}

static double power_of_four(double amount)
{
    return amount ? floor(log2(amount) / 2) : -1;
}

static Member *member_for(Scene *scene, const Arrival *job)
{
    const Size *size = &job->size;
    const CrowdName names[] = {
        {CROWD_QUEUE, 0, job->partition, job->qos},
        {CROWD_SHAPE, 0, job->partition, job->qos, power_of_four(size->cpus),
         power_of_four(size->gpus), power_of_four(job->limit)},
        {CROWD_USER, job->user},
        {CROWD_KIND, job->user, job->partition, job->qos, size->cpus, size->gpus, job->limit},
    };
    Member *member = g_new(Member, 1);
    *member = (Member){*size, job->limit, job->submit, .crowds = {scene->all}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        member->crowds[(int)names[i].kind] = crowd_named(scene, names[i]);
    return member;
}

static double likely_length(const Member *member)
{
    double length = member->crowds[CROWD_KIND]->mean_length;
    if (isnan(length))
        length = member->crowds[CROWD_USER]->mean_length;
    return isnan(length) ? member->limit : CLAMP(length, 1, member->limit);
}

/* The ways in which the queue is simulated, since nobody has said which is right. */
typedef enum {
    BY_LIMITS,     /* in order of arrival, each job running to its limit */
    BY_PAST_RUNS,  /* the same, but as long as the user's last; so do the rest */
    LESS_PASSED,   /* without jobs that seem held back by something else */
    ALONE,         /* as if it came first */
    OWN_JOBS_ONLY, /* as if its user were at their cap */
    BY_USAGE,      /* light users first */
    WAY_COUNT,
} Way;

typedef struct {
    Batch batch;
    double usage;
    const Crowd *kind;
} Place;

static int by_usage(const void *a, const void *b)
{
    return COMPARE(((const Place *)a)->usage, ((const Place *)b)->usage);
}

/* The member comes last, and has no kind. The last job that is seen stands for those that are not.
 */
static GArray *line_up(Way way, const Member *member)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(Place));
    const GQueue *queue = &member->crowds[way == OWN_JOBS_ONLY ? CROWD_USER : CROWD_ALL]->waiting;
    const GList *link = way == ALONE ? queue->tail : queue->head;
    Place *last = NULL;
    for (guint seen = 1; link;
         link = seen++ == MOST_SEEN && link->next ? queue->tail : link->next) {
        const Member *job = link->data;
        const Crowd *kind = job == member ? NULL : job->crowds[CROWD_KIND];
        if (way == LESS_PASSED && job->is_passed)
            continue;
        if (!last || last->kind != kind) {
            double usage =
                way == BY_USAGE ? crowd_usage(job->crowds[CROWD_USER], member->submit) : 0;
            Place place = {
                {job->size, way == BY_LIMITS ? job->limit : likely_length(job)}, usage, kind};
            last = &g_array_index(g_array_append_val(places, place), Place, places->len - 1);
        }
        last->batch.count += kind && seen == MOST_SEEN ? queue->length - seen : 1;
    }
    return places;
}

static double simulate(Way way, Size machine, const Ends *ends, const Member *member)
{
    g_autoptr(GArray) places = line_up(way, member);
    if (way == BY_USAGE)
        g_array_sort(places, by_usage);
    g_autofree Batch *queue = g_new(Batch, places->len);
    guint target = 0;
    for (guint i = 0; i < places->len; i++) {
        queue[i] = g_array_index(places, Place, i).batch;
        target = g_array_index(places, Place, i).kind ? target : i;
    }
    return easy_wait(machine, ends, queue, (int)places->len, (int)target);
}

static void simulate_each_way(const Scene *scene, const Member *member, double *waits)
{
    Ends by_limits = {0};
    Ends likely = {0};
    Ends own = {0};
    FOR_EACH(const Member, job, scene->running) {
        double elapsed = member->submit - job->start;
        double left = likely_length(job) - elapsed;
        left = left > 0 ? left : MIN(job->limit - elapsed, elapsed + 60);
        ends_add(&by_limits, job->limit - elapsed, job->size);
        ends_add(&likely, left, job->size);
        if (job->crowds[CROWD_USER] == member->crowds[CROWD_USER])
            ends_add(&own, left, job->size);
    }
    /* What has been seen in use is often nearer the truth than what is stated. */
    Size seen = {ceil(scene->all->peak.cpus), ceil(scene->all->peak.gpus)};
    Size stated = {scene->machine.cpus ? scene->machine.cpus : seen.cpus,
                   scene->machine.gpus ? scene->machine.gpus : seen.gpus};
    seen.cpus = MIN(seen.cpus, stated.cpus);
    for (Way way = 0; way < WAY_COUNT; way++)
        waits[way] = way == BY_LIMITS ? simulate(way, stated, &by_limits, member)
                     : way == OWN_JOBS_ONLY
                         ? simulate(way, (Size){0}, &own, member)
                         : simulate(way, way == BY_PAST_RUNS ? stated : seen, &likely, member);
}

Member *scene_submit(Scene *scene, const Arrival *arrival, Question *question,
                     Expectation *expectation)
{
    Member *member = member_for(scene, arrival);
    *question = (Question){.guess = NO_GUESS};
    Traits *traits = &question->traits;
    traits_add_amount(traits, member->size.cpus);
    traits_add_amount(traits, member->size.gpus);
    traits_add_amount(traits, member->limit);
    traits_add_amount(traits, member->size.cpus * member->limit / 3600);
    traits_add_between(traits, (arrival->partition * 31 + arrival->qos) % 255, 0, 254);
    traits_add_balance(traits, scene->machine.cpus - scene->all->running.cpus - member->size.cpus);
    traits_add_between(traits, fmod(member->submit, DAY), 0, DAY);
    traits_add_between(traits, fmod(member->submit, 7 * DAY), 0, 7 * DAY);
    for (CrowdKind kind = 0; kind < CROWD_COUNT; kind++)
        crowd_describe(member->crowds[kind], member, traits);

    crowds_submit(member);
    double waits[WAY_COUNT];
    simulate_each_way(scene, member, waits);
    for (Way way = 0; way < WAY_COUNT; way++)
        traits_add_amount(traits, waits[way]);
    member->simulated = log_of_wait(waits[LESS_PASSED]);
    *expectation = (Expectation){waits[BY_LIMITS], waits[BY_PAST_RUNS]};
    question->weight = weight_in_burst(member->crowds[CROWD_USER]->submissions);
    return member;
}

void scene_withdraw(Scene *scene, Member *member)
{
    crowds_leave_queue(member);
    g_free(member);
}

void scene_start(Scene *scene, Member *member, double now)
{
    GList *link = member->links[CROWD_ALL].prev;
    for (int seen = 0; link && seen < MOST_SEEN; seen++, link = link->prev) {
        Member *earlier = link->data;
        earlier->is_passed |= earlier->size.cpus <= member->size.cpus &&
                              earlier->size.gpus <= member->size.gpus &&
                              earlier->limit <= member->limit;
    }
    member->start = now;
    crowds_leave_queue(member);
    crowds_start(member);
    g_ptr_array_add(scene->running, member);
}

void scene_end(Scene *scene, Member *member, double now)
{
    crowds_end(member, now);
    g_ptr_array_remove_fast(scene->running, member);
}

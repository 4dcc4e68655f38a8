#include "forecast/log_features.h"

#include "base/foreach.h"

#include <string.h>

enum { DAY = 86400 };

/* No walk along the queue is longer, so that a flood does not cost by its square. */
enum { MAX_SEEN = 2000 };

struct LogFeatures {
    Size machine;
    GroupStats *all;
    GHashTable *groups; /* by GroupName */
    GPtrArray *running;
};

typedef struct {
    double kind, user, partition, qos, cpus, gpus, limit;
} GroupName;

LogFeatures *log_features_create(Size machine)
{
    LogFeatures *log_features = g_new(LogFeatures, 1);
    *log_features = (LogFeatures){
        machine, group_stats_create(),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free),
        g_ptr_array_new_with_free_func(g_free)};
    return log_features;
}

void log_features_destroy(LogFeatures *log_features)
{
    while (log_features->all->waiting.head)
        log_features_withdraw(log_features, log_features->all->waiting.head->data);
    g_ptr_array_unref(log_features->running);
    g_hash_table_unref(log_features->groups);
    g_free(log_features->all);
    g_free(log_features);
}

static GroupStats *group_stats_named(LogFeatures *log_features, GroupName name)
{
    g_autoptr(GBytes) key = g_bytes_new(&name, sizeof name);
    GroupStats *group = g_hash_table_lookup(log_features->groups, key);
    if (!group)
        g_hash_table_insert(log_features->groups, g_steal_pointer(&key),
                            group = group_stats_create());
    return group;
}

static double power_of_four(double amount)
{
    return amount ? floor(log2(amount) / 2) : -1;
}

static QueuedJob *member_for(LogFeatures *log_features, const Arrival *job)
{
    const Size *size = &job->size;
    const GroupName names[] = {
        {GROUP_QUEUE, 0, job->partition, job->qos},
        {GROUP_SHAPE, 0, job->partition, job->qos, power_of_four(size->cpus),
         power_of_four(size->gpus), power_of_four(job->limit)},
        {GROUP_USER, job->user},
        {GROUP_KIND, job->user, job->partition, job->qos, size->cpus, size->gpus, job->limit},
    };
    QueuedJob *queued = g_new(QueuedJob, 1);
    *queued = (QueuedJob){*size, job->limit, job->submit, .groups = {log_features->all}};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        queued->groups[(int)names[i].kind] = group_stats_named(log_features, names[i]);
    return queued;
}

static double likely_length(const QueuedJob *queued)
{
    double length = queued->groups[GROUP_KIND]->mean_length;
    if (isnan(length))
        length = queued->groups[GROUP_USER]->mean_length;
    return isnan(length) ? queued->limit : CLAMP(length, 1, queued->limit);
}

/* The ways in which the queue is simulated, since nobody has said which is right. */
typedef enum {
    BY_LIMITS,     /* in order of arrival, each job running to its limit */
    BY_PAST_RUNS,  /* the same, but as long as the user's last; so do the rest */
    LESS_PASSED,   /* without jobs that seem held back by something else */
    ALONE,         /* as if it came first */
    OWN_JOBS_ONLY, /* as if its user were at their cap */
    BY_USAGE,      /* light users first */
    ROUTE_COUNT,
} SimMethod;

typedef struct {
    JobGroup batch;
    double usage;
    const GroupStats *kind;
} QueuePosition;

static int by_usage(const void *a, const void *b)
{
    return COMPARE(((const QueuePosition *)a)->usage, ((const QueuePosition *)b)->usage);
}

/* The member comes last, and has no kind. The last job that is seen stands for those that are not.
 */
static GArray *line_up(SimMethod way, const QueuedJob *queued)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(QueuePosition));
    const GQueue *queue = &queued->groups[way == OWN_JOBS_ONLY ? GROUP_USER : GROUP_ALL]->waiting;
    const GList *link = way == ALONE ? queue->tail : queue->head;
    QueuePosition *last = NULL;
    for (guint seen = 1; link; link = seen++ == MAX_SEEN && link->next ? queue->tail : link->next) {
        const QueuedJob *job = link->data;
        const GroupStats *kind = job == queued ? NULL : job->groups[GROUP_KIND];
        if (way == LESS_PASSED && job->is_passed)
            continue;
        if (!last || last->kind != kind) {
            double usage =
                way == BY_USAGE ? group_stats_usage(job->groups[GROUP_USER], queued->submit) : 0;
            QueuePosition place = {
                {job->size, way == BY_LIMITS ? job->limit : likely_length(job)}, usage, kind};
            last =
                &g_array_index(g_array_append_val(places, place), QueuePosition, places->len - 1);
        }
        last->batch.count += kind && seen == MAX_SEEN ? queue->length - seen : 1;
    }
    return places;
}

static double simulate(SimMethod way, Size machine, const Ends *ends, const QueuedJob *queued)
{
    g_autoptr(GArray) places = line_up(way, queued);
    if (way == BY_USAGE)
        g_array_sort(places, by_usage);
    g_autofree JobGroup *queue = g_new(JobGroup, places->len);
    guint target = 0;
    for (guint i = 0; i < places->len; i++) {
        queue[i] = g_array_index(places, QueuePosition, i).batch;
        target = g_array_index(places, QueuePosition, i).kind ? target : i;
    }
    return easy_wait(machine, ends, queue, (int)places->len, (int)target);
}

static void simulate_each_way(const LogFeatures *log_features, const QueuedJob *queued,
                              double *waits)
{
    Ends by_limits = {0};
    Ends likely = {0};
    Ends own = {0};
    FOR_EACH(const QueuedJob, job, log_features->running) {
        double elapsed = queued->submit - job->start;
        double left = likely_length(job) - elapsed;
        left = left > 0 ? left : MIN(job->limit - elapsed, elapsed + 60);
        ends_add(&by_limits, job->limit - elapsed, job->size);
        ends_add(&likely, left, job->size);
        if (job->groups[GROUP_USER] == queued->groups[GROUP_USER])
            ends_add(&own, left, job->size);
    }
    /* What has been seen in use is often nearer the truth than what is stated. */
    Size seen = {ceil(log_features->all->peak.cpus), ceil(log_features->all->peak.gpus)};
    Size stated = {log_features->machine.cpus ? log_features->machine.cpus : seen.cpus,
                   log_features->machine.gpus ? log_features->machine.gpus : seen.gpus};
    seen.cpus = MIN(seen.cpus, stated.cpus);
    for (SimMethod way = 0; way < ROUTE_COUNT; way++)
        waits[way] = way == BY_LIMITS ? simulate(way, stated, &by_limits, queued)
                     : way == OWN_JOBS_ONLY
                         ? simulate(way, (Size){0}, &own, queued)
                         : simulate(way, way == BY_PAST_RUNS ? stated : seen, &likely, queued);
}

QueuedJob *log_features_submit(LogFeatures *log_features, const Arrival *arrival,
                               LearnerInput *input, Expectation *expectation)
{
    QueuedJob *queued = member_for(log_features, arrival);
    *input = (LearnerInput){.guess = NO_GUESS};
    Features *features = &input->features;
    features_add_amount(features, queued->size.cpus);
    features_add_amount(features, queued->size.gpus);
    features_add_amount(features, queued->limit);
    features_add_amount(features, queued->size.cpus * queued->limit / 3600);
    features_add_between(features, (arrival->partition * 31 + arrival->qos) % 255, 0, 254);
    features_add_balance(features, log_features->machine.cpus - log_features->all->running.cpus -
                                       queued->size.cpus);
    features_add_between(features, fmod(queued->submit, DAY), 0, DAY);
    features_add_between(features, fmod(queued->submit, 7 * DAY), 0, 7 * DAY);
    for (GroupKind kind = 0; kind < GROUP_COUNT; kind++)
        group_stats_describe(queued->groups[kind], queued, features);

    group_stats_submit(queued);
    double waits[ROUTE_COUNT];
    simulate_each_way(log_features, queued, waits);
    for (SimMethod way = 0; way < ROUTE_COUNT; way++)
        features_add_amount(features, waits[way]);
    queued->simulated = log_of_wait(waits[LESS_PASSED]);
    *expectation = (Expectation){waits[BY_LIMITS], waits[BY_PAST_RUNS]};
    input->weight = weight_in_burst(queued->groups[GROUP_USER]->submissions);
    return queued;
}

void log_features_withdraw(LogFeatures *log_features, QueuedJob *queued)
{
    group_stats_leave_queue(queued);
    g_free(queued);
}

void log_features_start(LogFeatures *log_features, QueuedJob *queued, double now)
{
    GList *link = queued->links[GROUP_ALL].prev;
    for (int seen = 0; link && seen < MAX_SEEN; seen++, link = link->prev) {
        QueuedJob *earlier = link->data;
        earlier->is_passed |= earlier->size.cpus <= queued->size.cpus &&
                              earlier->size.gpus <= queued->size.gpus &&
                              earlier->limit <= queued->limit;
    }
    queued->start = now;
    group_stats_leave_queue(queued);
    group_stats_start(queued);
    g_ptr_array_add(log_features->running, queued);
}

void log_features_end(LogFeatures *log_features, QueuedJob *queued, double now)
{
    group_stats_end(queued, now);
    g_ptr_array_remove_fast(log_features->running, queued);
}

/* log_features.c - a job's features are its own request, the recent history of five groups that it
 * belongs to, and its wait in several rough simulations of the queue. */
#include "forecast/log_features.h"

#include "base/foreach.h"

enum { DAY = 86400 };

/* No walk along the queue is longer, so that a flood does not take quadratic time. */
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
    return NEW(
        LogFeatures, machine, group_stats_create(),
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free),
        g_ptr_array_new_with_free_func(g_free));
}

void log_features_destroy(LogFeatures *site)
{
    while (site->all->waiting.head)
        log_features_withdraw(site->all->waiting.head->data);
    g_ptr_array_unref(site->running);
    g_hash_table_unref(site->groups);
    g_free(site->all);
    g_free(site);
}

static GroupStats *group_stats_named(LogFeatures *site, GroupName name)
{
    g_autoptr(GBytes) key = g_bytes_new(&name, sizeof name);
    GroupStats *group = g_hash_table_lookup(site->groups, key);
    if (!group)
        g_hash_table_insert(site->groups, g_steal_pointer(&key), group = group_stats_create());
    return group;
}

static double power_of_four(double amount)
{
    return amount ? floor(log2(amount) / 2) : -1;
}

static QueuedJob *queued_job_create(LogFeatures *site, const Arrival *job)
{
    const Size *size = &job->size;
    const GroupName names[] = {
        {GROUP_QUEUE, 0, job->partition, job->qos},
        {GROUP_SHAPE, 0, job->partition, job->qos, power_of_four(size->cpus),
         power_of_four(size->gpus), power_of_four(job->limit)},
        {GROUP_USER, job->user},
        {GROUP_KIND, job->user, job->partition, job->qos, size->cpus, size->gpus, job->limit},
    };
    QueuedJob *queued = NEW(QueuedJob, *size, job->limit, job->submit, .groups = {site->all});
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        queued->groups[(int)names[i].kind] = group_stats_named(site, names[i]);
    return queued;
}

static double likely_length(const QueuedJob *queued)
{
    double length = queued->groups[GROUP_KIND]->mean_length;
    if (isnan(length))
        length = queued->groups[GROUP_USER]->mean_length;
    return isnan(length) ? queued->limit : CLAMP(length, 1, queued->limit);
}

/* The ways in which the queue is simulated, since the real policy is not known. */
typedef enum {
    BY_LIMITS,     /* in order of arrival, each job running to its limit */
    BY_PAST_RUNS,  /* with run times like the user's last, as in every later method */
    LESS_PASSED,   /* without jobs that seem held back by something else */
    ALONE,         /* as if it came first */
    OWN_JOBS_ONLY, /* as if its user were at their cap */
    BY_USAGE,      /* light users first */
    METHOD_COUNT,
} SimMethod;

typedef struct {
    JobGroup group;
    double usage;
    const GroupStats *kind;
} QueuePosition;

static int by_usage(const void *a, const void *b)
{
    return COMPARE(((const QueuePosition *)a)->usage, ((const QueuePosition *)b)->usage);
}

/* Returns the queue as groups of similar jobs. `queued` comes last, and has no kind. In a long
 * queue, the last job that is visited stands for those that are not. */
static GArray *line_up(SimMethod method, const QueuedJob *queued)
{
    GArray *positions = g_array_new(FALSE, FALSE, sizeof(QueuePosition));
    const GQueue *queue =
        &queued->groups[method == OWN_JOBS_ONLY ? GROUP_USER : GROUP_ALL]->waiting;
    const GList *link = method == ALONE ? queue->tail : queue->head;
    QueuePosition *last = NULL;
    for (guint seen = 1; link; link = seen++ == MAX_SEEN && link->next ? queue->tail : link->next) {
        const QueuedJob *job = link->data;
        const GroupStats *kind = job == queued ? NULL : job->groups[GROUP_KIND];
        if (method == LESS_PASSED && job->is_passed)
            continue;
        if (!last || last->kind != kind) {
            double usage =
                method == BY_USAGE ? group_stats_usage(job->groups[GROUP_USER], queued->submit) : 0;
            double length = method == BY_LIMITS ? job->limit : likely_length(job);
            g_array_append_vals(positions, &(QueuePosition){{job->size, length}, usage, kind}, 1);
            last = &g_array_index(positions, QueuePosition, positions->len - 1);
        }
        last->group.count += kind && seen == MAX_SEEN ? queue->length - seen : 1;
    }
    return positions;
}

static double simulate(SimMethod method, Size machine, const Ends *ends, const QueuedJob *queued)
{
    g_autoptr(GArray) positions = line_up(method, queued);
    if (method == BY_USAGE)
        g_array_sort(positions, by_usage);
    g_autofree JobGroup *queue = g_new(JobGroup, positions->len);
    guint target = 0;
    FOR_EACH_ELEMENT(const QueuePosition, position, positions) {
        queue[position_index] = position->group;
        if (!position->kind)
            target = position_index;
    }
    return easy_wait(machine, ends, queue, (int)positions->len, (int)target);
}

static void simulate_each_method(const LogFeatures *site, const QueuedJob *queued, double *waits)
{
    Ends by_limits = {0};
    Ends likely = {0};
    Ends own = {0};
    FOR_EACH(const QueuedJob, job, site->running) {
        double elapsed = queued->submit - job->start;
        double left = likely_length(job) - elapsed;
        if (left <= 0)
            left = MIN(job->limit - elapsed, elapsed + 60);
        ends_add(&by_limits, job->limit - elapsed, job->size);
        ends_add(&likely, left, job->size);
        if (job->groups[GROUP_USER] == queued->groups[GROUP_USER])
            ends_add(&own, left, job->size);
    }
    /* What has been seen in use is often nearer the truth than what is stated. */
    Size seen = {ceil(site->all->peak.cpus), ceil(site->all->peak.gpus)};
    Size stated = {site->machine.cpus ? site->machine.cpus : seen.cpus,
                   site->machine.gpus ? site->machine.gpus : seen.gpus};
    seen.cpus = MIN(seen.cpus, stated.cpus);
    waits[BY_LIMITS] = simulate(BY_LIMITS, stated, &by_limits, queued);
    waits[BY_PAST_RUNS] = simulate(BY_PAST_RUNS, stated, &likely, queued);
    waits[LESS_PASSED] = simulate(LESS_PASSED, seen, &likely, queued);
    waits[ALONE] = simulate(ALONE, seen, &likely, queued);
    waits[OWN_JOBS_ONLY] = simulate(OWN_JOBS_ONLY, (Size){0}, &own, queued);
    waits[BY_USAGE] = simulate(BY_USAGE, seen, &likely, queued);
}

QueuedJob *log_features_submit(LogFeatures *site, const Arrival *arrival, LearnerInput *input,
                               Expectation *expectation)
{
    QueuedJob *queued = queued_job_create(site, arrival);
    *input = (LearnerInput){.guess = NO_GUESS};
    Features *features = &input->features;
    features_add_amount(features, queued->size.cpus);
    features_add_amount(features, queued->size.gpus);
    features_add_amount(features, queued->limit);
    features_add_amount(features, queued->size.cpus * queued->limit / 3600);
    features_add_between(features, (arrival->partition * 31 + arrival->qos) % 255, 0, 254);
    features_add_balance(features,
                         site->machine.cpus - site->all->running.cpus - queued->size.cpus);
    features_add_between(features, fmod(queued->submit, DAY), 0, DAY);
    features_add_between(features, fmod(queued->submit, 7 * DAY), 0, 7 * DAY);
    for (GroupKind kind = 0; kind < GROUP_COUNT; kind++)
        group_stats_describe(queued->groups[kind], queued, features);

    group_stats_submit(queued);
    double waits[METHOD_COUNT];
    simulate_each_method(site, queued, waits);
    for (SimMethod method = 0; method < METHOD_COUNT; method++)
        features_add_amount(features, waits[method]);
    queued->simulated = log_of_wait(waits[LESS_PASSED]);
    *expectation = (Expectation){waits[BY_LIMITS], waits[BY_PAST_RUNS]};
    input->weight = weight_in_burst(queued->groups[GROUP_USER]->submissions);
    return queued;
}

void log_features_withdraw(QueuedJob *queued)
{
    group_stats_leave_queue(queued);
    g_free(queued);
}

void log_features_start(LogFeatures *site, QueuedJob *queued, double now)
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
    g_ptr_array_add(site->running, queued);
}

void log_features_end(LogFeatures *site, QueuedJob *queued, double now)
{
    group_stats_end(queued, now);
    g_ptr_array_remove_fast(site->running, queued);
}

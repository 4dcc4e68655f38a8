/* runtime_model.c - run times, drawn from each user's own runs and from a prior. Another user's
 * runs never count: on a new site they are often one person's tests. */
#include "forecast/runtime_model.h"

#include "base/foreach.h"
#include "forecast/rng.h"
#include "model/forecast.h"

#include <math.h>

enum { MAX_RUNS = 64 };

/* How much a past run counts, beside one of the same kind. */
#define SAME_SIZE 0.5
#define SAME_LIMIT 0.3
#define SAME_USER 0.1
#define FALSE_START 0.1 /* times the above: it failed or was cancelled within a minute */
#define DECAY 0.97      /* with each later run */

/* How much the prior counts: always, and more while few of the runs have the job's limit. */
#define PRIOR_WEIGHT 0.005
#define PRIOR_WEIGHT_AFTER_ONE 0.5

/* A run that is shorter than this is often a test, and says nothing of another size or limit. */
#define MAX_TEST_LENGTH (5 * MINUTE)

/* Jobs that are submitted together tend to run alike, so they share a random number this often. */
#define SHARED_DRAW_CHANCE 0.5

/* A job has overrun when it has run for twice as long as all but this part of its user's runs, and
 * for a few seconds. Jobs like it then run at least as long, with the chance below. */
#define OVERRUN_TAIL 0.1
#define MIN_OVERRUN (5 * SECOND)
#define OVERRUN_REPEATS 0.8

typedef struct {
    guint name, size;
    Instant start;
    Duration limit, length;
    bool is_false_start;
} PastRun;

typedef struct {
    PastRun runs[MAX_RUNS];
    size_t count;
} Ring;

struct RuntimeModel {
    GHashTable *users;    /* Rings, by name */
    GHashTable *overruns; /* the longest Duration that a running job has overrun to, by kind_of */
};

RuntimeModel *runtime_model_create(void)
{
    return NEW(RuntimeModel,
               .users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
               .overruns = g_hash_table_new_full(NULL, NULL, NULL, g_free));
}

void runtime_model_destroy(RuntimeModel *model)
{
    g_hash_table_unref(model->overruns);
    g_hash_table_unref(model->users);
    g_free(model);
}

static guint size_of(const Job *job)
{
    Resources total = job_total(job);
    return (guint)(total.cpus * 1009 + total.gpus);
}

static PastRun run_of(const Job *job)
{
    Duration length = job->end_time - job->start_time;
    return (PastRun){
        .name = g_str_hash(job->spec.name ? job->spec.name : ""),
        .size = size_of(job),
        .start = job->start_time,
        .limit = job->shape.time_limit,
        .length = length,
        .is_false_start = length < MINUTE && job->state != JOB_COMPLETED,
    };
}

uint64_t runtime_model_kind_of(const Job *job)
{
    return rng_seed(g_str_hash(job->user), (int)size_of(job)) + (uint64_t)job->shape.time_limit;
}

void runtime_model_note(RuntimeModel *model, const Job *job)
{
    Ring *own = g_hash_table_lookup(model->users, job->user);
    if (!own)
        g_hash_table_insert(model->users, g_strdup(job->user), own = g_new0(Ring, 1));
    own->runs[own->count++ % MAX_RUNS] = run_of(job);
}

/* A Reservoir has the lengths that a job may have, and how much each counts. */
typedef struct {
    Duration lengths[MAX_RUNS];
    double weights[MAX_RUNS];
    int count;
    double prior;       /* the weight of all other lengths */
    Instant last_start; /* of the runs with the job's size and limit */
} Reservoir;

static double similarity(const PastRun *past, const PastRun *job)
{
    if (past->limit == job->limit && past->size == job->size)
        return past->name == job->name ? 1 : SAME_SIZE;
    if (past->length < MAX_TEST_LENGTH)
        return 0;
    return past->limit == job->limit ? SAME_LIMIT : SAME_USER;
}

/* Scales a past run's length to the job's time limit. */
static Duration length_like(const PastRun *past, const PastRun *job)
{
    if (past->limit <= 0 || past->limit == UNLIMITED || job->limit == UNLIMITED)
        return MIN(past->length, job->limit);
    double part = MIN((double)past->length / (double)past->limit, 1);
    return (Duration)(part * (double)job->limit);
}

static void fill_reservoir(Reservoir *reservoir, const RuntimeModel *model, const Job *job)
{
    const Ring *ring = g_hash_table_lookup(model->users, job->user);
    PastRun run = run_of(job);
    double recency = 1;
    int same_limit = 0;
    reservoir->count = 0;
    reservoir->last_start = 0;
    for (size_t back = 1; ring && back <= MIN(ring->count, MAX_RUNS); back++) {
        const PastRun *past = &ring->runs[(ring->count - back) % MAX_RUNS];
        double weight = recency * similarity(past, &run) * (past->is_false_start ? FALSE_START : 1);
        recency *= DECAY;
        if (weight <= 0)
            continue;
        same_limit += past->limit == run.limit;
        if (past->limit == run.limit && past->size == run.size)
            reservoir->last_start = MAX(reservoir->last_start, past->start);
        reservoir->lengths[reservoir->count] = length_like(past, &run);
        reservoir->weights[reservoir->count++] = weight;
    }
    reservoir->prior = PRIOR_WEIGHT + PRIOR_WEIGHT_AFTER_ONE / MAX(same_limit, 1);
}

static double weight_from(const Reservoir *reservoir, Duration min_length)
{
    double weight = 0;
    for (int i = 0; i < reservoir->count; i++)
        weight += reservoir->lengths[i] >= min_length ? reservoir->weights[i] : 0;
    return weight;
}

/* Returns when a running job overruns, or NEVER. One long job among short ones proves nothing if a
 * similar job has started and ended since. */
static Instant overrun_time(const RuntimeModel *model, const Job *job)
{
    Reservoir reservoir;
    fill_reservoir(&reservoir, model, job);
    if (reservoir.count == 0 || reservoir.last_start > job->start_time)
        return NEVER;
    double tail = OVERRUN_TAIL * weight_from(&reservoir, 0);
    Duration typical = UNLIMITED;
    for (int i = 0; i < reservoir.count; i++)
        if (reservoir.lengths[i] < typical &&
            weight_from(&reservoir, reservoir.lengths[i] + 1) < tail)
            typical = reservoir.lengths[i];
    return job->start_time + MAX(2 * typical, MIN_OVERRUN);
}

Instant runtime_model_find_overruns(RuntimeModel *model, const GPtrArray *jobs, Instant now)
{
    Instant next = NEVER;
    g_hash_table_remove_all(model->overruns);
    FOR_EACH(const Job, job, jobs) {
        Instant time = job_is_running(job) ? overrun_time(model, job) : NEVER;
        if (time > now) {
            next = MIN(next, time);
            continue;
        }
        void *kind = GSIZE_TO_POINTER(runtime_model_kind_of(job));
        const Duration *longest = g_hash_table_lookup(model->overruns, kind);
        Duration elapsed = now - job->start_time;
        if (!longest || *longest < elapsed)
            g_hash_table_insert(model->overruns, kind, g_memdup2(&elapsed, sizeof elapsed));
    }
    return next;
}

/* Draws a length from the prior: one job in five runs to its limit, and half use under 40% of what
 * is left. A job without a limit goes on for up to four times its age, or half a day. */
static Duration guess_length(Duration limit, Duration elapsed, double uniform)
{
    Duration left = limit == UNLIMITED ? MAX(4 * elapsed, DAY / 2) : limit - elapsed;
    return elapsed + (Duration)((double)left * MIN(pow(1.25 * uniform, 2), 1));
}

/* The prior may be wrong for all unknown jobs at once, so in every second draw they share a number.
 * It takes them to their limits in draw 1, and steps of the golden ratio spread it evenly. */
static double random_without_history(double uniform, int draw)
{
    if (draw % 2 == 0)
        return uniform;
    int step = draw / 2;
    return fmod(0.9 + step * 0.6180339887, 1);
}

Duration runtime_model_draw(const RuntimeModel *model, const Job *job, Duration elapsed, int draw)
{
    uint64_t kind = runtime_model_kind_of(job);
    Rng own = rng_seed(GPOINTER_TO_SIZE(forecast_key_pointer(forecast_key_of(job))), draw);
    Rng shared = rng_seed(kind, draw);
    double uniform = rng_uniform(rng_uniform(&shared) < SHARED_DRAW_CHANCE ? &shared : &own);
    Duration min_length = elapsed;
    const Duration *overrun = g_hash_table_lookup(model->overruns, GSIZE_TO_POINTER(kind));
    if (overrun && rng_uniform(&shared) < OVERRUN_REPEATS)
        min_length = MAX(elapsed, MIN(*overrun, job->shape.time_limit));

    Reservoir reservoir;
    fill_reservoir(&reservoir, model, job);
    double known = weight_from(&reservoir, min_length);
    if (known == 0)
        return guess_length(job->shape.time_limit, min_length,
                            random_without_history(uniform, draw));
    uniform *= known + reservoir.prior;
    for (int i = 0; i < reservoir.count; i++) {
        if (reservoir.lengths[i] < min_length)
            continue;
        if (uniform < reservoir.weights[i])
            return reservoir.lengths[i];
        uniform -= reservoir.weights[i];
    }
    return guess_length(job->shape.time_limit, min_length, uniform / reservoir.prior);
}

double runtime_model_limit_fraction(const RuntimeModel *model, const Job *job)
{
    Duration limit = job->shape.time_limit;
    if (limit == UNLIMITED ||
        g_hash_table_contains(model->overruns, GSIZE_TO_POINTER(runtime_model_kind_of(job))))
        return DEFAULT_LIMIT_FRACTION;
    Reservoir reservoir;
    fill_reservoir(&reservoir, model, job);
    double sum = reservoir.prior * DEFAULT_LIMIT_FRACTION;
    for (int i = 0; i < reservoir.count; i++)
        sum += reservoir.weights[i] * (double)reservoir.lengths[i] / (double)MAX(limit, SECOND);
    return sum / (weight_from(&reservoir, 0) + reservoir.prior);
}

#include "analysis/wait_factors.h"

#include "analysis/correlation.h"
#include "base/foreach.h"
#include "base/heap.h"

#include <math.h>

typedef enum { THE_JOB, ALL_QUEUED, ALL_RUNNING, OWN_QUEUED, OWN_RUNNING } JobSet;
typedef enum { COUNT, CPUS, LIMIT, LENGTH, MEASURE_COUNT } Quantity;

typedef struct {
    int64_t of[MEASURE_COUNT];
} Sums;

static const struct {
    const char *name;
    JobSet set;
    Quantity measure;
    const char *meaning;
} features[] = {
    {"job_cpus", THE_JOB, CPUS, "the job's CPUs"},
    {"job_requested_time", THE_JOB, LIMIT, "the job's time limit"},
    {"cluster_queued_count", ALL_QUEUED, COUNT, "the number of queued jobs"},
    {"cluster_queued_cpus", ALL_QUEUED, CPUS, "the CPUs of all queued jobs"},
    {"cluster_queued_requested_time", ALL_QUEUED, LIMIT, "the time limits of all queued jobs"},
    {"cluster_running_count", ALL_RUNNING, COUNT, "the number of running jobs"},
    {"cluster_running_cpus", ALL_RUNNING, CPUS, "the CPUs of all running jobs"},
    {"user_queued_count", OWN_QUEUED, COUNT, "the number of the user's queued jobs"},
    {"user_queued_cpus", OWN_QUEUED, CPUS, "the CPUs of the user's queued jobs"},
    {"user_queued_requested_time", OWN_QUEUED, LIMIT, "the time limits of the user's queued jobs"},
    {"user_queued_actual_run_time", OWN_QUEUED, LENGTH, "the run times of the user's queued jobs"},
    {"user_running_count", OWN_RUNNING, COUNT, "the number of the user's running jobs"},
    {"user_running_cpus", OWN_RUNNING, CPUS, "the CPUs of the user's running jobs"},
    {"user_running_requested_time", OWN_RUNNING, LIMIT,
     "the time limits of the user's running jobs"},
};

enum { FEATURE_COUNT = G_N_ELEMENTS(features) };

static bool is_studied(const Run *run)
{
    return run_has_wait(run) && run->end != NOT_KNOWN && run->length >= 0 && run->cpus > 0 &&
           run->limit > 0;
}

static Sums measures_of(const Run *run)
{
    return (Sums){{1, run->cpus, run->limit, run->length}};
}

static void tally(Sums *all, Sums *by_user, const Run *run, int sign)
{
    Sums more = measures_of(run);
    for (Quantity measure = 0; measure < MEASURE_COUNT; measure++) {
        all->of[measure] += sign * more.of[measure];
        by_user[run->user].of[measure] += sign * more.of[measure];
    }
}

/* A column for each feature. A job sees only those before it in the log's order. */
static int64_t *rebuild_queues(const Log *log, const GPtrArray *runs)
{
    int64_t *columns = g_new(int64_t, (size_t)FEATURE_COUNT * runs->len);
    g_autofree Sums *own_queued = g_new0(Sums, log->names->len);
    g_autofree Sums *own_running = g_new0(Sums, log->names->len);
    Sums queued = {0};
    Sums running = {0};
    g_auto(Heap) starts = {0};
    g_auto(Heap) ends = {0};
    FOR_EACH(Run, run, runs) {
        for (Run *other; (other = heap_pop_until(&starts, run->submit));) {
            tally(&queued, own_queued, other, -1);
            tally(&running, own_running, other, 1);
            heap_push(&ends, other->start + other->length, other);
        }
        for (const Run *other; (other = heap_pop_until(&ends, run->submit));)
            tally(&running, own_running, other, -1);

        const Sums seen[] = {measures_of(run), queued, running, own_queued[run->user],
                             own_running[run->user]};
        for (size_t i = 0; i < FEATURE_COUNT; i++)
            columns[i * runs->len + run_index] = seen[features[i].set].of[features[i].measure];
        tally(&queued, own_queued, run, 1);
        heap_push(&starts, run->start, run);
    }
    return columns;
}

static double coefficient(const Correlation *correlation, int which)
{
    return (double[]){correlation->pearson, correlation->spearman,
                      correlation->kendall_tau_b}[which];
}

/* From 1, by size whatever the sign; 0 if it has no value. */
static int rank_of(const Correlation *all, size_t feature, int which)
{
    double own = fabs(coefficient(&all[feature], which));
    int rank = !isnan(own);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        rank += fabs(coefficient(&all[i], which)) > own ||
                (fabs(coefficient(&all[i], which)) == own && i < feature);
    return rank;
}

static const char *const coefficients[] = {"pearson", "spearman", "kendall_tau_b"};

/* A study of an oil company's cluster found the user's own queued work to correlate most. */
static json_t *judge(const Correlation *all)
{
    json_t *strongest = json_object();
    size_t agreeing = 0;
    for (int which = 0; which < (int)G_N_ELEMENTS(coefficients); which++)
        for (size_t i = 0; i < FEATURE_COUNT; i++)
            if (rank_of(all, i, which) == 1) {
                json_object_set_new(strongest, coefficients[which], json_string(features[i].name));
                agreeing += features[i].set == OWN_QUEUED;
            }
    size_t judges = json_object_size(strongest);
    return json_pack("{so ss?}", "strongest", strongest, "own_queue_leads",
                     judges == 0          ? NULL
                     : agreeing == judges ? "yes"
                     : agreeing           ? "partly"
                                          : "no");
}

void wait_factors_report(const Log *log, json_t *report, Progress *progress)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    FOR_EACH_RUN(run, log)
        if (is_studied(run))
            g_ptr_array_add(runs, run);
    g_autofree int64_t *columns = rebuild_queues(log, runs);
    g_autofree int64_t *waits = g_new(int64_t, runs->len);
    FOR_EACH(const Run, run, runs)
        waits[run_index] = run->start - run->submit;

    Correlation all[FEATURE_COUNT];
    Target *target = target_create(waits, runs->len);
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        if (progress)
            progress("Correlating", (int64_t)i, FEATURE_COUNT);
        all[i] =
            runs->len ? correlate(target, columns + i * runs->len) : (Correlation){NAN, NAN, NAN};
    }
    target_destroy(target);

    json_t *list = json_object();
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        json_t *ranks = json_object();
        json_t *feature = json_pack("{ss sb so}", "meaning", features[i].meaning, "hindsight",
                                    features[i].measure == LENGTH, "ranks", ranks);
        for (int which = 0; which < (int)G_N_ELEMENTS(coefficients); which++) {
            int rank = rank_of(all, i, which);
            json_object_set_new(feature, coefficients[which],
                                json_of_number(coefficient(&all[i], which)));
            json_object_set_new(ranks, coefficients[which],
                                rank ? json_integer(rank) : json_null());
        }
        json_object_set_new(list, features[i].name, feature);
    }
    json_object_update_new(report, json_pack("{sI so so}", "jobs_studied", (json_int_t)runs->len,
                                             "features", list, "verdict", judge(all)));
}

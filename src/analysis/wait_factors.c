/* wait_factors.c - what a job found in the queue at its submission, correlated with its wait. */
#include "analysis/analysis.h"
#include "analysis/statistics.h"
#include "base/heap.h"

#include <math.h>

typedef enum { THE_JOB, ALL_QUEUED, ALL_RUNNING, OWN_QUEUED, OWN_RUNNING } JobSet;
typedef enum { COUNT, CPUS, LIMIT, LENGTH, QUANTITY_COUNT } Quantity;

typedef struct {
    int64_t of[QUANTITY_COUNT];
} Sums;

static const struct {
    const char *name;
    JobSet set;
    Quantity quantity;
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

static Sums quantities_of(const Run *run)
{
    return (Sums){{1, run->cpus, run->limit, run->length}};
}

static void tally(Sums *all, Sums *by_user, const Run *run, int sign)
{
    Sums more = quantities_of(run);
    for (Quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        all->of[quantity] += sign * more.of[quantity];
        by_user[run->user].of[quantity] += sign * more.of[quantity];
    }
}

/* Returns a column for each feature. A job sees only those before it in the log's order. */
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

        const Sums seen[] = {quantities_of(run), queued, running, own_queued[run->user],
                             own_running[run->user]};
        for (size_t i = 0; i < FEATURE_COUNT; i++)
            columns[i * runs->len + run_index] = seen[features[i].set].of[features[i].quantity];
        tally(&queued, own_queued, run, 1);
        heap_push(&starts, run->start, run);
    }
    return columns;
}

/* Ranks a feature by the absolute value of a coefficient, from 1. Returns 0 if it has no value. */
static int rank_of(const Correlation *all, size_t feature, Coefficient which)
{
    double own = fabs(all[feature].of[which]);
    int rank = !isnan(own);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        rank += fabs(all[i].of[which]) > own || (fabs(all[i].of[which]) == own && i < feature);
    return rank;
}

static const char *const coefficients[COEFFICIENT_COUNT] = {"pearson", "spearman", "kendall_tau_b"};

/* Says whether the user's own queued work correlates most, as a study of an oil company's cluster
 * found. */
static json_t *verdict_to_json(const Correlation *all)
{
    json_t *strongest = json_object();
    size_t agreeing = 0;
    for (Coefficient which = 0; which < COEFFICIENT_COUNT; which++)
        for (size_t i = 0; i < FEATURE_COUNT; i++)
            if (rank_of(all, i, which) == 1) {
                json_object_set_new(strongest, coefficients[which], json_string(features[i].name));
                agreeing += features[i].set == OWN_QUEUED;
            }
    size_t count = json_object_size(strongest);
    const char *answer = agreeing == count ? "yes" : agreeing ? "partly" : "no";
    return JSON_OF({"strongest", strongest},
                   {"own_queue_leads", json_of_text(count ? answer : NULL)});
}

void wait_factors_report(const Log *log, json_t *report, Progress *progress)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    FOR_EACH_RUN(run, log)
        if (run_has_wait(run) && run->end != NOT_KNOWN && run->length >= 0 && run->cpus > 0 &&
            run->limit > 0)
            g_ptr_array_add(runs, run);
    g_autofree int64_t *columns = rebuild_queues(log, runs);
    g_autofree int64_t *waits = g_new(int64_t, runs->len);
    FOR_EACH(const Run, run, runs)
        waits[run_index] = run->start - run->submit;

    Correlation all[FEATURE_COUNT];
    RankedColumn *target = ranked_column_create(waits, runs->len);
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        if (progress)
            progress("Correlating", (int64_t)i, FEATURE_COUNT);
        all[i] =
            runs->len ? correlate(target, columns + i * runs->len) : (Correlation){{NAN, NAN, NAN}};
    }
    ranked_column_destroy(target);

    json_t *list = json_object();
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        json_t *ranks = json_object();
        json_t *feature =
            JSON_OF({"meaning", json_string(features[i].meaning)},
                    {"hindsight", json_boolean(features[i].quantity == LENGTH)}, {"ranks", ranks});
        for (Coefficient which = 0; which < COEFFICIENT_COUNT; which++) {
            int rank = rank_of(all, i, which);
            JSON_SET(feature, {coefficients[which], json_of_number(all[i].of[which])});
            JSON_SET(ranks, {coefficients[which], rank ? json_integer(rank) : json_null()});
        }
        json_object_set_new(list, features[i].name, feature);
    }
    JSON_SET(report, {"jobs_studied", json_integer(runs->len)}, {"features", list},
             {"verdict", verdict_to_json(all)});
}

#include "forecast/live_features.h"

#include "base/foreach.h"
#include "model/array.h"

static void count_job(UserCounts *totals, const Job *job, const SchedSnapshot *snapshot,
                      double factor)
{
    double waiting = job_is_eligible(job) ? (double)array_size(job) : 0;
    totals->waiting += waiting;
    totals->factor_sum += waiting * factor;
    totals->running += job_is_running(job);
    totals->recent += snapshot->now - job->submit_time < HOUR;
}

JobCounts job_counts_take(const SchedSnapshot *snapshot)
{
    JobCounts counts = {snapshot,
                        .users = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    FOR_EACH(const Job, job, snapshot->jobs) {
        UserCounts *own = g_hash_table_lookup(counts.users, job->user);
        if (!own)
            g_hash_table_insert(counts.users, job->user, own = g_new0(UserCounts, 1));
        double factor = sched_factor(snapshot->sched, job);
        count_job(own, job, snapshot, factor);
        count_job(&counts.site, job, snapshot, factor);
    }
    return counts;
}

static void describe_job(Features *features, const Job *job, const UserCounts *own, Instant now)
{
    Resources total = job_total(job);
    /* A job that is only tried out has had no pass to mark it as its user's oldest. */
    bool is_oldest = job->oldest_since || own->waiting == (double)array_size(job);
    features_add_amount(features, (double)total.cpus);
    features_add_amount(features, (double)total.gpus);
    features_add_amount(features, (double)job->shape.time_limit / SECOND);
    features_add_amount(features, (double)(now - job->eligible_time) / SECOND);
    features_add_balance(features, (double)job->spec.nice);
    features_add_between(
        features, (g_str_hash(job->spec.partition) + g_str_hash(job->spec.qos)) % 255, 0, 254);
    features_add_between(features, job->promised_start ? 2 : is_oldest, 0, 2);
    features_add_between(features, (double)(now % DAY), 0, DAY);
    features_add_between(features, (double)(now % (7 * DAY)), 0, 7 * DAY);
}

LearnerInput live_features_input(const JobCounts *counts, const Job *job, const WaitStats *stats,
                                 Lateness lateness)
{
    const UserCounts *site = &counts->site;
    const UserCounts *own = g_hash_table_lookup(counts->users, job->user);
    LearnerInput input = {.guess = log_of_wait(stats->range.at[P50]),
                          .weight = weight_in_burst(own->recent)};
    Features *features = &input.features;
    describe_job(features, job, own, counts->snapshot->now);
    const double *at = stats->range.at;
    const double others[] = {stats->min, at[P10], at[P90], stats->max};
    features_add_amount(features, at[P50]);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        features_add_between(features, log_of_wait(others[i]) - log_of_wait(at[P50]), -5, 5);
    for (const UserCounts *totals = site; totals; totals = totals == site ? own : NULL) {
        features_add_amount(features, totals->waiting);
        features_add_amount(features, totals->running);
        features_add_amount(features, totals->recent);
    }
    double factor = sched_factor(counts->snapshot->sched, job);
    features_add_between(features, factor, 0, 1);
    features_add_between(features, factor - site->factor_sum / MAX(site->waiting, 1), -1, 1);
    features_add_between(features, lateness.of_site, -5, 5);
    features_add_between(features, lateness.of_user, -5, 5);
    g_assert(features->count == LIVE_FEATURE_COUNT);
    return input;
}

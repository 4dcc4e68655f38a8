#include "forecast/live_features.h"

#include "base/foreach.h"
#include "model/array.h"

typedef struct {
    double waiting, running, recent; /* the last: submitted within the hour */
    double factor_sum;               /* over those that wait */
} UserCounts;

struct Tallies {
    const SchedSnapshot *snapshot;
    UserCounts site;
    GHashTable *users; /* by name */
};

static void count(UserCounts *tally, const Job *job, const SchedSnapshot *snapshot, double factor)
{
    double waiting = job_is_eligible(job) ? (double)array_size(job) : 0;
    tally->waiting += waiting;
    tally->factor_sum += waiting * factor;
    tally->running += job_is_running(job);
    tally->recent += snapshot->now - job->submit_time < HOUR;
}

Tallies *tallies_take(const SchedSnapshot *snapshot)
{
    Tallies *tallies = g_new(Tallies, 1);
    *tallies =
        (Tallies){snapshot, .users = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    FOR_EACH(const Job, job, snapshot->jobs) {
        UserCounts *own = g_hash_table_lookup(tallies->users, job->user);
        if (!own)
            g_hash_table_insert(tallies->users, job->user, own = g_new0(UserCounts, 1));
        double factor = sched_factor(snapshot->sched, job);
        count(own, job, snapshot, factor);
        count(&tallies->site, job, snapshot, factor);
    }
    return tallies;
}

void tallies_destroy(Tallies *tallies)
{
    g_hash_table_unref(tallies->users);
    g_free(tallies);
}

static void describe_job(Features *features, const Job *job, const UserCounts *own, Instant now)
{
    Resources total = job_total(job);
    /* No pass has marked a draft as its user's oldest. */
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

static void describe_spread(Features *features, const WaitStats *spread)
{
    const double *at = spread->range.at;
    const double others[] = {spread->least, at[P10], at[P90], spread->most};
    features_add_amount(features, at[P50]);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        features_add_between(features, log_of_wait(others[i]) - log_of_wait(at[P50]), -5, 5);
}

LearnerInput live_features_input(const Tallies *tallies, const Job *job, const WaitStats *spread,
                                 Lateness lateness)
{
    const UserCounts *site = &tallies->site;
    const UserCounts *own = g_hash_table_lookup(tallies->users, job->user);
    LearnerInput input = {.guess = log_of_wait(spread->range.at[P50]),
                          .weight = weight_in_burst(own->recent)};
    Features *features = &input.features;
    describe_job(features, job, own, tallies->snapshot->now);
    describe_spread(features, spread);
    for (const UserCounts *tally = site; tally; tally = tally == site ? own : NULL) {
        features_add_amount(features, tally->waiting);
        features_add_amount(features, tally->running);
        features_add_amount(features, tally->recent);
    }
    double factor = sched_factor(tallies->snapshot->sched, job);
    features_add_between(features, factor, 0, 1);
    features_add_between(features, factor - site->factor_sum / MAX(site->waiting, 1), -1, 1);
    features_add_between(features, lateness.of_site, -5, 5);
    features_add_between(features, lateness.of_user, -5, 5);
    g_assert(features->count == LIVE_FEATURE_COUNT);
    return input;
}

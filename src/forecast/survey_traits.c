#include "forecast/survey_traits.h"

#include "base/each.h"
#include "model/array.h"

typedef struct {
    double waiting, running, recent; /* the last: submitted within the hour */
    double factor_sum;               /* over those that wait */
} Tally;

struct Tallies {
    const Present *present;
    Tally site;
    GHashTable *users; /* by name */
};

static void count(Tally *tally, const Job *job, const Present *present, double factor)
{
    double waiting = job_is_eligible(job) ? (double)array_size(job) : 0;
    tally->waiting += waiting;
    tally->factor_sum += waiting * factor;
    tally->running += job_is_running(job);
    tally->recent += present->now - job->submit_time < HOUR;
}

Tallies *tallies_take(const Present *present)
{
    Tallies *tallies = g_new(Tallies, 1);
    *tallies =
        (Tallies){present, .users = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    FOR_EACH(const Job, job, present->jobs) {
        Tally *own = g_hash_table_lookup(tallies->users, job->user);
        if (!own)
            g_hash_table_insert(tallies->users, job->user, own = g_new0(Tally, 1));
        double factor = sched_factor(present->sched, job);
        count(own, job, present, factor);
        count(&tallies->site, job, present, factor);
    }
    return tallies;
}

void tallies_destroy(Tallies *tallies)
{
    g_hash_table_unref(tallies->users);
    g_free(tallies);
}

static void describe_job(Traits *traits, const Job *job, const Tally *own, Instant now)
{
    Resources total = job_total(job);
    /* No pass has marked a draft as its user's oldest. */
    bool is_oldest = job->oldest_since || own->waiting == (double)array_size(job);
    traits_add_amount(traits, (double)total.cpus);
    traits_add_amount(traits, (double)total.gpus);
    traits_add_amount(traits, (double)job->shape.time_limit / SECOND);
    traits_add_amount(traits, (double)(now - job->eligible_time) / SECOND);
    traits_add_balance(traits, (double)job->nice);
    traits_add_between(traits, (g_str_hash(job->partition) + g_str_hash(job->qos)) % 255, 0, 254);
    traits_add_between(traits, job->promised_start ? 2 : is_oldest, 0, 2);
    traits_add_between(traits, (double)(now % DAY), 0, DAY);
    traits_add_between(traits, (double)(now % (7 * DAY)), 0, 7 * DAY);
}

static void describe_spread(Traits *traits, const Spread *spread)
{
    const double *at = spread->range.at;
    const double others[] = {spread->least, at[P10], at[P90], spread->most};
    traits_add_amount(traits, at[P50]);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        traits_add_between(traits, log_of_wait(others[i]) - log_of_wait(at[P50]), -5, 5);
}

Question survey_question(const Tallies *tallies, const Job *job, const Spread *spread,
                         Lateness lateness)
{
    const Tally *site = &tallies->site;
    const Tally *own = g_hash_table_lookup(tallies->users, job->user);
    Question question = {.guess = log_of_wait(spread->range.at[P50]),
                         .weight = weight_in_burst(own->recent)};
    Traits *traits = &question.traits;
    describe_job(traits, job, own, tallies->present->now);
    describe_spread(traits, spread);
    for (const Tally *tally = site; tally; tally = tally == site ? own : NULL) {
        traits_add_amount(traits, tally->waiting);
        traits_add_amount(traits, tally->running);
        traits_add_amount(traits, tally->recent);
    }
    double factor = sched_factor(tallies->present->sched, job);
    traits_add_between(traits, factor, 0, 1);
    traits_add_between(traits, factor - site->factor_sum / MAX(site->waiting, 1), -1, 1);
    traits_add_between(traits, lateness.of_site, -5, 5);
    traits_add_between(traits, lateness.of_user, -5, 5);
    g_assert(traits->count == SURVEY_TRAITS);
    return question;
}

#include "sched/promise_cost.h"

#include "base/foreach.h"
#include "fairshare/balance.h"

#include <math.h>

/* The part of a share that may go on promises. */
#define PART_FOR_PROMISES 0.5

#define TOLERATED_BALANCE 0.1 /* a higher balance lowers PART_FOR_PROMISES */
#define HALVING_BALANCE 0.08  /* each further step of this size halves it */

/* A job with no time limit is taken to cost this long, until it ends. */
#define COST_WITHOUT_LIMIT (7 * DAY)

static double fraction_of_site(const Sched *sched, Resources total)
{
    double largest = 0;
    for (Resource resource = 0; resource < RESOURCE_JOBS; resource++)
        largest = fmax(largest, (double)resources_get(&total, resource) /
                                    (double)MAX(resources_get(&sched->site_size, resource), 1));
    return largest;
}

void promise_cost_restore(Association *user, PromiseCost cost)
{
    for (Association *at = user; at; at = at->parent)
        if (cost.start >= at->last_promise.start)
            at->last_promise = cost;
}

void promise_cost_note(Sched *sched, const Job *job, bool is_running, Instant now)
{
    if (!job->promised_start)
        return;
    Duration limit = job->shape.time_limit < UNLIMITED ? job->shape.time_limit : COST_WITHOUT_LIMIT;
    Duration time = is_running ? limit : job_elapsed(job, now);
    Duration site_time = (Duration)((double)time * fraction_of_site(sched, job_total(job)));
    promise_cost_restore(sched_association(sched, job), (PromiseCost){job->start_time, site_time});
}

static bool has_whole_site(const Association *account)
{
    return !account->share_parent || (account->shares == account->share_parent->children_shares &&
                                      has_whole_site(account->share_parent));
}

Association *promise_payer_above(const Association *at)
{
    Association *above = at->share_parent;
    return above && (at->user || !has_whole_site(above)) ? above : NULL;
}

static int64_t working_shares(const Shares *shares, Association *above)
{
    if (above->working_generation != shares->generation) {
        above->working_generation = shares->generation;
        above->working_shares = 0;
        FOR_EACH(const Association, child, above->share_children)
            if (child->waiting_jobs > 0 || child->running.jobs > 0)
                above->working_shares += MAX(child->shares, 0);
    }
    return above->working_shares;
}

static double share_among_working(const Shares *shares, const Association *at)
{
    if (!at->share_parent)
        return 1;
    int64_t all = working_shares(shares, at->share_parent);
    double level =
        association_uses_parent_share(at) || all == 0 ? 1 : (double)at->shares / (double)all;
    return level * share_among_working(shares, at->share_parent);
}

/* A promise costs others more than its job uses, since hardware stands idle for it or goes to
 * backfill. Where that has left the user over their share, less of the share goes on promises. */
static double part_for_promises(const Shares *shares, const Association *user)
{
    double balance = balance_with_accounts(shares, user);
    return PART_FOR_PROMISES *
           exp2(-fmax(fmin(balance, MAX_BALANCE) - TOLERATED_BALANCE, 0) / HALVING_BALANCE);
}

Instant promise_paid_at(const Sched *sched, Association *user)
{
    Instant paid = 0;
    for (const Association *at = user; at; at = promise_payer_above(at)) {
        if (at->last_promise.site_time == 0)
            continue;
        double rate =
            part_for_promises(sched->shares, user) * share_among_working(sched->shares, at);
        double time = (double)at->last_promise.site_time / rate;
        paid = MAX(paid, time < UNLIMITED ? at->last_promise.start + (Duration)time : NEVER);
    }
    return paid;
}

/* Returns when the account's running jobs will first take less of the site than its share. */
static Instant under_share_from(const Sched *sched, const Association *account)
{
    if (account->running.jobs == 0)
        return sched->now;
    double share = share_among_working(sched->shares, account) * (1 - 1e-9);
    Resources held = {0};
    for (guint i = sched->running->len; i-- > 0;) {
        const Job *job = sched->running->pdata[i];
        const Association *at = sched_association(sched, job);
        while (at && at != account)
            at = at->share_parent;
        if (!at)
            continue;
        held = resources_add(held, job_total(job));
        if (fraction_of_site(sched, held) >= share)
            return sched_expected_end(sched, job);
    }
    return sched->now;
}

Instant promise_earliest_start(const Sched *sched, const Association *user)
{
    Instant earliest = sched->now;
    if (sched->policy->priority.backfill_depth == 0) /* no other job could use the meantime */
        return earliest;
    for (const Association *at = promise_payer_above(user); at; at = promise_payer_above(at)) {
        Instant from = under_share_from(sched, at);
        earliest = MAX(earliest, from);
    }
    return earliest;
}

#include "fairshare/balance.h"

#include "base/foreach.h"

#include <math.h>

/* A balance halves in this many half-lives of use. */
enum { HALF_LIVES = 16 };

/* How much a point of balance counts against a point of use. More makes the order swing. */
#define WEIGHT 0.5

/* A site is taken to be at least this busy, so that a few hours on a new one count for little. */
#define MIN_LOAD 0.25

double balance_of(const Shares *shares, const Association *at)
{
    Duration half_life = HALF_LIVES * shares->policy->fairshare.half_life;
    return at->balance.amount != 0 ? usage_at(at->balance, shares->now, half_life) : 0;
}

void balance_advance(Shares *shares)
{
    Instant now = shares->now;
    double mean_life = (double)shares->policy->fairshare.half_life / SECOND / G_LN2;
    double min_use = MIN_LOAD * shares->site_billing * mean_life;
    shares->whole_balance = fmax(association_usage(shares, shares->root), min_use) / WEIGHT;
    double largest = MAX_BALANCE * shares->whole_balance;
    FOR_EACH(Association, at, shares->drifting) {
        double seconds = (double)MAX(now - at->balance.as_of, 0) / SECOND;
        double amount = balance_of(shares, at) + at->balance_rate * seconds;
        at->balance = (Usage){CLAMP(amount, -largest, largest), now};
    }
}

void balance_note_demand(Association *user)
{
    for (Association *at = user; at && !at->has_demand; at = at->share_parent)
        at->has_demand = true;
}

static bool has_work(const Association *child)
{
    return !association_uses_parent_share(child) && (child->has_demand || child->running.rate > 0);
}

/* Decides whose balances may change. A child that waits only for its cap could not make up a loss
 * later, so it is left out while its recent use is below its share. */
static void choose_participants(const Shares *shares, const Association *above)
{
    int64_t all_shares = 0;
    FOR_EACH(const Association, child, above->share_children)
        all_shares += has_work(child) ? child->shares : 0;
    double all_use = association_usage(shares, above);
    FOR_EACH(Association, child, above->share_children) {
        bool is_capped = !child->has_demand && child->waiting_jobs > 0;
        child->takes_part = has_work(child) &&
                            !(is_capped && association_usage(shares, child) * (double)all_shares <
                                               all_use * (double)child->shares);
    }
}

/* Returns the rate that one share is worth. What some children do not want goes to the others. */
static double rate_of_a_share(const Association *above)
{
    for (double level = 0;;) {
        double rate = 0;
        double shares = 0;
        FOR_EACH(const Association, child, above->share_children) {
            if (child->takes_part &&
                (child->has_demand || child->running.rate > level * (double)child->shares)) {
                rate += child->running.rate;
                shares += (double)child->shares;
            }
        }
        if (shares == 0 || rate / shares <= level)
            return level;
        level = rate / shares;
    }
}

static void set_rates_below(Shares *shares, Association *above)
{
    bool is_contended = false;
    FOR_EACH(const Association, child, above->share_children)
        is_contended = is_contended || (child->has_demand && child->shares > 0);
    is_contended &= above->running.rate > 0 && above->share_children->len > 1;
    if (is_contended)
        choose_participants(shares, above);
    double level = is_contended ? rate_of_a_share(above) : 0;
    FOR_EACH(Association, child, above->share_children) {
        double excess = child->running.rate - level * (double)child->shares;
        if (is_contended && child->takes_part && (child->has_demand ? excess != 0 : excess > 0)) {
            child->balance_rate = excess;
            child->balance = (Usage){balance_of(shares, child), shares->now};
            g_ptr_array_add(shares->drifting, child);
        }
        if (child->has_demand)
            set_rates_below(shares, child);
    }
    above->has_demand = false;
}

void balance_set_rates(Shares *shares)
{
    g_ptr_array_set_size(shares->drifting, 0);
    if (shares->root->has_demand)
        set_rates_below(shares, shares->root);
}

double balance_fraction(const Shares *shares, const Association *at)
{
    double fraction =
        shares->whole_balance > 0 ? balance_of(shares, at) / shares->whole_balance : 0;
    return CLAMP(fraction, -MAX_BALANCE, MAX_BALANCE);
}

double balance_with_accounts(const Shares *shares, const Association *user)
{
    double sum = 0;
    for (const Association *at = user; at->share_parent; at = at->share_parent)
        sum += balance_fraction(shares, at);
    return sum;
}

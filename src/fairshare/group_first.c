#include "fairshare/group_first.h"

#include "base/foreach.h"
#include "fairshare/balance.h"

#include <math.h>

/* Beyond this many shares' worth of use, the score falls slowly. On a large site with few active
 * users it would otherwise round to 0, and they would all tie. */
#define STEEP_UNTIL 10.0

/* How much of the gap to a sibling an account's range takes. Under half, so ranges never touch. */
#define PART_OF_GAP (1.0 / 3)

/* Below the top level, a higher balance than this lowers the factor itself. Otherwise a member with
 * long jobs can live on the turns that the group earns while another member is at their cap, and
 * that member never gets the hardware back. */
#define TOLERATED_BALANCE 0.025
#define HALVING_BALANCE 0.125 /* each further step of this size halves the factor */

static double use_of(const Shares *shares, Association *at)
{
    if (at->walk.use_generation != shares->generation) {
        at->walk.use_generation = shares->generation;
        at->walk.use = association_usage(shares, at) + at->running.upcoming;
    }
    return at->walk.use;
}

/* Returns the use of the children that have shares of their own. */
static double peers_use(const Shares *shares, Association *above)
{
    if (!above->has_child_using_parent_share)
        return use_of(shares, above);
    if (above->walk.peers_generation != shares->generation) {
        above->walk.peers_generation = shares->generation;
        above->walk.peers_use = 0;
        FOR_EACH(Association, child, above->share_children)
            if (!association_uses_parent_share(child))
                above->walk.peers_use += use_of(shares, child);
    }
    return above->walk.peers_use;
}

static double score_of(const Shares *shares, Association *child)
{
    if (association_uses_parent_share(child))
        return 0.5;
    if (child->shares == 0)
        return 0;
    double use = use_of(shares, child);
    double all = peers_use(shares, child->share_parent);
    if (use <= 0 || all <= 0)
        return 1;
    /* A credit never takes use to 0, so whoever has used nothing still goes first. */
    double balance = balance_fraction(shares, child) * use_of(shares, shares->root);
    use = balance >= 0 ? use + balance : use * use / (use - balance);
    /* A float keeps seven digits, so that rounding does not split equals. */
    double ratio =
        (float)(use / all * (double)child->share_parent->children_shares / (double)child->shares);
    return ratio <= STEEP_UNTIL ? exp2(-ratio) : exp2(-STEEP_UNTIL) * STEEP_UNTIL / ratio;
}

/* A score of 0.5 gives the account's own factor. */
static double scale_into(FactorRange range, double score)
{
    return score >= 0.5 ? range.middle + (range.high - range.middle) * (2 * score - 1)
                        : range.low + (range.middle - range.low) * 2 * score;
}

static int by_factor(const void *a, const void *b)
{
    return COMPARE((*(Association *const *)a)->walk.range.middle,
                   (*(Association *const *)b)->walk.range.middle);
}

/* The order seldom changes, so this checks it before sorting. */
static void sort_by_factor(GPtrArray *order)
{
    guint sorted = 1;
    while (sorted < order->len && by_factor(&order->pdata[sorted - 1], &order->pdata[sorted]) <= 0)
        sorted++;
    if (sorted < order->len)
        g_ptr_array_sort(order, by_factor);
}

/* Returns the bound between a factor and the next on one side. The parent's own factor counts as a
 * sibling's, so that no member of a group that is over its share appears to be under it. */
static double bound(double factor, double next, bool is_edge, double parents)
{
    if ((factor < parents && parents <= next) || (next <= parents && parents < factor))
        return factor + (parents - factor) * PART_OF_GAP;
    return is_edge ? next : factor + (next - factor) * PART_OF_GAP;
}

static FactorRange range_of(const Shares *shares, Association *account);

/* Gives each child its range. Children that tie get the same range, so their members mix. */
static void divide_range(const Shares *shares, Association *above)
{
    FactorRange whole = range_of(shares, above);
    GPtrArray *order = above->children_by_factor;
    FOR_EACH(Association, child, order)
        child->walk.range.middle = scale_into(whole, score_of(shares, child));
    sort_by_factor(order);

    Association **sorted = (Association **)order->pdata;
    for (guint first = 0, end = 0; first < order->len; first = end) {
        double factor = sorted[first]->walk.range.middle;
        while (end < order->len && sorted[end]->walk.range.middle == factor)
            end++;
        bool is_lowest = first == 0;
        bool is_highest = end == order->len;
        double below = is_lowest ? whole.low : sorted[first - 1]->walk.range.middle;
        double over = is_highest ? whole.high : sorted[end]->walk.range.middle;
        FactorRange range = {.low = bound(factor, below, is_lowest, whole.middle),
                             .middle = factor,
                             .high = bound(factor, over, is_highest, whole.middle)};
        for (guint i = first; i < end; i++) {
            sorted[i]->walk.range = range;
            sorted[i]->walk.range_generation = shares->generation;
        }
    }
}

static FactorRange range_of(const Shares *shares, Association *account)
{
    if (!account->share_parent)
        return (FactorRange){.low = 0, .middle = 0.5, .high = 1};
    if (account->walk.range_generation != shares->generation)
        divide_range(shares, account->share_parent);
    return account->walk.range;
}

static double factor_in_walk(const Shares *shares, Association *association)
{
    Association *above = association->share_parent;
    if (!above)
        return association == shares->root ? 0.5 : 0;
    double score = score_of(shares, association);
    /* These scores need no range, which saves a site of one-member accounts every sort. */
    if (above != shares->root &&
        (score == 0.5 || (score == 1 && use_of(shares, above) == 0 && above->shares > 0)))
        return factor_in_walk(shares, above);
    return scale_into(range_of(shares, above), score);
}

double group_first_factor(const Shares *shares, Association *association)
{
    double excess = 0;
    for (const Association *at = association; at->share_parent && at->share_parent->share_parent;
         at = at->share_parent)
        excess += MAX(balance_fraction(shares, at) - TOLERATED_BALANCE, 0);
    double factor = factor_in_walk(shares, association);
    return excess > 0 ? factor * exp2(-excess / HALVING_BALANCE) : factor;
}

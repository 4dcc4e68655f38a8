#include "fairshare/fairshare.h"

#include "base/foreach.h"
#include "fairshare/balance.h"
#include "fairshare/group_first.h"

#include <math.h>

/* Fair Tree ranks levels that agree to nine digits as tied, so rounding cannot split equals. */
#define TIE_PRECISION 1e9

void fairshare_charge(const Shares *shares, Association *user, Usage usage)
{
    for (Association *at = user; at; at = at->parent)
        at->ended_usage = usage_add(at->ended_usage, usage, shares->policy->fairshare.half_life);
}

void fairshare_accrue(Shares *shares, Association *user, const Job *job, int sign, Instant now)
{
    for (Association *at = user; at; at = at->parent)
        accrual_change(&at->running, job, sign, now, shares->policy->fairshare.half_life);
    if (shares->policy->fairshare.algorithm == ALGORITHM_GROUP_FIRST)
        shares->generation++;
}

static double peers_usage(const Shares *shares, const Association *above)
{
    if (!above->has_child_using_parent_share)
        return above->site_usage;
    double usage = 0;
    FOR_EACH(const Association, child, above->share_children)
        usage += association_uses_parent_share(child) ? 0 : association_usage(shares, child);
    return safe_ratio(usage, shares->root->usage);
}

static double depth_oblivious_usage(const Association *child, const Association *above)
{
    if (child->share == 0 || child->site_usage == 0 || above->effective_usage == 0)
        return child->site_usage;
    double inherited = above->effective_usage / above->share;
    double own = (child->site_usage / child->share) / (above->peers_usage / above->share);
    /* The child's own use counts less if only one of it and its group is over its share. */
    double weight = log(inherited) * log(own) >= 0 ? 1 : 1 / (1 + pow(5 * log(inherited), 2));
    return child->share * inherited * pow(own, weight);
}

static void inherit(Association *child, const Association *root, Algorithm algorithm)
{
    const Association *above = child->share_parent;
    bool uses_parent = association_uses_parent_share(child);
    child->level_share = uses_parent
                             ? above->level_share
                             : safe_ratio((double)child->shares, (double)above->children_shares);
    child->share = above->share * (uses_parent ? 1 : child->level_share);
    child->site_usage = safe_ratio(child->usage, root->usage);
    if (uses_parent)
        child->effective_usage = above->effective_usage;
    else if (above == root || algorithm == ALGORITHM_GROUP_FIRST)
        child->effective_usage = child->site_usage;
    else if (algorithm == ALGORITHM_CLASSIC)
        child->effective_usage =
            child->site_usage + (above->effective_usage - child->site_usage) * child->level_share;
    else
        child->effective_usage = depth_oblivious_usage(child, above);
}

/* Updates the derived values of an association and those above it. Under classic and
 * depth-oblivious, the factor halves with each share of effective usage. */
static void derive(const Shares *shares, Association *at)
{
    if (at->generation == shares->generation || (!at->share_parent && at != shares->root))
        return;
    at->generation = shares->generation;
    at->usage = association_usage(shares, at);
    if (at->share_parent) {
        derive(shares, at->share_parent);
        inherit(at, shares->root, shares->policy->fairshare.algorithm);
    } else {
        at->share = at->site_usage = at->effective_usage = 1;
    }
    at->peers_usage = peers_usage(shares, at);
    at->current_balance = balance_of(shares, at);
    if (shares->policy->fairshare.algorithm == ALGORITHM_GROUP_FIRST)
        at->factor = group_first_factor(shares, at);
    else
        at->factor = at->share > 0 ? exp2(-at->effective_usage / at->share) : 0;
}

/* Updates a whole subtree, and returns how many users it has. */
static int derive_all(const Shares *shares, Association *at)
{
    int users = at->user != NULL;
    derive(shares, at);
    FOR_EACH(Association, child, at->children)
        users += derive_all(shares, child);
    return users;
}

typedef struct {
    int users, visited;
    double last_factor;
    bool tied; /* the next user ranks with the last one */
} Ranking;

static double rounded_level(const Association *association)
{
    return round(log(association->level_fs) * TIE_PRECISION);
}

static int by_falling_level(const void *a, const void *b)
{
    return COMPARE(rounded_level(*(Association *const *)b),
                   rounded_level(*(Association *const *)a));
}

/* Applies Fair Tree, which ranks users in a walk that takes the least served child first. */
static void rank(const Association *above, Ranking *ranking)
{
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(above->share_children->len);
    FOR_EACH(Association, child, above->share_children) {
        child->effective_usage = safe_ratio(child->usage, above->usage);
        if (child->shares == 0)
            child->level_fs = 0;
        else if (association_uses_parent_share(child) || child->effective_usage == 0)
            child->level_fs = INFINITY;
        else
            child->level_fs = child->level_share / child->effective_usage;
        if (child->user || child->share_children->len > 0)
            g_ptr_array_add(order, child);
    }
    g_ptr_array_sort(order, by_falling_level); /* stable: among equals, users stay first */

    int visited_before = ranking->visited;
    const Association *previous = NULL;
    FOR_EACH(Association, child, order) {
        if (ranking->visited > visited_before)
            ranking->tied = rounded_level(child) == rounded_level(previous);
        previous = child;
        if (!child->user) {
            rank(child, ranking);
            continue;
        }
        if (!ranking->tied)
            ranking->last_factor = (double)(ranking->users - ranking->visited) / ranking->users;
        child->factor = ranking->last_factor;
        ranking->visited++;
    }
}

void fairshare_advance(Shares *shares, Instant now)
{
    shares->now = now;
    balance_advance(shares);
    shares->generation++;
}

void fairshare_complete(Shares *shares)
{
    int users = derive_all(shares, shares->root);
    if (shares->policy->fairshare.algorithm == ALGORITHM_FAIR_TREE)
        rank(shares->root, &(Ranking){.users = users});
    shares->ranked_generation = shares->generation;
}

double fairshare_factor(Shares *shares, Association *association)
{
    if (shares->policy->fairshare.algorithm == ALGORITHM_GROUP_FIRST)
        return group_first_factor(shares, association);
    if (shares->policy->fairshare.algorithm != ALGORITHM_FAIR_TREE)
        derive(shares, association);
    else if (shares->ranked_generation != shares->generation)
        fairshare_complete(shares);
    return association->factor;
}

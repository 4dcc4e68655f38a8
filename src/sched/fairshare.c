#include "sched/fairshare.h"

#include "base/each.h"

#include <math.h>

/* Fair Tree ranks levels that agree to nine digits as tied, so rounding cannot split equals. */
#define TIE_PRECISION 1e9

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static void reset_usage(Association *association, Instant now, Duration half_life)
{
    association->usage =
        association->settled.amount > 0 ? usage_at(association->settled, now, half_life) : 0;
    FOR_EACH(Association, child, association->children) {
        reset_usage(child, now, half_life);
        association->usage += child->usage;
    }
}

/* Gives each heir its part of `above`, and returns how many users are below. */
static int divide(const Association *above, double site_usage)
{
    double shares = 0;
    FOR_EACH(const Association, heir, above->heirs)
        shares += association_defers(heir) ? 0 : (double)heir->shares;

    int users = 0;
    FOR_EACH(Association, heir, above->heirs) {
        bool defers = association_defers(heir);
        heir->level_share = defers ? above->level_share : ratio((double)heir->shares, shares);
        heir->share = above->share * (defers ? 1 : heir->level_share);
        heir->site_usage = ratio(heir->usage, site_usage);
        users += heir->user ? 1 : divide(heir, site_usage);
    }
    return users;
}

static double classic_usage(const Association *heir, const Association *above)
{
    return heir->site_usage + (above->effective_usage - heir->site_usage) * heir->level_share;
}

static double depth_oblivious_usage(const Association *heir, const Association *above,
                                    double peers_usage)
{
    if (heir->share == 0 || heir->site_usage == 0 || above->effective_usage == 0)
        return heir->site_usage;
    double inherited = above->effective_usage / above->share;
    double own = (heir->site_usage / heir->share) / (peers_usage / above->share);
    /* One's own record counts for less when it points the other way from the group's. */
    double weight = log(inherited) * log(own) >= 0 ? 1 : 1 / (1 + pow(5 * log(inherited), 2));
    return heir->share * inherited * pow(own, weight);
}

/* Classic and depth-oblivious: the factor halves with each share's worth of effective usage. */
static void halve_by_usage(Association *above, Algorithm algorithm)
{
    above->factor = above->share > 0 ? exp2(-above->effective_usage / above->share) : 0;
    double peers_usage = 0;
    FOR_EACH(const Association, heir, above->heirs)
        peers_usage += association_defers(heir) ? 0 : heir->site_usage;

    FOR_EACH(Association, heir, above->heirs) {
        if (association_defers(heir))
            heir->effective_usage = above->effective_usage;
        else if (!above->parent)
            heir->effective_usage = heir->site_usage;
        else if (algorithm == ALGORITHM_CLASSIC)
            heir->effective_usage = classic_usage(heir, above);
        else
            heir->effective_usage = depth_oblivious_usage(heir, above, peers_usage);
        halve_by_usage(heir, algorithm);
    }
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

/* Fair Tree: a user's factor is their place in a walk that takes the least served heir first. */
static void rank(const Association *above, Ranking *ranking)
{
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(above->heirs->len);
    FOR_EACH(Association, heir, above->heirs) {
        heir->effective_usage = ratio(heir->usage, above->usage);
        if (heir->shares == 0)
            heir->level_fs = 0;
        else if (association_defers(heir) || heir->effective_usage == 0)
            heir->level_fs = INFINITY;
        else
            heir->level_fs = heir->level_share / heir->effective_usage;
        if (heir->user || heir->heirs->len > 0)
            g_ptr_array_add(order, heir);
    }
    g_ptr_array_sort(order, by_falling_level); /* stable: among equals, users stay first */

    int visited_before = ranking->visited;
    const Association *previous = NULL;
    FOR_EACH(Association, heir, order) {
        if (ranking->visited > visited_before)
            ranking->tied = rounded_level(heir) == rounded_level(previous);
        previous = heir;
        if (!heir->user) {
            rank(heir, ranking);
            continue;
        }
        if (!ranking->tied)
            ranking->last_factor = (double)(ranking->users - ranking->visited) / ranking->users;
        heir->factor = ranking->last_factor;
        ranking->visited++;
    }
}

void fairshare_update(Shares *shares, const GPtrArray *running, Instant now)
{
    Duration half_life = shares->policy->fairshare.half_life;
    Association *root = shares->root;
    reset_usage(root, now, half_life);
    FOR_EACH(const Job, job, running) {
        double amount = usage_of_job(job, now, half_life).amount;
        for (Association *charged = shares_association(shares, job->account, job->user); charged;
             charged = charged->parent)
            charged->usage += amount;
    }

    root->share = root->site_usage = root->effective_usage = 1;
    int users = divide(root, root->usage);
    if (shares->policy->fairshare.algorithm == ALGORITHM_FAIR_TREE)
        rank(root, &(Ranking){.users = users});
    else
        halve_by_usage(root, shares->policy->fairshare.algorithm);
}

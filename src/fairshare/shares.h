/* shares.h - the tree of accounts and their users, with what each has used. */
#pragma once

#include "fairshare/usage.h"
#include "model/decisions.h"
#include "policy/policy.h"

/* The factors that an account's members can have; see group_first.h. */
typedef struct {
    double low, middle, high;
} FactorRange;

/* An account, or one user within one account. */
typedef struct Association {
    char *account;
    char *user; /* NULL for the account itself */
    int64_t file_shares;
    int64_t shares;             /* in force: see shares_apply_yearly */
    double scale;               /* its children's shares in force, over those in the file */
    struct Association *parent; /* NULL for root, and where the account has left the policy */
    GPtrArray *children;        /* users, then accounts, by name */
    /* Its children, and the children of accounts below it that have `shares: parent`. */
    GPtrArray *share_children;
    GPtrArray *children_by_factor;    /* share_children, as group_first last sorted them */
    struct Association *share_parent; /* the association whose share it divides */
    int64_t children_shares;
    bool has_child_using_parent_share;

    /* These totals include every association below it. */
    Usage ended_usage; /* by jobs that have ended */
    Accrual running;   /* by running jobs */
    int64_t waiting_jobs;
    PromiseCost last_promise;

    /* See balance.h. */
    Usage balance;
    double balance_rate; /* how fast the balance grows, while it is in `drifting` */
    bool has_demand, takes_part;

    /* The waiting job below it that holds a promise. It is valid in the round `promise_round`. */
    const Job *promised_job;
    int64_t promise_round;

    /* A cached value is valid while its generation equals that of the Shares. */
    int64_t working_generation, working_shares; /* the shares of its children that have work */

    struct {
        int64_t use_generation, peers_generation, range_generation;
        double use, peers_use;
        FactorRange range;
    } walk; /* for group_first */

    /* fairshare.c derives these values. */
    int64_t generation;
    double usage;           /* with running jobs and descendants */
    double level_share;     /* among its siblings */
    double share;           /* of the whole site */
    double site_usage;      /* as a fraction of the site's use */
    double peers_usage;     /* site_usage of its children that have shares of their own */
    double effective_usage; /* as the algorithm sees it */
    double level_fs;        /* Fair Tree's level_share over effective_usage */
    double current_balance;
    double factor;
} Association;

typedef struct {
    const Policy *policy;
    Association *root;
    GHashTable *all;     /* a set of Associations */
    double site_billing; /* of all the nodes, per hour */

    /* See balance.h. */
    GPtrArray *drifting;  /* the Associations whose balance is changing */
    double whole_balance; /* the balance that counts as much as the site's use */

    Instant now;
    int64_t generation, ranked_generation;
} Shares;

Shares *shares_create(const Policy *policy);
void shares_destroy(Shares *shares);

/* Returns an association, and adds it if it is new. An unlisted user gets an account of their own
 * if the policy says so. A former member's use stays with the account that it was charged to. */
Association *shares_association(Shares *shares, const char *account, const char *user);

/* Returns the account of that name, or NULL. */
const Association *shares_account(const Shares *shares, const char *name);

/* Puts approved YearlyShares in force, or the file's shares if there are none. The sectors that
 * they name divide what the file gives those sectors together; all others keep their fraction. */
void shares_apply_yearly(Shares *shares, const GPtrArray *yearly_shares);

/* Returns the use at `shares->now`, including running jobs and every association below. */
double association_usage(const Shares *shares, const Association *at);

static inline bool association_uses_parent_share(const Association *association)
{
    return association->shares == SHARES_OF_PARENT;
}

static inline double safe_ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

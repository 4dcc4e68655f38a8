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
    double scale;               /* from its heirs' shares in the file to theirs in force */
    struct Association *parent; /* NULL for root, and where the account has left the policy */
    GPtrArray *children;        /* users, then accounts, by name */
    /* Those that divide this one's share: its children, and those of `parent` accounts below. */
    GPtrArray *share_children;
    GPtrArray *children_by_factor;    /* the same, as group_first last sorted them */
    struct Association *share_parent; /* the one whose heir it is */
    int64_t children_shares;
    bool has_child_using_parent_share;

    /* With all below it. */
    Usage ended_usage; /* by jobs that have ended */
    Accrual running;   /* by those that run */
    int64_t waiting_jobs;
    PromiseCost last_promise;

    /* See balance.h. */
    Usage balance;
    double drift; /* how fast the balance grows, while it is among the `drifting` */
    bool has_demand, takes_part;

    /* The waiting job below it that holds a promise. It is valid in the round `promise_round`. */
    const Job *promised_job;
    int64_t promise_round;

    /* The shares of its heirs that have work. Like each value below, it is valid in its edition. */
    int64_t working_generation, working_shares;

    struct {
        int64_t use_generation, peers_generation, range_generation;
        double use, peers_use;
        FactorRange range;
    } walk; /* for group_first */

    /* Derived; see fairshare.h. */
    int64_t generation;
    double usage;           /* with running jobs and descendants */
    double level_share;     /* among its fellow heirs */
    double share;           /* of the whole site */
    double site_usage;      /* likewise */
    double peers_usage;     /* likewise, of its heirs that have shares of their own */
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
    GPtrArray *drifting;  /* those whose balance is changing */
    double whole_balance; /* the balance that counts as much as the site's use */

    Instant now;
    int64_t generation, ranked_generation;
} Shares;

Shares *shares_create(const Policy *policy);
void shares_destroy(Shares *shares);

/* Adds the association if it is new: a stranger gets an account of their own where the policy
 * says so, and a former member's use stays with the account that it was charged to. */
Association *shares_association(Shares *shares, const char *account, const char *user);

/* NULL if there is none of that name. */
const Association *shares_account(const Shares *shares, const char *name);

/* Puts approved YearlyShares in force, or for none the file's shares. The sectors that they name
 * divide what the file gives those sectors together; everyone beside them keeps their fraction. */
void shares_apply_yearly(Shares *shares, const GPtrArray *yearly_shares);

/* With its running jobs and all below it, at `shares->now`. */
double association_usage(const Shares *shares, const Association *at);

static inline bool association_uses_parent_share(const Association *association)
{
    return association->shares == SHARES_OF_PARENT;
}

/* shares.h - the tree of accounts and their users, with what each has used. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"
#include "sched/usage.h"

/* An account, or one user within one account. */
typedef struct Association {
    char *account;
    char *user; /* NULL for the account itself */
    int64_t file_shares;
    int64_t shares;             /* in force: see shares_allot */
    double scale;               /* from its heirs' shares in the file to theirs in force */
    struct Association *parent; /* NULL for root, and where the account has left the policy */
    GPtrArray *children;        /* users, then accounts, by name */
    /* Those that divide this one's share: its children, and those of `parent` accounts below. */
    GPtrArray *heirs;
    struct Association *above; /* the one whose heir it is */
    int64_t heirs_shares;
    bool has_deferring_heir;

    /* With all below it. */
    Usage settled;   /* by jobs that have ended */
    Accrual running; /* by those that run */

    /* Derived; see fairshare.h. */
    int64_t edition;
    double usage;           /* with running jobs and descendants */
    double level_share;     /* among its fellow heirs */
    double share;           /* of the whole site */
    double site_usage;      /* likewise */
    double peers_usage;     /* likewise, of its heirs that have shares of their own */
    double effective_usage; /* as the algorithm sees it */
    double level_fs;        /* Fair Tree's level_share over effective_usage */
    double factor;
} Association;

typedef struct {
    const Policy *policy;
    Association *root;
    GHashTable *all; /* a set of Associations */
    Instant now;
    int64_t edition, ranked_edition;
} Shares;

Shares *shares_create(const Policy *policy);
void shares_destroy(Shares *shares);

/* Adds the association if it is new: a stranger gets an account of their own where the policy
 * says so, and a former member's use stays with the account that it was charged to. */
Association *shares_association(Shares *shares, const char *account, const char *user);

/* NULL if there is none of that name. */
const Association *shares_account(const Shares *shares, const char *name);

/* Puts approved Allotments in force, or for none the file's shares. The sectors that they name
 * divide what the file gives those sectors together; everyone beside them keeps their fraction. */
void shares_allot(Shares *shares, const GPtrArray *allotments);

static inline bool association_defers(const Association *association)
{
    return association->shares == SHARES_OF_PARENT;
}

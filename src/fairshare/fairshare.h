/* fairshare.h - from usage to factors, by the policy's algorithm. docs/scheduling.md has the
 * formulas.
 *
 * Each association holds the use of all below it, so one factor costs only the way up to the root,
 * and is worked out when it is asked for. Fair Tree's is a rank, which needs the whole tree.
 * group_first.h has the default algorithm; the three here are Slurm's. */
#pragma once

#include "fairshare/shares.h"

/* Makes every derived value out of date. */
void fairshare_advance(Shares *shares, Instant now);

double fairshare_factor(Shares *shares, Association *association);

/* Returns whether the factors change as soon as a job starts. */
static inline bool fairshare_counts_starts(const Policy *policy)
{
    return policy->priority.order == ORDER_MULTIFACTOR &&
           policy->fairshare.algorithm == ALGORITHM_GROUP_FIRST;
}

/* Fills in every association's derived values. */
void fairshare_complete(Shares *shares);

/* Adds an ended job's use to a user's association and those above it. */
void fairshare_charge(const Shares *shares, Association *user, Usage usage);

/* Calls accrual_change for a user's association and those above it. */
void fairshare_accrue(Shares *shares, Association *user, const Job *job, int sign, Instant now);

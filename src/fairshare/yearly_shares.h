/* yearly_shares.h - proposing a year's shares from staff, past use and funded hardware.
 *
 * Accounts with the same parent are compared with each other, each counting the sectors below
 * it. Projects keep the fraction that the policy file gives them. */
#pragma once

#include "model/decisions.h"
#include "policy/policy.h"

/* Returns a YearlyShare for each account that has shares of its own, siblings together. `usage`
 * holds a double for each account that was used in the year before, by name. `in_force` are the
 * YearlyShares of today. */
GPtrArray *yearly_shares_propose(const Policy *policy, int year, GHashTable *usage,
                                 const GPtrArray *in_force);

/* Works out every line's `shares` again, after a change to some `adjusted`. The sectors that are
 * not adjusted divide the rest as their blends do. Fails if the values cannot add up. */
bool yearly_shares_divide(const Policy *policy, GPtrArray *lines, GError **error);

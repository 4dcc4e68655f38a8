/* fairshare.h - from usage to factors, by the policy's algorithm. docs/scheduling.md has the
 * formulas.
 *
 * Each association holds the use of all below it, so one factor costs only the way up to the root,
 * and is worked out when it is asked for. Fair Tree's is a rank, which needs the whole tree. */
#pragma once

#include "sched/shares.h"

/* Makes every derived value out of date. */
void fairshare_advance(Shares *shares, Instant now);

double fairshare_factor(Shares *shares, Association *association);

/* Fills in every association's derived values. */
void fairshare_complete(Shares *shares);

/* Each adds to a user's association and those above it; see usage.h. */
void fairshare_charge(const Shares *shares, Association *user, Usage usage);
void fairshare_accrue(const Shares *shares, Association *user, const Job *job, int sign,
                      Instant now);

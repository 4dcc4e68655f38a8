/* balance.h - how far each account and user has been over their share while others waited.
 *
 * Decayed use alone forgets too soon. A small group starts a job of a week each time that its use
 * has decayed to its share, and so is over its share on average. A promise has the same effect.
 * So group_first also counts a balance, which decays much more slowly.
 *
 * While some sibling waits for hardware, what all siblings run is divided by their shares, and one
 * that waits for nothing gets no more than it runs. A balance grows by what was run beyond that
 * part, and falls by what was missed. Use of an idle machine thus adds nothing, and neither does
 * an idle group's absence. The unit is that of usage.h. */
#pragma once

#include "fairshare/shares.h"

/* The most that a balance counts for, as a fraction of the site's use. A share that the hardware
 * cannot serve, such as a third of the points from CPUs alone, would build one without end. */
#define MAX_BALANCE 0.5

/* Brings the balances up to `shares->now`, at the rates that were last set. */
void balance_advance(Shares *shares);

/* Notes that the user has a job that waits for hardware, and not for a cap or a drain. */
void balance_note_demand(Association *user);

/* Sets the rates from the running jobs, and from the demand that was noted since the last call. */
void balance_set_rates(Shares *shares);

/* Returns the balance, which is positive for an association that has been over its share. */
double balance_of(const Shares *shares, const Association *at);

/* Returns what the balance adds to the use that sets the order, as a fraction of the site's use. */
double balance_fraction(const Shares *shares, const Association *at);

/* Returns the sum of balance_fraction over a user and each account above. */
double balance_with_accounts(const Shares *shares, const Association *user);

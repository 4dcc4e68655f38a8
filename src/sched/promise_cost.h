/* promise_cost.h - a promise is paid for, so that promises take nobody past their share.
 *
 * A promised job costs its time, multiplied by the largest fraction that it takes of the site's
 * CPUs, memory or GPUs. Its user, and each account above, gets no other promise until half of
 * their share would have covered that. Shares are counted among those who have work now. */
#pragma once

#include "sched/internal.h"

/* Notes what a promised job costs: its limit while it runs, and afterwards the time that it ran. */
void promise_cost_note(Sched *sched, const Job *job, bool is_running, Instant now);

/* Notes a cost for the user and for each account above, unless they have a later one. */
void promise_cost_restore(Association *user, PromiseCost cost);

/* Returns the next account above `at` that holds one promise at a time and pays for it, or NULL. A
 * user's own account pays, and so does each above it that does not have the whole site. */
Association *promise_payer_above(const Association *at);

/* Returns when the user and every payer above will have paid, if the same people have work until
 * then. It may be NEVER. */
Instant promise_paid_at(const Sched *sched, Association *user);

/* Returns when each of the user's accounts will run less than its share. No promise starts sooner,
 * so a group that has its share pays with its own hardware, and takes nobody else's. */
Instant promise_earliest_start(const Sched *sched, const Association *user);

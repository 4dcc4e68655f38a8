/* promise.h - nobody waits for ever.
 *
 * A job that has been its owner's oldest for `promise_after` is booked before all others, once its
 * accounts hold no other promise and have paid for their last (promise_cost.h). Each pass first
 * puts every such booking back where it was, which the jobs started since have respected, and only
 * then moves each as early as it will go. So a promised start cannot slip unless a job runs past
 * its limit, the daemon was down, or the policy or a reservation took hardware away.
 *
 * A start that has no date is not promised, and holds nothing. */
#pragma once

#include "sched/plan.h"

/* Books the promised jobs on fresh timelines, and appends them to `sched->bookings`. */
void promise_book_all(Sched *sched);

/* Starts the clock of each job that has become its owner's oldest. Returns when the next promise
 * is to be made or kept, or NEVER. */
Instant promise_start_clocks(Sched *sched);

/* Returns when an owner's oldest job will have waited long enough for a promise. */
static inline Instant promise_waited_at(const Sched *sched, const Job *job)
{
    return job->oldest_since + sched->policy->priority.promise_after;
}

/* Returns when the owner's oldest job will have waited enough and its accounts paid, or NEVER. */
Instant promise_due(const Sched *sched, const UserQueue *owner);

/* Returns the job that holds the promise of an account of the owner's oldest job, or NULL. */
const Job *promise_holder(const Sched *sched, const UserQueue *owner);

/* Returns the UserQueues whose promises are booked, in the order of their starts. */
GPtrArray *promise_holders(const Sched *sched);

/* Returns the latest start that each of `holders` would have after the next pass, or NEVER where it
 * would have no date. It rebuilds the timelines, and changes no promise. */
Instant *promise_try_again(Sched *sched, const GPtrArray *holders);

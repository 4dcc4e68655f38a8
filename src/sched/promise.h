/* promise.h - nobody waits for ever.
 *
 * A job that has been its owner's oldest for `promise_after` is booked before all others, once its
 * accounts hold no other promise and have paid for their last (promise_cost.h). Each pass first
 * puts every such booking back where it was, which the jobs started since have respected, and only
 * then moves each as early as it will go. So a promised start cannot slip unless a job outstays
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

/* When the owner's oldest job will have waited enough, and its accounts paid. It may be NEVER. */
Instant promise_due(const Sched *sched, const UserQueue *owner);

/* The job that holds the promise of one of the accounts of the owner's oldest job, or NULL. */
const Job *promise_holder(const Sched *sched, const UserQueue *owner);

/* The UserQueues whose promises are booked, in the order of their starts. */
GPtrArray *promise_holders(const Sched *sched);

/* The start that each of those would have after the next pass, at the latest; NEVER if it would
 * have no date. It redraws the timelines, and changes no promise. */
Instant *promise_try_again(Sched *sched, const GPtrArray *holders);

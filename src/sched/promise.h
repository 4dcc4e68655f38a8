/* promise.h - nobody waits for ever.
 *
 * A job that has been its owner's oldest for `promise_after` is booked before all others. Each
 * pass first puts every such booking back where it was, which the jobs started since have
 * respected, and only then moves each as early as it will go. So a promised start cannot slip
 * unless a job outstays its grace, the daemon was down, or the policy or a reservation took
 * hardware away. */
#pragma once

#include "sched/plan.h"

/* Books the promised jobs on fresh timelines, and appends them to `sched->bookings`. */
void promise_book_all(Sched *sched, GPtrArray *changed);

/* Starts the clock of each job that has become its owner's oldest. Returns when the next promise
 * is to be made or kept, or NEVER. */
Instant promise_start_clocks(Sched *sched, GPtrArray *changed);

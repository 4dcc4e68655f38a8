/* reclaim.c - getting hardware back from those who are over their share.
 *
 * A plan takes the first hardware that comes free. Two groups with short, wide jobs can thus take
 * turns on one slot for ever, while a third fills every smaller gap with long jobs. So a job whose
 * owner has long been under their share also keeps what is free now, and what the jobs of those
 * who are over theirs will give up, until that is enough for it. */
#include "base/foreach.h"
#include "fairshare/balance.h"
#include "sched/load.h"
#include "sched/plan.h"

/* Hardware may stand idle for this, so it takes a credit of about half a day of the whole site. */
#define MIN_CREDIT 0.025

static bool covers(const ResourceVector *free, const ResourceVector *needed)
{
    for (int i = 0; i < VECTOR_DIMENSIONS; i++)
        if (needed->of[i] > MAX(free->of[i], 0))
            return false;
    return true;
}

/* Adds to `pool` what those who are over their share give up on the node, until it covers
 * `needed`. Returns when that is, or NEVER. */
static Instant add_releases(const Sched *sched, unsigned node, const ResourceVector *needed,
                            ResourceVector *pool)
{
    FOR_EACH(const Job, job, sched->running) {
        if (sched_latest_end(sched, job) > sched_horizon(sched))
            break;
        if (balance_with_accounts(sched->shares, sched_association(sched, job)) <= 0)
            continue;
        FOR_EACH_ALLOCATION(allocation, job) {
            ResourceVector load = load_on_node(sched, job, allocation);
            resource_vector_add(pool, &load, allocation->node == node);
        }
        if (covers(pool, needed))
            return sched_expected_end(sched, job);
    }
    return NEVER;
}

Booking *reclaim_find(const Sched *sched, const Bucket *bucket, const Booking *plan)
{
    unsigned index = plan->parts[0].node;
    const NodeState *node = &sched->nodes[index];
    const ResourceVector *needed = &plan->parts[0].load;
    ResourceVector pool = *timeline_free(&node->base, ALWAYS);
    if (plan->part_count > 1 || node->reservations->len > 0 || covers(&pool, needed) ||
        balance_with_accounts(sched->shares, bucket->association) > -MIN_CREDIT)
        return NULL;
    Instant time = add_releases(sched, index, needed, &pool);
    if (time == NEVER || time <= plan->start)
        return NULL;

    /* At that time, later jobs may have only what the pool has to spare. */
    resource_vector_add(&pool, needed, -1);
    const ResourceVector *free = timeline_free(&node->timeline, time);
    Booking *booking = plan_create(BOOKING_RECLAIM, &(Search){plan->job, bucket}, time, 1);
    booking->parts[0].node = index;
    for (int i = 0; i < VECTOR_DIMENSIONS; i++)
        booking->parts[0].load.of[i] = needed->of[i] ? MAX(free->of[i] - pool.of[i], 0) : 0;
    return booking;
}

/* clone.c - a second scheduler, on which forecasts simulate the future. */
#include "base/foreach.h"
#include "sched/plan.h"

static void copy_use(Sched *clone, const Sched *origin)
{
    FOR_EACH_VALUE(const Association, at, origin->shares->all) {
        if (at->user && at->ended_usage.amount > 0)
            sched_add_usage(clone, at->account, at->user, at->ended_usage);
        if (at->balance.amount != 0)
            sched_set_balance(clone, at->account, at->user, at->balance);
        if (at->user && at->last_promise.start)
            sched_set_promise_cost(clone, at->account, at->user, at->last_promise);
    }
    GHashTableIter owners;
    g_hash_table_iter_init(&owners, origin->queue->owners);
    for (void *user, *owner; g_hash_table_iter_next(&owners, &user, &owner);)
        if (((UserQueue *)owner)->quota.used > 0)
            sched_quota(clone, user)->used = ((UserQueue *)owner)->quota.used;
}

Sched *sched_clone(const Sched *origin)
{
    Sched *clone = sched_create(origin->policy, origin->decisions, origin->grace);
    copy_use(clone, origin);
    FOR_EACH(const Node, node, origin->policy->nodes.all) {
        const NodeState *state = &origin->nodes[node->index];
        clone->nodes[node->index].is_drained = state->is_drained;
        for (GpuSet left = state->withheld; left; left &= left - 1)
            sched_withhold(clone, node->machine.gpus[__builtin_ctzll(left)].uuid);
    }
    clone->drained_count = origin->drained_count;
    FOR_EACH_VALUE(Partition, partition, origin->down_partitions)
        g_hash_table_add(clone->down_partitions, partition);
    return clone;
}

void sched_rewind(Sched *clone, const Sched *origin)
{
    g_assert(clone->running->len == 0);
    g_ptr_array_set_size(clone->bookings, 0);
    queue_destroy(clone->queue);
    clone->queue = queue_create(clone->policy, clone->decisions, clone->shares);
    FOR_EACH_VALUE(Association, at, clone->shares->all) {
        at->ended_usage = (Usage){0};
        at->running = (Accrual){0};
        at->waiting_jobs = 0;
        at->balance = (Usage){0};
        at->last_promise = (PromiseCost){0};
    }
    g_ptr_array_set_size(clone->shares->drifting, 0);
    copy_use(clone, origin);
}

void sched_drop_plans(Sched *clone)
{
    g_ptr_array_set_size(clone->bookings, 0);
    plan_reset(clone);
}

Instant sched_earliest_start(Sched *clone, Job *job, Instant from)
{
    const Bucket *bucket = queue_bucket(clone->queue, job);
    if (bucket->refusal || g_hash_table_contains(clone->down_partitions, bucket->partition) ||
        (sched_bucket_blocked(clone, bucket) == WAIT_QUOTA && bucket->owner->quota.held <= 0))
        return NEVER;
    g_autoptr(Booking) plan = plan_find(clone, &(Search){job, bucket, from, NEVER});
    return plan ? plan->start : NEVER;
}

#include "sched/promise.h"

#include "base/foreach.h"
#include "sched/promise_cost.h"

Instant promise_due(const Sched *sched, const UserQueue *owner)
{
    Instant paid = promise_paid_at(sched, owner->bucket_of_oldest->association);
    return MAX(promise_waited_at(sched, owner->oldest), paid);
}

const Job *promise_holder(const Sched *sched, const UserQueue *owner)
{
    for (const Association *at = owner->bucket_of_oldest->association; at;
         at = promise_payer_above(at))
        if (at->promise_round == sched->promise_round)
            return at->promised_job;
    return NULL;
}

/* Returns whether a job that is blocked for this reason loses its claim to a promise. */
static bool loses_claim(WaitReason blocked)
{
    return blocked == WAIT_THROTTLE || blocked == WAIT_QUOTA || blocked == WAIT_OWN_RESERVATION;
}

/* Returns whether the owner's oldest job can be booked. A job that a drain blocks loses its
 * booking, but keeps its claim. */
static bool update_claim(Sched *sched, UserQueue *owner)
{
    Job *job = owner->oldest;
    WaitReason blocked = job ? sched_bucket_blocked(sched, owner->bucket_of_oldest) : WAIT_NONE;
    if (blocked && owner->promise) {
        g_clear_pointer(&owner->promise, g_rc_box_release);
        sched->promises_stable = false;
    }
    if (loses_claim(blocked)) {
        queue_reset_promise(owner, job);
        sched_add_action(sched, (SchedAction){ACTION_REVOKE, job});
    }
    return job && !blocked;
}

/* Returns the start that the owner was last promised, or NEVER. */
static Instant last_start(const UserQueue *owner)
{
    if (owner->promise)
        return owner->promise->start;
    return owner->oldest->promised_start ? owner->oldest->promised_start : NEVER;
}

static int by_turn(const void *first, const void *second)
{
    const UserQueue *a = *(UserQueue *const *)first;
    const UserQueue *b = *(UserQueue *const *)second;
    if (last_start(a) != last_start(b))
        return COMPARE(last_start(a), last_start(b));
    if (a->oldest->oldest_since != b->oldest->oldest_since)
        return COMPARE(a->oldest->oldest_since, b->oldest->oldest_since);
    return job_compare_age(a->oldest, b->oldest);
}

/* Replaces the owner's booking with the earliest between two times, if there is one. */
static void find_promise(Sched *sched, UserQueue *owner, Instant from, Instant until,
                         bool waives_keep)
{
    Search search = {owner->oldest, owner->bucket_of_oldest, from, until,
                     .waives_keep = waives_keep};
    Booking *found = plan_find(sched, &search);
    if (!found)
        return;
    found->kind = BOOKING_PROMISE;
    g_clear_pointer(&owner->promise, g_rc_box_release);
    owner->promise = found;
}

/* Books a promise where it was, or as soon after as it fits. It need not leave keep_per_gpu, since
 * that depends on when other jobs happen to end. */
static void rebook(Sched *sched, UserQueue *owner)
{
    if (!owner->promise || !plan_still_fits(sched, owner->promise)) {
        Instant from = MAX(last_start(owner), sched->now);
        sched->promises_stable = false;
        g_clear_pointer(&owner->promise, g_rc_box_release);
        find_promise(sched, owner, from, sched_horizon(sched), true);
    }
    if (owner->promise)
        plan_book(sched, owner->promise, 1);
}

/* Books a promise as early as it fits, and returns whether it moved. */
static bool move_earlier(Sched *sched, UserQueue *owner)
{
    Instant before = owner->promise ? owner->promise->start : NEVER;
    if (owner->promise)
        plan_book(sched, owner->promise, -1);
    Instant from = promise_earliest_start(sched, owner->bucket_of_oldest->association);
    owner->is_promise_deferred = from > sched->now;
    find_promise(sched, owner, from, owner->promise ? before - 1 : sched_horizon(sched), false);
    if (owner->promise)
        plan_book(sched, owner->promise, 1);
    return owner->promise && owner->promise->start < before;
}

static void confirm(Sched *sched, UserQueue *owner)
{
    Job *job = owner->oldest;
    if (!owner->promise) /* it has no date, or needs a reservation that is full until its end */
        return;
    g_ptr_array_add(sched->bookings, g_rc_box_acquire(owner->promise));
    for (Association *at = owner->bucket_of_oldest->association; at; at = promise_payer_above(at)) {
        at->promised_job = job;
        at->promise_round = sched->promise_round;
    }
    if (!job->promised_start || owner->promise->start < job->promised_start) {
        job->promised_start = owner->promise->start;
        sched_add_action(sched, (SchedAction){ACTION_PROMISE, job});
    }
}

static void renew_promises(Sched *sched, GPtrArray *holders)
{
    g_ptr_array_sort(holders, by_turn);
    FOR_EACH(UserQueue, owner, holders)
        rebook(sched, owner);
    bool has_moved = false;
    FOR_EACH(UserQueue, owner, holders) {
        if (!owner->promise || !sched->promises_stable) /* a search must go past all the others */
            has_moved |= move_earlier(sched, owner);
        confirm(sched, owner);
    }
    sched->promises_stable = !has_moved;
}

/* Within an account, the job that has been its owner's oldest for longest is served first. */
static void make_promises(Sched *sched, GPtrArray *claimants)
{
    for (guint i = claimants->len; i-- > 0;)
        if (promise_holder(sched, claimants->pdata[i]) ||
            promise_due(sched, claimants->pdata[i]) > sched->now)
            g_ptr_array_remove_index_fast(claimants, i);
    g_ptr_array_sort(claimants, by_turn);
    FOR_EACH(UserQueue, owner, claimants)
        if (!promise_holder(sched, owner) && move_earlier(sched, owner))
            confirm(sched, owner);
}

void promise_book_all(Sched *sched)
{
    sched->promise_round++;
    if (!policy_makes_promises(sched->policy))
        return;
    g_autoptr(GPtrArray) holders = g_ptr_array_new();
    g_autoptr(GPtrArray) claimants = g_ptr_array_new();
    FOR_EACH_VALUE(UserQueue, owner, sched->queue->waiting_owners) {
        if (!update_claim(sched, owner))
            continue;
        if (owner->oldest->promised_start)
            g_ptr_array_add(holders, owner);
        else if (promise_waited_at(sched, owner->oldest) <= sched->now)
            g_ptr_array_add(claimants, owner);
    }
    renew_promises(sched, holders);
    make_promises(sched, claimants);
}

GPtrArray *promise_holders(const Sched *sched)
{
    GPtrArray *holders = g_ptr_array_new();
    FOR_EACH_VALUE(UserQueue, owner, sched->queue->waiting_owners)
        if (owner->promise)
            g_ptr_array_add(holders, owner);
    g_ptr_array_sort(holders, by_turn);
    return holders;
}

Instant *promise_try_again(Sched *sched, const GPtrArray *holders)
{
    Instant *starts = g_new(Instant, holders->len);
    plan_reset(sched);
    FOR_EACH(const UserQueue, owner, holders) {
        UserQueue trial = *owner;
        trial.promise = g_rc_box_acquire(owner->promise);
        rebook(sched, &trial);
        starts[owner_index] = trial.promise ? trial.promise->start : NEVER;
        g_clear_pointer(&trial.promise, g_rc_box_release);
    }
    return starts;
}

static void start_clock(Sched *sched, UserQueue *owner)
{
    for (GTreeNode *at = g_tree_node_first(owner->eligible); at; at = g_tree_node_next(at)) {
        Job *job = g_tree_node_value(at);
        Bucket *bucket = queue_bucket(sched->queue, job);
        if (loses_claim(sched_bucket_blocked(sched, bucket)))
            continue;
        owner->oldest = job;
        owner->bucket_of_oldest = bucket;
        job->oldest_since = sched->now;
        job->promised_start = 0;
        sched_add_action(sched, (SchedAction){ACTION_CLAIM, job});
        return;
    }
}

Instant promise_start_clocks(Sched *sched)
{
    Instant due = NEVER;
    if (!policy_makes_promises(sched->policy))
        return due;
    FOR_EACH_VALUE(UserQueue, owner, sched->queue->waiting_owners) {
        update_claim(sched, owner);
        if (!owner->oldest)
            start_clock(sched, owner);
        if (!update_claim(sched, owner))
            continue;
        Instant next = owner->promise ? owner->promise->start : promise_due(sched, owner);
        if (next > sched->now)
            due = MIN(due, next);
    }
    return due;
}

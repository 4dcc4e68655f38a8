#include "sched/promise.h"

#include "base/foreach.h"
#include "sched/promise_cost.h"
#include "sched/queue_status.h"

Instant promise_due(const Sched *sched, const UserQueue *owner)
{
    Instant waited = owner->oldest->oldest_since + sched->policy->priority.promise_after;
    Instant paid = promise_paid_at(sched, owner->bucket_of_oldest->association);
    return MAX(waited, paid);
}

const Job *promise_holder(const Sched *sched, const UserQueue *owner)
{
    for (const Association *at = owner->bucket_of_oldest->association; at;
         at = promise_payer_above(at))
        if (at->promise_round == sched->promise_round)
            return at->promised_job;
    return NULL;
}

static bool may_get_promise(const Sched *sched, const UserQueue *owner)
{
    return !promise_holder(sched, owner) && promise_due(sched, owner) <= sched->now;
}

static bool is_owed_nothing(WaitReason stall)
{
    return stall == WAIT_THROTTLE || stall == WAIT_QUOTA || stall == WAIT_OWN_RESERVATION;
}

/* A job that a pause holds back keeps its claim, but no booking. Returns whether the owner's oldest
 * job can be booked. */
static bool review_claim(Sched *sched, UserQueue *owner)
{
    Job *job = owner->oldest;
    WaitReason stall = job ? sched_bucket_blocked(sched, owner->bucket_of_oldest) : WAIT_NONE;
    if (stall && owner->promise) {
        g_clear_pointer(&owner->promise, g_rc_box_release);
        sched->promises_stable = false;
    }
    if (is_owed_nothing(stall)) {
        queue_end_promise(owner, job);
        job->oldest_since = job->promised_start = 0;
        sched_add_action(sched, (SchedAction){ACTION_REVOKE, job});
    }
    return job && !stall;
}

/* The start that the owner was last given; NEVER if none yet. */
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
static void seek(Sched *sched, UserQueue *owner, Instant from, Instant until, bool waives_keep)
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

/* keep_per_gpu gives way to a promise, since it depends on when other jobs happen to end. */
static void put_back(Sched *sched, UserQueue *owner)
{
    if (!owner->promise || !plan_has_room(sched, owner->promise)) {
        Instant from = MAX(last_start(owner), sched->now);
        sched->promises_stable = false;
        g_clear_pointer(&owner->promise, g_rc_box_release);
        seek(sched, owner, from, sched_horizon(sched), true);
    }
    if (owner->promise)
        plan_book(sched, owner->promise, 1);
}

/* Returns whether it moved. */
static bool move_earlier(Sched *sched, UserQueue *owner)
{
    Instant before = owner->promise ? owner->promise->start : NEVER;
    if (owner->promise)
        plan_book(sched, owner->promise, -1);
    Instant from = promise_earliest_start(sched, owner->bucket_of_oldest->association);
    owner->is_promise_deferred = from > sched->now;
    seek(sched, owner, from, owner->promise ? before - 1 : sched_horizon(sched), false);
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
        put_back(sched, owner);
    bool has_moved = false;
    FOR_EACH(UserQueue, owner, holders) {
        if (!owner->promise || !sched->promises_stable) /* each search passes all the others */
            has_moved |= move_earlier(sched, owner);
        confirm(sched, owner);
    }
    sched->promises_stable = !has_moved;
}

/* Within an account, the job that has been its owner's oldest for longest is served first. */
static void make_promises(Sched *sched, GPtrArray *claimants)
{
    for (guint i = claimants->len; i-- > 0;)
        if (!may_get_promise(sched, claimants->pdata[i]))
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
        if (!review_claim(sched, owner))
            continue;
        if (owner->oldest->promised_start)
            g_ptr_array_add(holders, owner);
        else if (owner->oldest->oldest_since + sched->policy->priority.promise_after <= sched->now)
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
        put_back(sched, &trial);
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
        if (is_owed_nothing(sched_bucket_blocked(sched, bucket)))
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
        review_claim(sched, owner);
        if (!owner->oldest)
            start_clock(sched, owner);
        if (!review_claim(sched, owner))
            continue;
        Instant next = owner->promise ? owner->promise->start : promise_due(sched, owner);
        due = next > sched->now ? MIN(due, next) : due;
    }
    return due;
}

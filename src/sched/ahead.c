/* ahead.c - who comes before a waiting job, and why. */
#include "admission/reservation_access.h"
#include "base/foreach.h"
#include "model/array.h"
#include "sched/explain.h"
#include "sched/plan.h"

#include <math.h>

static Rank rank_in(const Sched *sched, const Bucket *bucket, const Job *job)
{
    const Booking *promise = bucket_promise(bucket, job);
    return (Rank){job, promise ? promise->start : NEVER, sched_priority(sched, bucket, job)};
}

static Rank rank_of(const Sched *sched, const Job *job)
{
    return rank_in(sched, queue_bucket(sched->queue, job), job);
}

bool ahead_booked_before(const Sched *sched, const Booking *booking, const Job *job)
{
    if (booking->job == job || booking->kind == BOOKING_PROMISE)
        return booking->job != job;
    const Bucket *bucket = queue_bucket(sched->queue, job);
    Rank own = rank_in(sched, bucket, job);
    if (bucket->owner->is_promise_deferred) /* to start now, it needs its ordinary turn */
        own.promised = NEVER;
    return rank_compare(rank_of(sched, booking->job), own) < 0;
}

static DecidingFactor deciding_factor(Sched *sched, const Job *job, const JobsAhead *jobs_ahead)
{
    if (rank_of(sched, jobs_ahead->first).promised != NEVER)
        return DECIDED_BY_PROMISE;
    if (sched->policy->priority.order == ORDER_FIFO)
        return DECIDED_BY_AGE;
    const Factors *weights = &sched->weights;
    const Factors *theirs = &jobs_ahead->status.factors;
    Factors ours = sched_queue_status(sched, job).factors;
    const double gains[] = {
        [DECIDED_BY_FAIRSHARE] = weights->fairshare * (theirs->fairshare - ours.fairshare),
        [DECIDED_BY_AGE] = weights->age * (theirs->age - ours.age),
        [DECIDED_BY_QOS] = weights->qos * (theirs->qos - ours.qos),
        [DECIDED_BY_SIZE] = weights->size * (theirs->size - ours.size),
        [DECIDED_BY_NICE] = (double)(job->spec.nice - jobs_ahead->first->spec.nice),
    };
    DecidingFactor decider = DECIDED_BY_AGE; /* which also breaks ties */
    for (DecidingFactor term = DECIDED_BY_FAIRSHARE; term <= DECIDED_BY_NICE; term++)
        if (gains[term] > fmax(gains[decider], 0))
            decider = term;
    return decider;
}

/* Returns whether the jobs of `a` name a reservation that those of `b` cannot use. */
static bool is_confined_apart(const Sched *sched, const Bucket *a, const Bucket *b)
{
    const Reservation *named =
        decisions_reservation(sched->decisions, a->prototype.spec.reservation);
    return named && !reservation_serves(sched->policy, named, &b->prototype);
}

static bool compete(const Sched *sched, const Bucket *a, const Bucket *b)
{
    if (is_confined_apart(sched, a, b) || is_confined_apart(sched, b, a))
        return false;
    FOR_EACH(const Node, node, a->partition->nodes)
        if (bucket_may_use(a, node) && bucket_may_use(b, node))
            return true;
    FOR_EACH(const LimitState, limit, a->limits)
        if (g_ptr_array_find((GPtrArray *)b->limits, limit, NULL))
            return true;
    return a->qos_queue == b->qos_queue;
}

static int by_rank(const void *first, const void *second, void *sched)
{
    const JobsAhead *a = first;
    const JobsAhead *b = second;
    return rank_compare(rank_of(sched, a->first), rank_of(sched, b->first));
}

static int64_t count_ahead(const Sched *sched, const Bucket *bucket, Rank rank)
{
    int64_t count = 0;
    for (GTreeNode *at = g_tree_node_first(bucket->jobs);
         at && rank_compare(rank_in(sched, bucket, g_tree_node_value(at)), rank) < 0;
         at = g_tree_node_next(at))
        count += array_size(g_tree_node_value(at));
    return count;
}

void ahead_find(Sched *sched, const Job *job, GArray *ahead)
{
    const Bucket *own_bucket = queue_bucket(sched->queue, job);
    Rank own = rank_in(sched, own_bucket, job);
    g_autoptr(GHashTable) by_association = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH(const Bucket, bucket, sched->queue->buckets) {
        if (bucket->refusal || sched_bucket_blocked(sched, bucket) ||
            !compete(sched, bucket, own_bucket))
            continue;
        int64_t count = count_ahead(sched, bucket, own);
        if (count == 0)
            continue;
        JobsAhead *jobs = g_hash_table_lookup(by_association, bucket->association);
        if (!jobs)
            g_hash_table_insert(by_association, bucket->association, jobs = g_new0(JobsAhead, 1));
        if (!jobs->first || by_rank(&(JobsAhead){bucket->first}, jobs, sched) < 0)
            jobs->first = bucket->first;
        jobs->count += count;
    }
    FOR_EACH_VALUE(JobsAhead, jobs_ahead, by_association) {
        jobs_ahead->status = sched_queue_status(sched, jobs_ahead->first);
        jobs_ahead->factor = deciding_factor(sched, job, jobs_ahead);
        g_array_append_vals(ahead, jobs_ahead, 1);
    }
    g_array_sort_with_data(ahead, by_rank, sched);
}

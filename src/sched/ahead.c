#include "sched/ahead.h"

#include "admission/reservation_access.h"
#include "base/foreach.h"
#include "model/array.h"
#include "sched/explain.h"
#include "sched/queue_status.h"

#include <math.h>

/* The start that a job is promised, or NEVER. */
static Instant promised(const Bucket *bucket, const Job *job)
{
    return bucket->owner->promise && bucket->owner->oldest == job ? bucket->owner->promise->start
                                                                  : NEVER;
}

static Rank rank_of(const Sched *sched, const Bucket *bucket, const Job *job)
{
    return (Rank){job, promised(bucket, job), sched_priority(sched, bucket, job)};
}

static int compare_turns(const Sched *sched, const Job *a, const Job *b)
{
    return rank_compare(rank_of(sched, queue_bucket(sched->queue, a), a),
                        rank_of(sched, queue_bucket(sched->queue, b), b));
}

bool ahead_booked_before(const Sched *sched, const Booking *booking, const Job *job)
{
    if (booking->job == job || booking->kind == BOOKING_PROMISE)
        return booking->job != job;
    const Bucket *bucket = queue_bucket(sched->queue, job);
    Rank own = rank_of(sched, bucket, job);
    if (bucket->owner->is_promise_deferred) /* to start now, it needs its ordinary turn */
        own.promised = NEVER;
    return rank_compare(rank_of(sched, queue_bucket(sched->queue, booking->job), booking->job),
                        own) < 0;
}

static DecidingFactor deciding_factor(Sched *sched, const Job *job, const Bucket *bucket,
                                      const JobsAhead *jobs_ahead)
{
    const Policy *policy = sched->policy;
    if (promised(bucket, jobs_ahead->first) != NEVER)
        return DECIDED_BY_PROMISE;
    if (policy->priority.order == ORDER_FIFO)
        return DECIDED_BY_AGE;
    const Factors *weights = &sched->scale.weights;
    const Factors *theirs = &jobs_ahead->status.factors;
    Factors ours = sched_queue_status(sched, job).factors;
    const double gains[] = {
        [DECIDED_BY_FAIRSHARE] = weights->fairshare * (theirs->fairshare - ours.fairshare),
        [DECIDED_BY_AGE] = weights->age * (theirs->age - ours.age),
        [DECIDED_BY_QOS] = weights->qos * (theirs->qos - ours.qos),
        [DECIDED_BY_SIZE] = weights->size * (theirs->size - ours.size),
        [DECIDED_BY_NICE] = (double)(job->spec.nice - jobs_ahead->first->spec.nice),
    };
    DecidingFactor lead = DECIDED_BY_AGE; /* which also breaks ties */
    for (DecidingFactor term = DECIDED_BY_FAIRSHARE; term <= DECIDED_BY_NICE; term++)
        if (gains[term] > fmax(gains[lead], 0))
            lead = term;
    return lead;
}

/* Whether `a` keeps to a reservation that is not for `b`. */
static bool keeps_apart(const Sched *sched, const Bucket *a, const Bucket *b)
{
    const Reservation *named =
        decisions_reservation(sched->decisions, a->prototype.spec.reservation);
    return named && !reservation_serves(sched->policy, named, &b->prototype);
}

static bool compete(const Sched *sched, const Bucket *a, const Bucket *b)
{
    if (keeps_apart(sched, a, b) || keeps_apart(sched, b, a))
        return false;
    FOR_EACH(const Node, node, a->partition->nodes)
        if (bucket_may_use(a, node) && bucket_may_use(b, node))
            return true;
    FOR_EACH(const LimitState, limit, a->limits)
        if (g_ptr_array_find((GPtrArray *)b->limits, limit, NULL))
            return true;
    return a->qos_queue == b->qos_queue;
}

static int by_turn(const void *a, const void *b, void *sched)
{
    return compare_turns(sched, ((const JobsAhead *)a)->first, ((const JobsAhead *)b)->first);
}

static int64_t count_ahead(const Sched *sched, const Bucket *bucket, Rank rank)
{
    int64_t count = 0;
    for (GTreeNode *at = g_tree_node_first(bucket->jobs);
         at && rank_compare(rank_of(sched, bucket, g_tree_node_value(at)), rank) < 0;
         at = g_tree_node_next(at))
        count += array_size(g_tree_node_value(at));
    return count;
}

void ahead_find(Sched *sched, const Job *job, GArray *ahead)
{
    const Bucket *own_bucket = queue_bucket(sched->queue, job);
    Rank own = rank_of(sched, own_bucket, job);
    g_autoptr(GHashTable) by_association = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH(const Bucket, bucket, sched->queue->listed) {
        if (bucket->refusal || sched_bucket_blocked(sched, bucket) ||
            !compete(sched, bucket, own_bucket))
            continue;
        int64_t count = count_ahead(sched, bucket, own);
        if (count == 0)
            continue;
        const Job *first = bucket->first;
        JobsAhead *jobs_ahead = g_hash_table_lookup(by_association, bucket->association);
        if (!jobs_ahead)
            g_hash_table_insert(by_association, bucket->association,
                                jobs_ahead = g_new0(JobsAhead, 1));
        if (!jobs_ahead->first || compare_turns(sched, first, jobs_ahead->first) < 0)
            jobs_ahead->first = first;
        jobs_ahead->count += count;
    }
    FOR_EACH_VALUE(JobsAhead, jobs_ahead, by_association) {
        jobs_ahead->status = sched_queue_status(sched, jobs_ahead->first);
        jobs_ahead->factor =
            deciding_factor(sched, job, queue_bucket(sched->queue, jobs_ahead->first), jobs_ahead);
        g_array_append_vals(ahead, jobs_ahead, 1);
    }
    g_array_sort_with_data(ahead, by_turn, sched);
}

#include "sched/delays.h"

#include "base/foreach.h"
#include "sched/explain.h"
#include "sched/promise.h"

/* A delay or a wait that is shorter than this is not reported. */
#define SHORT_DELAY MINUTE

/* Each job that is examined costs a walk over the running jobs. */
enum { MAX_EXAMINED = 20 };

static int by_age(const void *a, const void *b)
{
    return job_compare_age(*(Job *const *)a, *(Job *const *)b);
}

GArray *sched_waits_without_date(Sched *sched)
{
    GArray *delays = g_array_new(FALSE, FALSE, sizeof(Delay));
    const GPtrArray *running = sched->running;
    if (running->len == 0 ||
        sched_latest_end(sched, running->pdata[running->len - 1]) <= sched_horizon(sched))
        return delays;
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    FOR_EACH(const Bucket, bucket, sched->queue->buckets)
        if (bucket->first->eligible_time + SHORT_DELAY <= sched->now &&
            sched_wants_hardware(sched, bucket))
            g_ptr_array_add(jobs, bucket->first);
    g_ptr_array_sort(jobs, by_age);
    for (guint i = 0; i < MIN(jobs->len, MAX_EXAMINED); i++) {
        g_autoptr(GPtrArray) obstacles = sched_unlimited_obstacles(sched, jobs->pdata[i]);
        FOR_EACH(const Job, obstacle, obstacles)
            g_array_append_vals(delays, &(Delay){jobs->pdata[i], NEVER, obstacle}, 1);
    }
    return delays;
}

GArray *sched_late_promises(Sched *sched)
{
    GArray *delays = g_array_new(FALSE, FALSE, sizeof(Delay));
    FOR_EACH_VALUE(const UserQueue, owner, sched->queue->waiting_owners) {
        if (!owner->oldest || !owner->oldest->promised_start)
            continue;
        Delay delay = {owner->oldest, owner->promise ? owner->promise->start : NEVER};
        bool is_drained = sched_bucket_blocked(sched, owner->bucket_of_oldest);
        Instant earliest = is_drained ? sched->now : delay.start;
        if (earliest - SHORT_DELAY > delay.job->promised_start)
            g_array_append_val(delays, delay);
    }
    return delays;
}

GArray *sched_promises_delayed_by(Sched *sched, Job *running, Duration limit)
{
    GArray *delays = g_array_new(FALSE, FALSE, sizeof(Delay));
    Duration present = running->shape.time_limit;
    if (limit <= present)
        return delays;
    g_autoptr(GPtrArray) holders = promise_holders(sched);
    g_autofree Instant *before = promise_try_again(sched, holders);
    sched_set_time_limit(sched, running, limit);
    g_autofree Instant *after = promise_try_again(sched, holders);
    sched_set_time_limit(sched, running, present);
    FOR_EACH(const UserQueue, owner, holders) {
        Instant start = after[owner_index];
        if (start > MAX(before[owner_index], owner->oldest->promised_start))
            g_array_append_vals(delays, &(Delay){owner->oldest, start, running}, 1);
    }
    return delays;
}

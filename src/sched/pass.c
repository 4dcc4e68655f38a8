/* pass.c - one scheduling pass.
 *
 * After the promises, jobs are taken in order of priority by merging the buckets. A job starts if
 * it fits from now to its limit beside everything booked before it, so backfill needs no rule of
 * its own. A job that cannot start ends its bucket's turn, and may book a later start.
 *
 * Under group_first each start changes the order. The entries that are left are then sorted again,
 * and if some job has had its turn already, the whole round is repeated. So the last round of a
 * pass books in the order that people are shown.
 *
 * Jobs that fit inside a reservation of theirs go before the rest. Otherwise, others' plans for
 * after its end would keep it from every job that might outlast it. */
#include "admission/shape.h"
#include "base/foreach.h"
#include "base/idset.h"
#include "fairshare/balance.h"
#include "fairshare/fairshare.h"
#include "model/array.h"
#include "sched/promise.h"
#include "sched/reserved.h"

#include <inttypes.h>

/* A bucket's entry in the merge, with its next job. */
typedef struct {
    Bucket *bucket;
    Job *job;
    double priority;
} MergeEntry;

typedef struct {
    Sched *sched;
    bool only_plans;
    GArray *entries;             /* MergeEntry, with the next one at the end */
    guint unstartable_count;     /* how many of the lowest entries cannot start in this round */
    GPtrArray *short_partitions; /* those in which a job already waits for hardware */
    int64_t plans;
    bool waits_on_keep; /* some job is held back by keep_per_gpu alone */
    bool has_waiting;   /* some job has had its turn, and did not start */
    bool is_unsorted;   /* a start has changed the priorities of the entries */
    bool has_reclaim;   /* a BOOKING_RECLAIM has been made; a round makes at most one */
    bool repeat;        /* another round might start more jobs */
} Pass;

/* Sorts the lowest priority first, so that the last entry is the next. */
static int by_priority(const void *first, const void *second)
{
    const MergeEntry *a = first;
    const MergeEntry *b = second;
    return rank_compare((Rank){b->job, NEVER, b->priority}, (Rank){a->job, NEVER, a->priority});
}

static MergeEntry *entry_at(const Pass *pass, guint index)
{
    return &g_array_index(pass->entries, MergeEntry, index);
}

/* Makes an entry for the bucket's first job, and returns false if there is none. A promised job is
 * booked already and is skipped, unless its promise is deferred and `tries_deferred` is set. */
static bool find_entry(const Sched *sched, Bucket *bucket, bool tries_deferred, MergeEntry *entry)
{
    Job *job = bucket->first;
    if (bucket_promise(bucket, job) && !(tries_deferred && bucket->owner->is_promise_deferred)) {
        GTreeNode *second = g_tree_node_next(g_tree_node_first(bucket->jobs));
        job = second ? g_tree_node_value(second) : NULL;
    }
    if (job)
        *entry = (MergeEntry){bucket, job, sched_priority(sched, bucket, job)};
    return job;
}

static void add_entry(Pass *pass, Bucket *bucket, bool tries_deferred)
{
    MergeEntry entry;
    if (!find_entry(pass->sched, bucket, tries_deferred, &entry))
        return;
    guint low = 0;
    for (guint high = pass->entries->len; low < high;) {
        guint middle = (low + high) / 2;
        if (by_priority(entry_at(pass, middle), &entry) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    g_array_insert_val(pass->entries, low, entry);
    pass->unstartable_count = MIN(pass->unstartable_count, low);
}

/* Returns the first of the GPUs in `free` that has the lowest penalty. */
static int best_gpu(const double *penalties, GpuSet free)
{
    int best = __builtin_ctzll(free);
    for (GpuSet left = free; penalties && left; left &= left - 1)
        if (penalties[__builtin_ctzll(left)] < penalties[best])
            best = __builtin_ctzll(left);
    return best;
}

/* Chooses the devices for a load, which only says how many GPUs of each type it has. */
static void allocate(const Sched *sched, const BookingPart *part, NodeAllocation *allocation)
{
    const Node *node = sched_node(sched, part->node);
    allocation->node = part->node;
    allocation->gpu_count = 0;
    for (int group = 0; group < node->gpu_group_count; group++) {
        GpuSet free = node->gpu_groups[group] & node_free_gpus(sched, node, WHOLE_GPU);
        int64_t left = part->load.of[RESOURCE_GPUS + group];
        for (; left > 0 && free; left -= WHOLE_GPU) {
            int device = best_gpu(sched->nodes[part->node].penalties, free);
            allocation_add(allocation, device, WHOLE_GPU);
            free &= ~gpu_set_of(device);
        }
    }
}

/* Starts the job of a booking that is on the timelines already. */
static void start(Pass *pass, const Booking *booking)
{
    Sched *sched = pass->sched;
    bool is_split = array_size(booking->job) > 1;
    Instant promised = booking->kind == BOOKING_PROMISE ? booking->job->promised_start : 0;
    Job *job = booking->job;
    if (is_split) { /* the other tasks keep their position, but a promise is for one start */
        g_autofree char *first = g_strdup_printf("%" PRId64, idset_first(job->array.tasks));
        job = array_split(booking->job, first);
        queue_reset_promise(queue_of_user(sched->queue, job->user), booking->job);
    }
    job->promised_start = promised;
    job->allocations = g_new(NodeAllocation, booking->part_count);
    for (int64_t i = 0; i < booking->part_count; i++)
        allocate(sched, &booking->parts[i], &job->allocations[i]);
    const Qos *qos = name_table_find(&sched->policy->qos, job->spec.qos);
    Resources total = job_total(job);
    job->billing = resources_cost(&total, &sched->policy->billing);
    job->usage_factor = qos->usage_factor;
    job->quota_rate = quota_rate(sched->policy, sched_quota(sched, job->user), job);
    job->reserved_in = reserved_note_start(sched, booking->job);
    if (!is_split)
        queue_remove(sched->queue, job);
    job_apply(job, &(JobEvent){EVENT_START, sched->now}, NULL);
    sched_add(sched, job, sched->now);
    sched_add_action(sched, (SchedAction){ACTION_START, job, is_split ? booking->job : NULL});
    /* With fewer free GPUs, keep_per_gpu keeps less, so a waiting job may now fit. */
    pass->repeat |= pass->waits_on_keep && total.gpus > 0;
    pass->is_unsorted = fairshare_counts_starts(sched->policy);
    pass->repeat |= pass->is_unsorted && pass->has_waiting;
}

static void book(Pass *pass, Booking *booking)
{
    plan_book(pass->sched, booking, 1);
    g_ptr_array_add(pass->sched->bookings, booking);
}

/* Notes and returns whether only a reservation of others keeps the job from starting now, or
 * whether the job cannot start before that reservation ends. */
static bool note_reservation_block(const Sched *sched, Bucket *bucket, Job *job)
{
    const Reservation *obstacle = reserved_obstacle(sched, job);
    Search now = search_now(sched, bucket, job);
    if (!obstacle || (job->spec.reservation && !obstacle->is_maintenance) ||
        plan_fits_hardware(sched, &now))
        return false;
    now.ignores_reservations = true;
    Instant begins = MAX(reservation_active_period(obstacle).from, sched->now);
    if (plan_fits_hardware(sched, &now) || !reserved_fits_beside(sched, job, begins))
        bucket->reservation_reason =
            obstacle->is_maintenance ? WAIT_MAINTENANCE : WAIT_OTHERS_RESERVATION;
    return bucket->reservation_reason;
}

/* Slurm's reason is Resources for the first job of a partition that lacks hardware. */
static void note_shortage(Pass *pass, Bucket *bucket, Job *job)
{
    if (pass->sched->skips_explanations)
        return;
    Search now = {job, bucket, pass->sched->now, pass->sched->now, .only_to_start = true};
    bool is_first = !note_reservation_block(pass->sched, bucket, job) &&
                    !g_ptr_array_find(pass->short_partitions, bucket->partition, NULL);
    bool leaves_keep = false;
    FOR_EACH(const Node, node, bucket->partition->nodes)
        leaves_keep = leaves_keep || shape_must_leave_keep(&job->shape, node);
    if ((!is_first && (!leaves_keep || pass->waits_on_keep)) ||
        plan_fits_hardware(pass->sched, &now))
        return;
    if (is_first) {
        g_ptr_array_add(pass->short_partitions, (void *)bucket->partition);
        bucket->first_for_hardware = job;
    }
    now.waives_keep = true;
    pass->waits_on_keep |= leaves_keep && plan_fits_hardware(pass->sched, &now);
}

static void make_plan(Pass *pass, const Search *search)
{
    Booking *plan = plan_find(pass->sched, search);
    if (!plan)
        return;
    book(pass, plan);
    pass->plans++;
    QosQueue *own = search->bucket->qos_queue;
    own->has_plan = true;
    own->planned_job = plan->job->id;
    own->planned_start = plan->start;
    if (pass->has_reclaim || !fairshare_counts_starts(pass->sched->policy))
        return;
    Booking *reclaim = reclaim_find(pass->sched, search->bucket, plan);
    if (reclaim)
        book(pass, reclaim);
    pass->has_reclaim = reclaim;
}

/* Returns whether a job that waits for its limits keeps its position under this one. It keeps none
 * under a shared limit that it fits, since that would block users for no reason. */
static bool keeps_position_under(const Sched *sched, const Search *search, const LimitState *limit)
{
    return limit->limit.user || !plan_fits_limit(sched, search, limit);
}

static void book_limits(Pass *pass, const Search *search, Instant start)
{
    FOR_EACH(LimitState, limit, search->bucket->limits) {
        if (limit->booking_count >= pass->sched->policy->priority.backfill_depth ||
            !keeps_position_under(pass->sched, search, limit))
            continue;
        Booking *booking = plan_create(BOOKING_LIMIT, search, start, 0);
        booking->booked_limit = limit;
        book(pass, booking);
        limit->booking_count++;
    }
}

/* Without backfill, a job that waits shuts out every later job that could take from it. */
static void block_later_jobs(Sched *sched, const Search *search, bool lacks_hardware)
{
    const Bucket *bucket = search->bucket;
    bucket->qos_queue->closed = true;
    FOR_EACH(LimitState, limit, bucket->limits)
        limit->closed |= lacks_hardware || keeps_position_under(sched, search, limit);
    if (lacks_hardware && sched->reservations->len > 0)
        reserved_close(sched, &bucket->prototype);
    if (lacks_hardware && !search->job->spec.reservation)
        FOR_EACH(const Node, node, bucket->partition->nodes)
            sched->nodes[node->index].closed |=
                shape_fits_node(&search->job->shape, bucket->partition, node);
}

static void make_wait(Pass *pass, Bucket *bucket, Job *job)
{
    Sched *sched = pass->sched;
    const QosQueue *own = bucket->qos_queue;
    int64_t depth = sched->policy->priority.backfill_depth;
    bool may_plan = pass->plans < depth && !own->has_plan;
    bool may_book_limit = false;
    FOR_EACH(const LimitState, limit, bucket->limits)
        may_book_limit |= limit->booking_count < depth;
    Search search = search_now(sched, bucket, job);
    if (may_plan || may_book_limit)
        search.until = sched_horizon(sched);
    Instant within_limits = plan_earliest_within_limits(sched, &search, sched->now);
    if (within_limits == sched->now)
        note_shortage(pass, bucket, job);
    if (depth == 0) {
        if (!bucket->reservation_reason) /* such a job could block everyone for weeks */
            block_later_jobs(sched, &search, within_limits == sched->now);
        return;
    }

    /* A job that waits for a limit holds no hardware. But one that had a plan keeps it while the
     * limit is only filled by jobs that were backfilled around that plan. */
    bool keeps_plan = own->planned_job == job->id && within_limits <= own->planned_start;
    if (may_plan && (within_limits == sched->now || keeps_plan))
        make_plan(pass, &search);
    else if (within_limits > sched->now && within_limits != NEVER)
        book_limits(pass, &search, within_limits);
}

static bool try_to_start(Pass *pass, MergeEntry entry)
{
    Sched *sched = pass->sched;
    Search search = search_now(sched, entry.bucket, entry.job);
    g_autoptr(Booking) booking = plan_find(sched, &search);
    if (!booking)
        return false;
    if (pass->only_plans) {
        book(pass, g_steal_pointer(&booking));
        return true;
    }
    /* A bucket is destroyed when its last job starts. */
    bool has_more = g_tree_nnodes(entry.bucket->jobs) > 1 || array_size(entry.job) > 1;
    plan_book(sched, booking, 1);
    start(pass, booking);
    if (has_more)
        add_entry(pass, entry.bucket, true);
    return true;
}

static void start_or_wait(Pass *pass, MergeEntry entry)
{
    if (try_to_start(pass, entry))
        return;
    make_wait(pass, entry.bucket, entry.job);
    pass->has_waiting = true;
}

/* A job that starts in its ordinary turn does not use its promise, and so does not pay for it. */
static void start_promised(Pass *pass, MergeEntry entry)
{
    Sched *sched = pass->sched;
    g_autoptr(Booking) promise = g_rc_box_acquire(entry.bucket->owner->promise);
    plan_book(sched, promise, -1);
    if (try_to_start(pass, entry)) {
        g_ptr_array_remove(sched->bookings, promise);
        pass->repeat = true; /* others may now use what it had booked */
        return;
    }
    plan_book(sched, promise, 1);
    add_entry(pass, entry.bucket, false);
}

/* Starts a job inside its reservation. Once one must wait, later ones get only ordinary turns. */
static void start_in_reservation(Pass *pass, MergeEntry entry)
{
    if (!reserved_fits_inside(pass->sched, entry.job) || !try_to_start(pass, entry))
        reserved_close(pass->sched, entry.job);
}

/* Returns false if the job's turn cannot change which jobs start. Free resources only shrink within
 * a round, and a plan affects only later turns. But under a limit, the next pass uses it too. */
static bool may_matter(const Sched *sched, Bucket *bucket, Job *job)
{
    return !sched->skips_explanations || bucket->limits->len > 0 ||
           (bucket->owner->promise && bucket->owner->is_promise_deferred) ||
           plan_fits_hardware(sched, &(Search){job, bucket, sched->now, sched->now});
}

static bool has_entry_that_matters(Pass *pass)
{
    for (; pass->unstartable_count < pass->entries->len; pass->unstartable_count++)
        if (may_matter(pass->sched, entry_at(pass, pass->unstartable_count)->bucket,
                       entry_at(pass, pass->unstartable_count)->job))
            return true;
    return false;
}

static void sort_entries(Pass *pass)
{
    FOR_EACH_ELEMENT(MergeEntry, entry, pass->entries)
        entry->priority = sched_priority(pass->sched, entry->bucket, entry->job);
    g_array_sort(pass->entries, by_priority);
    pass->unstartable_count = 0;
    pass->is_unsorted = false;
}

static void merge(Pass *pass, void (*take)(Pass *pass, MergeEntry entry))
{
    Sched *sched = pass->sched;
    bool matters = false;
    FOR_EACH(Bucket, bucket, sched->queue->buckets)
        matters = matters || (!bucket->refusal && may_matter(sched, bucket, &bucket->prototype));
    if (!matters)
        return;
    MergeEntry first;
    FOR_EACH(Bucket, bucket, sched->queue->buckets)
        if (!bucket->refusal && find_entry(sched, bucket, true, &first))
            g_array_append_val(pass->entries, first);
    g_array_sort(pass->entries, by_priority);
    pass->unstartable_count = 0;
    pass->is_unsorted = false;
    while (has_entry_that_matters(pass)) {
        if (pass->is_unsorted)
            sort_entries(pass);
        MergeEntry entry = *entry_at(pass, pass->entries->len - 1);
        g_array_set_size(pass->entries, pass->entries->len - 1);
        if (sched_bucket_blocked(sched, entry.bucket))
            continue;
        if (bucket_promise(entry.bucket, entry.job))
            start_promised(pass, entry);
        else
            take(pass, entry);
    }
}

static void keep_promises(Pass *pass)
{
    Sched *sched = pass->sched;
    promise_book_all(sched);
    for (guint i = 0; i < sched->bookings->len;) {
        Booking *promise = sched->bookings->pdata[i];
        if (promise->start == sched->now) {
            start(pass, promise);
            g_ptr_array_remove_index(sched->bookings, i);
            continue;
        }
        Bucket *bucket = queue_bucket(sched->queue, promise->job);
        note_shortage(pass, bucket, promise->job);
        bucket->qos_queue->has_plan = true;
        bucket->qos_queue->planned_job = 0;
        i++;
    }
}

/* Returns whether another round might start more. */
static bool run_round(Sched *sched, bool only_plans)
{
    g_autoptr(GArray) entries =
        g_array_sized_new(FALSE, FALSE, sizeof(MergeEntry), sched->queue->buckets->len);
    g_autoptr(GPtrArray) short_partitions = g_ptr_array_new();
    Pass pass = {sched, only_plans, .entries = entries, .short_partitions = short_partitions};
    g_ptr_array_set_size(sched->bookings, 0);
    plan_reset(sched);
    FOR_EACH(Bucket, bucket, sched->queue->buckets) {
        bucket->first_for_hardware = NULL;
        bucket->reservation_reason = WAIT_NONE;
    }

    if (!only_plans)
        keep_promises(&pass);
    if (!only_plans && sched->reservations->len > 0) {
        merge(&pass, start_in_reservation);
        FOR_EACH(NodeReservation, reserved, sched->reservations)
            reserved->closed = false;
    }
    merge(&pass, start_or_wait);

    FOR_EACH(Bucket, bucket, sched->queue->buckets)
        if (!bucket->refusal && !bucket->qos_queue->has_plan)
            bucket->qos_queue->planned_job = 0;
    return pass.repeat;
}

PassResult sched_pass(Sched *sched, Instant now)
{
    g_array_set_size(sched->actions, 0);
    sched_advance(sched, now);
    while (run_round(sched, false))
        continue;
    if (fairshare_counts_starts(sched->policy)) {
        FOR_EACH(const Bucket, bucket, sched->queue->buckets)
            if (!bucket->association->has_demand && bucket->prototype.spec.nice <= 0 &&
                sched_wants_hardware(sched, bucket))
                balance_note_demand(bucket->association);
        balance_set_rates(sched->shares);
    }
    Instant due = promise_start_clocks(sched);
    return (PassResult){sched->actions, MIN(due, sched->calendar_period.until)};
}

void sched_plan(Sched *sched, Instant now)
{
    sched_advance(sched, now);
    run_round(sched, true);
}

/* pass.c - one scheduling pass.
 *
 * After the promises, jobs are taken in order of priority by merging the buckets. A job starts if
 * it fits from now to its limit beside everything booked before it, so backfill needs no rule of
 * its own. A job that cannot start ends its bucket's turn, and may book a later start.
 *
 * Jobs that fit inside a reservation of theirs go before the rest. Or else others' plans for after
 * its end would keep it from every job that might outlast it. */
#include "base/each.h"
#include "base/numbers.h"
#include "model/array.h"
#include "sched/berths.h"
#include "sched/promise.h"
#include "sched/shape.h"

#include <inttypes.h>

/* A bucket's turn in the merge. */
typedef struct {
    Bucket *bucket;
    Job *job;
    double priority;
} Turn;

typedef struct {
    Sched *sched;
    GPtrArray *changed;
    GSequence *turns;
    GPtrArray *short_partitions; /* those in which a job already waits for hardware */
    int64_t plans;
    bool waits_on_keep; /* some job is held back by keep_per_gpu alone */
    bool repeat;
} Pass;

static int by_priority(const void *first, const void *second, void *unused)
{
    const Turn *a = first;
    const Turn *b = second;
    return a->priority != b->priority ? COMPARE(b->priority, a->priority)
                                      : queue_compare_age(a->job, b->job);
}

/* Gives a turn to the bucket's first job that is not booked already. */
static void offer_turn(Pass *pass, Bucket *bucket)
{
    GTreeNode *first = g_tree_node_first(bucket->jobs);
    if (bucket->owner->promise && g_tree_node_value(first) == bucket->owner->oldest)
        first = g_tree_node_next(first);
    if (!first)
        return;
    Turn *turn = g_new(Turn, 1);
    Job *job = g_tree_node_value(first);
    *turn = (Turn){bucket, job, sched_priority(pass->sched, bucket, job)};
    g_sequence_insert_sorted(pass->turns, turn, by_priority, NULL);
}

static GpuSet pick_gpus(const Node *node, GpuSet busy, const Load *load)
{
    GpuSet picked = 0;
    for (int group = 0; group < node->gpu_group_count; group++) {
        GpuSet free = node->gpu_groups[group] & ~busy;
        for (int64_t count = load->of[RESOURCE_GPUS + group]; count > 0; count--, free &= free - 1)
            picked |= free & -free;
    }
    return picked;
}

/* The rest of the array keeps its place in the queue, but a promise was for one start. */
static Job *take_first_task(Pass *pass, Job *array)
{
    g_autofree char *first = g_strdup_printf("%" PRId64, numbers_first(array->array.tasks));
    Job *task = array_split(array, first);
    queue_end_promise(queue_owner(pass->sched->queue, array->user), array);
    array->oldest_since = array->promised_start = 0;
    g_ptr_array_add(pass->changed, array);
    return task;
}

/* The booking is on the timelines already. */
static void start(Pass *pass, const Booking *booking)
{
    Sched *sched = pass->sched;
    bool is_split = array_size(booking->job) > 1;
    Job *job = is_split ? take_first_task(pass, booking->job) : booking->job;
    job->seats = g_new(Seat, booking->part_count);
    for (int64_t i = 0; i < booking->part_count; i++) {
        unsigned node = booking->parts[i].node;
        job->seats[i] = (Seat){node, pick_gpus(sched->policy->nodes.all->pdata[node],
                                               sched->nodes[node].busy, &booking->parts[i].load)};
    }
    Resources total = job_total(job);
    job->billing = resources_cost(&total, &sched->policy->billing);
    job->usage_factor = booking->allowance->qos->usage_factor;
    job->quota_rate = quota_rate(sched->policy, sched_quota(sched, job->user), job);
    job->reserved_in = berths_move_in(sched, booking->job);
    if (!is_split)
        queue_remove(sched->queue, job);
    job_apply(job, &(JobEvent){EVENT_START, sched->now}, NULL);
    sched_add(sched, job, sched->now);
    g_ptr_array_add(pass->changed, job);
    /* With a GPU fewer free, there is less to keep. */
    pass->repeat |= pass->waits_on_keep && total.gpus > 0;
}

static void book(Pass *pass, Booking *booking)
{
    plan_book(pass->sched, booking, 1);
    g_ptr_array_add(pass->sched->bookings, booking);
}

/* Notes whether the job would start now but for a reservation of others, or cannot start before
 * that is over. */
static bool is_shut_out(const Sched *sched, Bucket *bucket, Job *job)
{
    const Reservation *obstacle = berths_obstacle(sched, job);
    Search now = {job, bucket, sched->now, sched->now};
    if (!obstacle || (job->reservation && !obstacle->is_maintenance) ||
        plan_fits_hardware(sched, &now))
        return false;
    now.ignores_reservations = true;
    if (plan_fits_hardware(sched, &now) ||
        !berths_leave_room(sched, job, MAX(reservation_tenure(obstacle).from, sched->now)))
        bucket->shut_out = obstacle->is_maintenance ? WAIT_MAINTENANCE : WAIT_OTHERS_RESERVATION;
    return bucket->shut_out;
}

/* Slurm's reason is Resources for the first job of a partition that lacks hardware. */
static void note_shortage(Pass *pass, Bucket *bucket, Job *job)
{
    Search now = {job, bucket, pass->sched->now, pass->sched->now, .only_to_start = true};
    bool is_first = !is_shut_out(pass->sched, bucket, job) &&
                    !g_ptr_array_find(pass->short_partitions, bucket->partition, NULL);
    bool leaves_keep = shape_leaves_keep(&job->shape);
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
    plan->allowance->has_plan = true;
    plan->allowance->planned_job = plan->job->id;
    plan->allowance->planned_start = plan->start;
}

static void make_wait(Pass *pass, Bucket *bucket, Job *job)
{
    Sched *sched = pass->sched;
    Allowance *allowance = bucket->allowance;
    int64_t depth = sched->policy->priority.backfill_depth;
    bool may_plan = pass->plans < depth && !allowance->has_plan;
    bool may_hold = allowance->holds < depth;
    Search search = {job, bucket, sched->now, may_plan || may_hold ? NEVER : sched->now};
    Instant within_caps = plan_earliest_within_caps(sched, &search);
    if (within_caps == sched->now)
        note_shortage(pass, bucket, job);
    if (depth == 0) {
        if (!bucket->shut_out) /* or everyone would wait for weeks behind it */
            plan_close(sched, bucket, within_caps == sched->now);
        return;
    }

    /* A job that waits for its owner's cap holds no hardware. But one that had a plan keeps it
     * while the cap is only lent to jobs that were backfilled around that plan. */
    bool keeps_plan = allowance->planned_job == job->id && within_caps <= allowance->planned_start;
    if (may_plan && (within_caps == sched->now || keeps_plan)) {
        make_plan(pass, &search);
    } else if (may_hold && within_caps > sched->now && within_caps != NEVER) {
        book(pass, plan_hold(&search, within_caps));
        allowance->holds++;
    }
}

static bool try_to_start(Pass *pass, Turn turn)
{
    Sched *sched = pass->sched;
    g_autoptr(Booking) booking =
        plan_find(sched, &(Search){turn.job, turn.bucket, sched->now, sched->now});
    if (!booking)
        return false;
    /* Or else the bucket goes with this job. */
    bool has_more = g_tree_nnodes(turn.bucket->jobs) > 1 || array_size(turn.job) > 1;
    plan_book(sched, booking, 1);
    start(pass, booking);
    if (has_more)
        offer_turn(pass, turn.bucket);
    return true;
}

static void take_turn(Pass *pass, Turn turn)
{
    if (!try_to_start(pass, turn))
        make_wait(pass, turn.bucket, turn.job);
}

/* The first holder's job that must wait leaves the later ones to their ordinary turns. */
static void take_turn_inside(Pass *pass, Turn turn)
{
    if (!berths_have_room(pass->sched, turn.job) || !try_to_start(pass, turn))
        berths_close(pass->sched, turn.job);
}

static void merge(Pass *pass, void (*take)(Pass *pass, Turn turn))
{
    FOR_EACH_VALUE(Bucket, bucket, pass->sched->queue->buckets)
        if (!bucket->refusal)
            offer_turn(pass, bucket);
    while (!g_sequence_is_empty(pass->turns)) {
        GSequenceIter *first = g_sequence_get_begin_iter(pass->turns);
        Turn turn = *(Turn *)g_sequence_get(first);
        g_sequence_remove(first);
        if (!sched_stall(pass->sched, turn.bucket))
            take(pass, turn);
    }
}

static void keep_promises(Pass *pass)
{
    Sched *sched = pass->sched;
    promise_book_all(sched, pass->changed);
    for (guint i = 0; i < sched->bookings->len;) {
        Booking *promise = sched->bookings->pdata[i];
        if (promise->start == sched->now) {
            start(pass, promise);
            g_ptr_array_remove_index(sched->bookings, i);
            continue;
        }
        note_shortage(pass, queue_bucket(sched->queue, promise->job), promise->job);
        promise->allowance->has_plan = true;
        promise->allowance->planned_job = 0;
        i++;
    }
}

/* Returns whether another round might start more. */
static bool run_round(Sched *sched, GPtrArray *changed)
{
    g_autoptr(GSequence) turns = g_sequence_new(g_free);
    g_autoptr(GPtrArray) short_partitions = g_ptr_array_new();
    Pass pass = {sched, changed, turns, short_partitions};
    g_ptr_array_set_size(sched->bookings, 0);
    plan_reset(sched);
    FOR_EACH_VALUE(Bucket, bucket, sched->queue->buckets) {
        bucket->first_for_hardware = NULL;
        bucket->shut_out = WAIT_NONE;
    }

    keep_promises(&pass);
    if (sched->berth_count > 0) {
        merge(&pass, take_turn_inside);
        berths_reopen(sched);
    }
    merge(&pass, take_turn);

    FOR_EACH_VALUE(Bucket, bucket, sched->queue->buckets)
        if (!bucket->refusal && !bucket->allowance->has_plan)
            bucket->allowance->planned_job = 0;
    return pass.repeat;
}

Instant sched_pass(Sched *sched, Instant now, GPtrArray *changed)
{
    sched_advance(sched, now);
    while (run_round(sched, changed))
        continue;
    Instant due = promise_start_clocks(sched, changed);
    return MIN(due, sched->reviewed.until);
}

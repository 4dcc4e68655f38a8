#include "sched/plan.h"

#include "admission/shape.h"
#include "base/foreach.h"
#include "sched/reserved_view.h"

#include <stdlib.h>

void plan_reset(Sched *sched)
{
    sched->reset_count++;
    for (guint i = 0; i < sched->policy->nodes.all->len; i++) {
        NodeState *node = &sched->nodes[i];
        timeline_resume(&node->timeline, &node->base, sched->now, OVERDUE_DELAY);
        node->closed = false;
    }
    FOR_EACH(Bucket, bucket, sched->queue->buckets) {
        if (bucket->refusal)
            continue;
        bucket->qos_queue->has_plan = bucket->qos_queue->closed = false;
        FOR_EACH(LimitState, limit, bucket->limits)
            if (limit->reset_count != sched->reset_count) {
                timeline_resume(&limit->timeline, &limit->base, sched->now, OVERDUE_DELAY);
                limit->reset_count = sched->reset_count;
                limit->booking_count = 0;
                limit->exempt = (ResourceVector){0};
                limit->closed = false;
            }
    }
    reserved_reset(sched);
}

/* Returns the NodeReservations that the job may use, or NULL if there are none. */
static GPtrArray *own_reservations(const Sched *sched, const Job *job)
{
    g_autoptr(GPtrArray) reservations =
        sched->reservations->len ? reserved_near(sched, job, true) : NULL;
    return reservations && reservations->len > 0 ? g_steal_pointer(&reservations) : NULL;
}

/* Returns the earliest start that one limit allows. For a job with reservations that is only a
 * lower bound, and each node's candidate decides. */
static Instant limit_earliest(const Sched *sched, const Search *search, const LimitState *limit,
                              Instant from)
{
    if (limit->closed)
        return NEVER;
    Demand demand = {.load = load_on_limits(search->job),
                     .length = search->only_to_start ? 1 : sched_occupancy(sched, search->job)};
    g_autoptr(GPtrArray) reservations = own_reservations(sched, search->job);
    g_auto(Timeline) view = {0};
    if (reservations)
        reserved_view_limit(&view, sched, limit, reservations);
    return timeline_earliest(reservations ? &view : &limit->timeline, &demand, from, search->until,
                             &(ResourceVector){0});
}

/* The limits take turns to push the start back, until all of them agree on it. */
Instant plan_earliest_within_limits(const Sched *sched, const Search *search, Instant from)
{
    if (search->bucket->qos_queue->closed || from > search->until)
        return NEVER;
    const GPtrArray *limits = search->bucket->limits;
    for (guint i = 0, agreed = 0; agreed < limits->len && from != NEVER;) {
        Instant start = limit_earliest(sched, search, limits->pdata[i], from);
        agreed = start == from ? agreed + 1 : 1;
        from = start;
        if (++i == limits->len)
            i = 0;
    }
    return from;
}

bool plan_fits_limit(const Sched *sched, const Search *search, const LimitState *limit)
{
    return limit_earliest(sched, search, limit, search->from) == search->from;
}

static Demand demand_on(const Sched *sched, const Search *search, const Node *node)
{
    const Shape *shape = &search->job->shape;
    Demand demand = {
        .load = load_without_gpus(shape, node),
        .any_gpus = shape->each.gpus,
        .length = search->only_to_start ? 1 : sched_occupancy(sched, search->job),
        .leaves_keep = shape_must_leave_keep(shape, node) && !search->waives_keep,
    };
    if (!shape->gpu_type)
        return demand;
    /* One name may stand for several types, as "a100" does for those of 40 and of 80 GB. */
    GpuSet named = machine_gpus_of_type(&node->machine, shape->gpu_type);
    for (int group = 0; group < node->gpu_group_count; group++)
        if (!(node->gpu_groups[group] & named))
            demand.barred |= 1U << (RESOURCE_GPUS + group);
    return demand;
}

static int by_start(const void *first, const void *second)
{
    const NodeCandidate *a = first;
    const NodeCandidate *b = second;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->fit != b->fit ? COMPARE(a->fit, b->fit) : COMPARE(a->node->index, b->node->index);
}

/* Fills the scheduler's candidates, and returns how many there are. */
static guint gather_candidates(const Sched *sched, const Search *search)
{
    guint count = 0;
    const Partition *partition = search->bucket->partition;
    FOR_EACH(const Node, node, partition->nodes)
        if (!sched->nodes[node->index].is_drained &&
            shape_fits_node(&search->job->shape, partition, node)) {
            sched->candidates[count].node = node;
            sched->candidates[count++].start = ALWAYS;
        }
    return count;
}

/* Sets the candidate's earliest start from `from` on. `limits` is NULL, or from limits_by_node. */
static void update_node(const Sched *sched, const Search *search, const GPtrArray *limits,
                        Demand demand, Instant from, NodeCandidate *candidate)
{
    const NodeState *node = &sched->nodes[candidate->node->index];
    if (!search->ignores_reservations &&
        (limits || search->job->spec.reservation || node->reservations->len > 0)) {
        reserved_view_candidate(sched, search->job, limits, demand, (Period){from, search->until},
                                candidate);
        return;
    }
    candidate->fit = FIT_OUTSIDE;
    candidate->start = node->closed ? NEVER
                                    : timeline_earliest(&node->timeline, &demand, from,
                                                        search->until, &candidate->taken);
}

/* Returns the job's limits if it has reservations, because they then count it differently on each
 * node. Otherwise it returns NULL. */
static const GPtrArray *limits_by_node(const Sched *sched, const Search *search)
{
    g_autoptr(GPtrArray) reservations = own_reservations(sched, search->job);
    return reservations ? search->bucket->limits : NULL;
}

/* Updates the candidates whose starts have passed, and returns the first time at which enough nodes
 * might be free. */
static Instant hardware_earliest(const Sched *sched, const Search *search, const GPtrArray *limits,
                                 guint count, Instant from)
{
    int64_t wanted = search->job->shape.nodes;
    for (guint i = 0; i < count; i++) {
        NodeCandidate *candidate = &sched->candidates[i];
        if (candidate->start < from)
            update_node(sched, search, limits, demand_on(sched, search, candidate->node), from,
                        candidate);
    }
    if (count > 1)
        qsort(sched->candidates, count, sizeof(NodeCandidate), by_start);
    return count < wanted ? NEVER : sched->candidates[wanted - 1].start;
}

bool plan_fits_hardware(const Sched *sched, const Search *search)
{
    guint count = gather_candidates(sched, search);
    return hardware_earliest(sched, search, NULL, count, search->from) == search->from;
}

Booking *plan_create(BookingKind kind, const Search *search, Instant start, int64_t part_count)
{
    Booking *booking = g_rc_box_alloc(sizeof(Booking) + part_count * sizeof booking->parts[0]);
    *booking = (Booking){.kind = kind,
                         .job = search->job,
                         .limits = search->bucket->limits,
                         .start = start,
                         .part_count = part_count};
    return booking;
}

Booking *plan_find(const Sched *sched, const Search *search)
{
    /* The limits and the nodes take turns to push the start back, until neither does. */
    guint count = gather_candidates(sched, search);
    const GPtrArray *limits = limits_by_node(sched, search);
    Instant start = NEVER;
    for (Instant next = search->from; next != start;) {
        start = next == NEVER ? NEVER : plan_earliest_within_limits(sched, search, next);
        next = start == NEVER ? NEVER : hardware_earliest(sched, search, limits, count, start);
    }
    if (start == NEVER)
        return NULL;

    Booking *booking = plan_create(BOOKING_PLAN, search, start, search->job->shape.nodes);
    for (int64_t i = 0; i < booking->part_count; i++)
        booking->parts[i] =
            (BookingPart){sched->candidates[i].node->index, sched->candidates[i].taken};
    return booking;
}

bool plan_still_fits(const Sched *sched, const Booking *booking)
{
    Instant start = booking->start;
    Search search = {booking->job, queue_bucket(sched->queue, booking->job), start, start};
    bool fits = start >= sched->now && plan_earliest_within_limits(sched, &search, start) == start;
    for (int64_t i = 0; fits && i < booking->part_count; i++) {
        NodeCandidate candidate = {sched_node(sched, booking->parts[i].node)};
        Demand demand = {booking->parts[i].load, .length = sched_occupancy(sched, booking->job)};
        update_node(sched, &search, limits_by_node(sched, &search), demand, start, &candidate);
        fits = candidate.start == start && !sched->nodes[candidate.node->index].is_drained;
    }
    return fits;
}

void plan_book(Sched *sched, const Booking *booking, int sign)
{
    if (booking->kind == BOOKING_RECLAIM) {
        timeline_book(&sched->nodes[booking->parts[0].node].timeline, booking->start, 1,
                      &booking->parts[0].load, sign);
        return;
    }
    Duration length = sched_occupancy(sched, booking->job);
    Period period = {booking->start, booking->start + length};
    ResourceVector load = load_on_limits(booking->job);
    FOR_EACH(LimitState, limit, booking->limits)
        if (booking->kind != BOOKING_LIMIT || limit == booking->booked_limit)
            timeline_book(&limit->timeline, booking->start, length, &load, sign);
    for (int64_t i = 0; i < booking->part_count; i++) {
        const BookingPart *part = &booking->parts[i];
        Timeline *timeline = &sched->nodes[part->node].timeline;
        timeline_book(timeline, booking->start, length, &part->load, sign);
        if (booking->kind == BOOKING_PLAN &&
            shape_must_leave_keep(&booking->job->shape, sched_node(sched, part->node)))
            timeline_guard(timeline, booking->start);
        if (sign > 0)
            reserved_use(sched, booking->job, part->node, period, part->load);
    }
    if (sign < 0)
        reserved_release(sched, booking->job);
}

#include "sched/plan.h"

#include "admission/shape.h"
#include "base/foreach.h"
#include "sched/reserved_view.h"

#include <stdlib.h>

void plan_reset(Sched *sched)
{
    sched->pass++;
    for (guint i = 0; i < sched->policy->nodes.all->len; i++) {
        timeline_resume(&sched->nodes[i].timeline, &sched->nodes[i].base, sched->now,
                        OVERDUE_DELAY);
        sched->nodes[i].closed = false;
    }
    FOR_EACH(Bucket, bucket, sched->queue->listed) {
        CapState *caps = bucket->caps;
        if (bucket->refusal || caps->pass == sched->pass)
            continue;
        timeline_resume(&caps->timeline, &caps->base, sched->now, OVERDUE_DELAY);
        caps->pass = sched->pass;
        caps->holds = 0;
        caps->lent = (ResourceVector){0};
        caps->has_plan = caps->closed = false;
    }
    reserved_reset(sched);
}

/* NULL unless the job has some. */
static GPtrArray *own_reservations(const Sched *sched, const Job *job)
{
    g_autoptr(GPtrArray) reservations =
        sched->node_reservation_count ? reserved_near(sched, job, true) : NULL;
    return reservations && reservations->len > 0 ? g_steal_pointer(&reservations) : NULL;
}

/* For a holder of reservations this is only a bound; each node's offer has the last word. */
static Instant caps_earliest(const Sched *sched, const Search *search, Instant from)
{
    const CapState *caps = search->bucket->caps;
    Demand demand = {.load = sched_cap_load(search->job),
                     .length = search->only_to_start ? 1 : sched_occupancy(sched, search->job)};
    if (caps->closed)
        return NEVER;
    if (!caps->has_caps)
        return from <= search->until ? from : NEVER;
    g_autoptr(GPtrArray) reservations = own_reservations(sched, search->job);
    g_auto(Timeline) view = {0};
    if (reservations)
        reserved_view_caps(&view, sched, caps, reservations);
    return timeline_earliest(reservations ? &view : &caps->timeline, &demand, from, search->until,
                             &(ResourceVector){0});
}

Instant plan_earliest_within_caps(const Sched *sched, const Search *search)
{
    return caps_earliest(sched, search, search->from);
}

static Demand demand_on(const Sched *sched, const Search *search, const Node *node)
{
    const Shape *shape = &search->job->shape;
    Demand demand = {
        .load = sched_allocation_load(sched, search->job, &(NodeAllocation){.node = node->index}),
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
    return a->place != b->place ? COMPARE(a->place, b->place)
                                : COMPARE(a->node->index, b->node->index);
}

/* Fills the scheduler's offers, and returns how many there are. */
static guint gather_offers(const Sched *sched, const Search *search)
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

/* `caps` is for a holder of reservations, whose job the caps count differently on each node. */
static void renew(const Sched *sched, const Search *search, const CapState *caps, Demand demand,
                  Instant from, NodeCandidate *candidate)
{
    const NodeState *node = &sched->nodes[candidate->node->index];
    if (!search->ignores_reservations &&
        (caps || search->job->spec.reservation || node->reservations->len > 0)) {
        reserved_view_candidate(sched, search->job, caps, demand, (Period){from, search->until},
                                candidate);
        return;
    }
    candidate->place = FIT_OUTSIDE;
    candidate->start = node->closed ? NEVER
                                    : timeline_earliest(&node->timeline, &demand, from,
                                                        search->until, &candidate->taken);
}

static const CapState *caps_by_node(const Sched *sched, const Search *search)
{
    g_autoptr(GPtrArray) reservations = own_reservations(sched, search->job);
    return reservations ? search->bucket->caps : NULL;
}

/* Renews the offers that have lapsed, and returns the first time that enough might agree on. */
static Instant hardware_earliest(const Sched *sched, const Search *search, const CapState *caps,
                                 guint offer_count, Instant from)
{
    int64_t wanted = search->job->shape.nodes;
    for (guint i = 0; i < offer_count; i++) {
        NodeCandidate *candidate = &sched->candidates[i];
        if (candidate->start < from)
            renew(sched, search, caps, demand_on(sched, search, candidate->node), from, candidate);
    }
    if (offer_count > 1)
        qsort(sched->candidates, offer_count, sizeof(NodeCandidate), by_start);
    return offer_count < wanted ? NEVER : sched->candidates[wanted - 1].start;
}

bool plan_fits_hardware(const Sched *sched, const Search *search)
{
    guint offer_count = gather_offers(sched, search);
    return hardware_earliest(sched, search, NULL, offer_count, search->from) == search->from;
}

Booking *plan_create(BookingKind kind, const Search *search, Instant start, int64_t part_count)
{
    Booking *booking = g_rc_box_alloc(sizeof(Booking) + part_count * sizeof booking->parts[0]);
    *booking = (Booking){kind, search->job, search->bucket->caps, start, part_count};
    return booking;
}

Booking *plan_find(const Sched *sched, const Search *search)
{
    /* The caps and the nodes take turns to push the start back, until neither does. */
    guint offer_count = gather_offers(sched, search);
    const CapState *caps = caps_by_node(sched, search);
    Instant start = NEVER;
    for (Instant next = search->from; next != start;) {
        start = next == NEVER ? NEVER : caps_earliest(sched, search, next);
        next = start == NEVER ? NEVER : hardware_earliest(sched, search, caps, offer_count, start);
    }
    if (start == NEVER)
        return NULL;

    Booking *booking = plan_create(BOOKING_PLAN, search, start, search->job->shape.nodes);
    for (int64_t i = 0; i < booking->part_count; i++) {
        const NodeCandidate *candidate = &sched->candidates[i];
        booking->parts[i].node = candidate->node->index;
        booking->parts[i].load = candidate->taken;
    }
    return booking;
}

bool plan_has_room(const Sched *sched, const Booking *booking)
{
    Instant start = booking->start;
    Search search = {booking->job, queue_bucket(sched->queue, booking->job), start, start};
    bool room = start >= sched->now && caps_earliest(sched, &search, start) == start;
    for (int64_t i = 0; room && i < booking->part_count; i++) {
        NodeCandidate candidate = {sched->policy->nodes.all->pdata[booking->parts[i].node]};
        Demand demand = {booking->parts[i].load, .length = sched_occupancy(sched, booking->job)};
        renew(sched, &search, caps_by_node(sched, &search), demand, start, &candidate);
        room = candidate.start == start && !sched->nodes[candidate.node->index].is_drained;
    }
    return room;
}

void plan_book(Sched *sched, const Booking *booking, int sign)
{
    if (booking->kind == BOOKING_RECLAIM) {
        timeline_book(&sched->nodes[booking->parts[0].node].timeline, booking->start, 1,
                      &booking->parts[0].load, sign);
        return;
    }
    Duration length = sched_occupancy(sched, booking->job);
    ResourceVector caps = sched_cap_load(booking->job);
    if (booking->caps->has_caps)
        timeline_book(&booking->caps->timeline, booking->start, length, &caps, sign);
    for (int64_t i = 0; i < booking->part_count; i++) {
        Timeline *timeline = &sched->nodes[booking->parts[i].node].timeline;
        timeline_book(timeline, booking->start, length, &booking->parts[i].load, sign);
        const Node *node = sched->policy->nodes.all->pdata[booking->parts[i].node];
        if (booking->kind == BOOKING_PLAN && shape_must_leave_keep(&booking->job->shape, node))
            timeline_guard(timeline, booking->start);
        if (sign > 0)
            reserved_use(sched, booking->job, booking->parts[i].node,
                         (Period){booking->start, booking->start + length}, booking->parts[i].load);
    }
    if (sign < 0)
        reserved_release(sched, booking->job);
}

void plan_close(Sched *sched, const Bucket *bucket, bool hardware_too)
{
    bucket->caps->closed = true;
    if (hardware_too && sched->node_reservation_count > 0)
        reserved_close(sched, &bucket->prototype);
    if (hardware_too && !bucket->prototype.spec.reservation)
        FOR_EACH(const Node, node, bucket->partition->nodes)
            sched->nodes[node->index].closed |=
                shape_fits_node(&bucket->prototype.shape, bucket->partition, node);
}

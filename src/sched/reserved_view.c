#include "sched/reserved_view.h"

#include "base/foreach.h"

/* One job looking at one node. */
typedef struct {
    const Sched *sched;
    const Job *job;
    const NodeState *node;
    const Demand *demand;
    GPtrArray *own, *others; /* NodeReservation */
    Instant confined_until;  /* until then it keeps to the reservation that it names */
} NodeView;

static ResourceVector unused_at(const GPtrArray *reservations, Instant time, Instant *next)
{
    ResourceVector sum = {0};
    FOR_EACH(const NodeReservation, reserved, reservations) {
        resource_vector_add(&sum, timeline_free(&reserved->unused, time), 1);
        *next = MIN(*next, timeline_next_change(&reserved->unused, time));
    }
    return sum;
}

static bool is_open_at(const GPtrArray *reservations, Instant time, bool for_maintenance)
{
    FOR_EACH(const NodeReservation, reserved, reservations)
        if (reserved->reservation->is_maintenance == for_maintenance &&
            period_has(reserved->active_period, time))
            return true;
    return false;
}

/* Cuts `room` down to `own` and, beyond that, `spare` in the terms of a limit. */
static void confine(ResourceVector *room, const ResourceVector *own, ResourceVector spare,
                    const Demand *demand)
{
    for (int i = 0; i < VECTOR_DIMENSIONS; i++) {
        int64_t *left = &spare.of[MIN(i, RESOURCE_GPUS)];
        bool is_wanted = i < RESOURCE_GPUS || (demand->any_gpus && demand_accepts(demand, i)) ||
                         demand->load.of[i];
        int64_t beyond = is_wanted ? MAX(MIN(room->of[i] - own->of[i], *left), 0) : 0;
        *left -= beyond;
        room->of[i] = MIN(room->of[i], own->of[i] + beyond);
    }
}

/* The most that all the limits let the job take on each of its nodes. */
static ResourceVector spare_at(const GPtrArray *limits, const Job *job, Instant time, Instant *next)
{
    ResourceVector spare = {{NO_CAP, NO_CAP, NO_CAP}};
    FOR_EACH(const LimitState, limit, limits) {
        const ResourceVector *free = timeline_free(&limit->timeline, time);
        for (Resource resource = 0; resource < RESOURCE_JOBS; resource++)
            spare.of[resource] = MIN(spare.of[resource], free->of[resource] / job->shape.nodes);
        *next = MIN(*next, timeline_next_change(&limit->timeline, time));
    }
    return spare;
}

/* What the job takes outside its reservations must fit `limits`, unless that is NULL. */
static void draw(Timeline *timeline, const NodeView *view, const GPtrArray *limits)
{
    const Timeline *whole = &view->node->timeline;
    for (Instant time = view->sched->now, next; time != NEVER; time = next) {
        next = timeline_next_change(whole, time);
        ResourceVector own = unused_at(view->own, time, &next);
        ResourceVector kept = unused_at(view->others, time, &next);
        /* Jobs from before an approval may leave less free than the reservations have unused. */
        ResourceVector room = *timeline_free(whole, time);
        for (int i = 0; i < VECTOR_DIMENSIONS; i++)
            room.of[i] = MAX(room.of[i] - kept.of[i], MIN(room.of[i], own.of[i]));

        if (is_open_at(view->others, time, true)) {
            room = (ResourceVector){0};
        } else if (time < view->confined_until) {
            confine(&room, &own, (ResourceVector){0}, view->demand);
        } else if (limits) {
            confine(&room, &own, spare_at(limits, view->job, time, &next), view->demand);
        }
        timeline_append(timeline, time, &room, timeline_is_guarded(whole, time));
    }
}

/* Limits may cut a view down to less than keep_per_gpu, so that is judged on the view without them.
 */
static Instant earliest_anywhere(const NodeView *view, const GPtrArray *limits, Period starts,
                                 ResourceVector *taken)
{
    g_auto(Timeline) open = {.keep = view->node->timeline.keep};
    draw(&open, view, NULL);
    if (!limits || limits->len == 0)
        return timeline_earliest(&open, view->demand, starts.from, starts.until, taken);

    g_auto(Timeline) capped = {0};
    draw(&capped, view, limits);
    Instant start = NEVER;
    for (Instant next = starts.from; next != start && next != NEVER;) {
        start = timeline_earliest(&open, view->demand, next, starts.until, taken);
        next = start == NEVER
                   ? NEVER
                   : timeline_earliest(&capped, view->demand, start, starts.until, taken);
        start = next == NEVER ? NEVER : start;
    }
    return start;
}

static Instant earliest_inside(NodeView view, Period starts, ResourceVector *taken)
{
    g_auto(Timeline) inside = {.keep = view.node->timeline.keep};
    view.confined_until = NEVER;
    draw(&inside, &view, NULL);
    timeline_drop_guards(&inside); /* they are for jobs outside */
    return timeline_earliest(&inside, view.demand, starts.from, starts.until, taken);
}

void reserved_view_candidate(const Sched *sched, const Job *job, const GPtrArray *limits,
                             Demand demand, Period starts, NodeCandidate *candidate)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    const Reservation *named = decisions_reservation(sched->decisions, job->spec.reservation);
    const NodeState *node = &sched->nodes[candidate->node->index];
    NodeView view = {
        sched, job, node, &demand, own, others, named ? reservation_active_period(named).until : 0};
    FOR_EACH(NodeReservation, reserved, node->reservations)
        g_ptr_array_add(reserved_serves(sched, reserved, job) && !reserved->closed ? own : others,
                        reserved);
    demand.leaves_keep &= !named;

    candidate->start =
        node->closed ? NEVER : earliest_anywhere(&view, limits, starts, &candidate->taken);
    candidate->place = is_open_at(own, candidate->start, false) ? FIT_PARTLY_INSIDE : FIT_OUTSIDE;
    ResourceVector taken;
    starts.until = MIN(starts.until, candidate->start);
    Instant inside = own->len > 0 ? earliest_inside(view, starts, &taken) : NEVER;
    if (inside != NEVER)
        *candidate = (NodeCandidate){candidate->node, inside, taken, FIT_INSIDE};
}

void reserved_view_limit(Timeline *timeline, const Sched *sched, const LimitState *limit,
                         const GPtrArray *reservations)
{
    for (Instant time = sched->now, next; time != NEVER; time = next) {
        next = timeline_next_change(&limit->timeline, time);
        ResourceVector most = *timeline_free(&limit->timeline, time);
        for (Resource resource = 0; resource < RESOURCE_JOBS; resource++)
            most.of[resource] = MAX(most.of[resource], 0);
        FOR_EACH(const NodeReservation, reserved, reservations) {
            ResourceVector size = load_without_types(reserved->size);
            resource_vector_add(&most, &size, period_has(reserved->active_period, time));
            next = MIN(next, timeline_next_change(&reserved->unused, time));
        }
        timeline_append(timeline, time, &most, false);
    }
}

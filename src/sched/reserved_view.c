#include "sched/reserved_view.h"

#include "admission/reservation_access.h"
#include "base/foreach.h"

/* What a view of one node for one job is built from. */
typedef struct {
    const Sched *sched;
    const Job *job;
    const NodeState *node;
    const Demand *demand;
    GPtrArray *own, *others; /* NodeReservation */
    Instant confined_until;  /* until then the job stays in the reservation that it names */
    bool is_inside;          /* the view is of its reservations alone, where no guard applies */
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

static bool is_active_at(const GPtrArray *reservations, Instant time, bool for_maintenance)
{
    FOR_EACH(const NodeReservation, reserved, reservations)
        if (reserved->reservation->is_maintenance == for_maintenance &&
            period_has(reserved->period, time))
            return true;
    return false;
}

/* Reduces `available` to `own`, plus what fits in `spare`, which is a load on a limit. */
static void confine(ResourceVector *available, const ResourceVector *own, ResourceVector spare,
                    const Demand *demand)
{
    for (int i = 0; i < VECTOR_DIMENSIONS; i++) {
        int64_t *left = &spare.of[MIN(i, RESOURCE_GPUS)];
        bool is_wanted = i < RESOURCE_GPUS || (demand->any_gpus && demand_accepts(demand, i)) ||
                         demand->load.of[i];
        int64_t beyond = is_wanted ? MAX(MIN(available->of[i] - own->of[i], *left), 0) : 0;
        *left -= beyond;
        available->of[i] = MIN(available->of[i], own->of[i] + beyond);
    }
}

/* Returns the most that all the limits let the job take on each of its nodes. */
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

/* Builds the view. What the job takes outside its reservations must fit `limits`, if not NULL. */
static void build_view(Timeline *timeline, const NodeView *view, const GPtrArray *limits)
{
    const Timeline *whole = &view->node->timeline;
    for (Instant time = view->sched->now, next; time != NEVER; time = next) {
        next = timeline_next_change(whole, time);
        ResourceVector own = unused_at(view->own, time, &next);
        ResourceVector kept = unused_at(view->others, time, &next);
        /* Jobs from before an approval may leave less free than the reservations have unused. */
        ResourceVector available = *timeline_free(whole, time);
        for (int i = 0; i < VECTOR_DIMENSIONS; i++)
            available.of[i] = MAX(available.of[i] - kept.of[i], MIN(available.of[i], own.of[i]));

        if (is_active_at(view->others, time, true))
            available = (ResourceVector){0};
        else if (view->is_inside || time < view->confined_until)
            confine(&available, &own, (ResourceVector){0}, view->demand);
        else if (limits)
            confine(&available, &own, spare_at(limits, view->job, time, &next), view->demand);
        timeline_append(timeline, time, &available,
                        !view->is_inside && timeline_is_guarded(whole, time));
    }
}

/* Limits may reduce a view to less than keep_per_gpu, so that is checked on a view without them. */
static Instant earliest_anywhere(const NodeView *view, const GPtrArray *limits, Period starts,
                                 ResourceVector *taken)
{
    g_auto(Timeline) open = {.keep = view->node->timeline.keep};
    build_view(&open, view, NULL);
    if (!limits || limits->len == 0)
        return timeline_earliest(&open, view->demand, starts.from, starts.until, taken);

    g_auto(Timeline) capped = {0};
    build_view(&capped, view, limits);
    for (Instant next = starts.from; next != NEVER;) {
        Instant start = timeline_earliest(&open, view->demand, next, starts.until, taken);
        if (start == NEVER)
            break;
        next = timeline_earliest(&capped, view->demand, start, starts.until, taken);
        if (next == start)
            return start;
    }
    return NEVER;
}

void reserved_view_candidate(const Sched *sched, const Job *job, const GPtrArray *limits,
                             Demand demand, Period starts, NodeCandidate *candidate)
{
    g_autoptr(GPtrArray) own = g_ptr_array_new();
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    const Reservation *named = decisions_reservation(sched->decisions, job->spec.reservation);
    const NodeState *node = &sched->nodes[candidate->node->index];
    NodeView view = {.sched = sched,
                     .job = job,
                     .node = node,
                     .demand = &demand,
                     .own = own,
                     .others = others,
                     .confined_until = named ? reservation_active_period(named).until : 0};
    FOR_EACH(NodeReservation, reserved, node->reservations) {
        bool serves = reservation_serves(sched->policy, reserved->reservation, job);
        g_ptr_array_add(serves && !reserved->closed ? own : others, reserved);
    }
    demand.leaves_keep &= !named;

    candidate->start =
        node->closed ? NEVER : earliest_anywhere(&view, limits, starts, &candidate->taken);
    candidate->fit = is_active_at(own, candidate->start, false) ? FIT_PARTLY_INSIDE : FIT_OUTSIDE;
    if (own->len == 0)
        return;

    g_auto(Timeline) inside = {.keep = node->timeline.keep};
    view.is_inside = true;
    build_view(&inside, &view, NULL);
    ResourceVector taken;
    Instant until = MIN(starts.until, candidate->start);
    Instant start = timeline_earliest(&inside, &demand, starts.from, until, &taken);
    if (start != NEVER)
        *candidate = (NodeCandidate){candidate->node, start, taken, FIT_INSIDE};
}

void reserved_view_limit(Timeline *timeline, const Sched *sched, const LimitState *limit,
                         const GPtrArray *reservations)
{
    for (Instant time = sched->now, next; time != NEVER; time = next) {
        next = timeline_next_change(&limit->timeline, time);
        ResourceVector allowed = *timeline_free(&limit->timeline, time);
        for (Resource resource = 0; resource < RESOURCE_JOBS; resource++)
            allowed.of[resource] = MAX(allowed.of[resource], 0);
        FOR_EACH(const NodeReservation, reserved, reservations) {
            ResourceVector size = load_without_types(reserved->size);
            resource_vector_add(&allowed, &size, period_has(reserved->period, time));
            next = MIN(next, timeline_next_change(&reserved->unused, time));
        }
        timeline_append(timeline, time, &allowed, false);
    }
}

#include "sched/reserved.h"

#include "admission/reservation_access.h"
#include "admission/shape.h"
#include "base/foreach.h"
#include "base/idset.h"

#include <string.h>

/* A recurring reservation has at most this many occurrences on the timelines, since each makes a
 * pass slower. Later ones are added as earlier ones end. */
enum { MAX_OCCURRENCES = 16 };

/* Returns a lower bound on the GPUs of a group that other reservations leave for `period`. */
static int64_t left_in_group(const Sched *sched, const Node *node, int group, Period period)
{
    int64_t left = gpu_set_count(node->gpu_groups[group]);
    FOR_EACH(const NodeReservation, reserved, sched->nodes[node->index].reservations)
        if (!reserved->reservation->is_maintenance && periods_meet(reserved->period, period))
            left -= reserved->size.of[RESOURCE_GPUS + group];
    return left;
}

/* Adds a part to `size`. A GPU type that has been split since the approval is spread over the new
 * types. GPUs of a type that the node no longer has are taken from its first type. */
static void add_part(ResourceVector *size, const Sched *sched, const Node *node,
                     const ReservedPart *part, Period period)
{
    size->of[RESOURCE_CPUS] += part->size.cpus;
    size->of[RESOURCE_MEMORY] += part->size.memory;
    int64_t wanted = part->size.gpus;
    int last = 0;
    for (int group = 0; wanted > 0 && group < node->gpu_group_count; group++) {
        if (!gpu_types_overlap(&node->machine, node_group_type(node, group), part->gpu_type))
            continue;
        int64_t *held = &size->of[RESOURCE_GPUS + group];
        int64_t left = left_in_group(sched, node, group, period) - *held;
        int64_t taken = CLAMP(left, 0, wanted);
        *held += taken;
        wanted -= taken;
        last = group;
    }
    size->of[RESOURCE_GPUS + last] += wanted;
}

static void refill(NodeReservation *reserved, Instant now)
{
    Instant from = MAX(reserved->period.from, now);
    timeline_reset(&reserved->unused, now, &(ResourceVector){0});
    timeline_book(&reserved->unused, from, reserved->period.until - from, &reserved->size, -1);
    reserved->closed = false;
}

void node_reservation_destroy(void *reserved)
{
    timeline_clear(&((NodeReservation *)reserved)->unused);
    g_free(reserved);
}

/* Adds a NodeReservation for each of the reservation's next occurrences. */
static void add_node_reservations(Sched *sched, const Reservation *reservation)
{
    Period periods[MAX_OCCURRENCES];
    int max_count = reservation->slurm.recurrence == RECURS_FLOATING ? 1 : MAX_OCCURRENCES;
    int count = 0;
    for (Instant time = sched->now; count < max_count; time = periods[count++].until) {
        periods[count] = reservation_next_active_period(reservation, time, sched->policy->zone);
        if (period_is_empty(periods[count]))
            break;
    }
    for (char **name = reservation->nodes; count > 0 && *name; name++) {
        const Node *node = name_table_find(&sched->policy->nodes, *name);
        if (!node)
            continue;
        ResourceVector size = {0};
        FOR_EACH(const ReservedPart, part, reservation->parts)
            if (g_str_equal(part->node, node->name))
                add_part(&size, sched, node, part, periods[0]);
        for (int i = 0; i < count; i++) {
            NodeReservation *reserved = NEW(NodeReservation, reservation, periods[i], size);
            refill(reserved, sched->now);
            g_ptr_array_add(sched->nodes[node->index].reservations, reserved);
            g_ptr_array_add(sched->reservations, reserved);
        }
    }
}

void reserved_rebuild(Sched *sched)
{
    g_array_set_size(sched->reserved_uses, 0);
    for (guint i = 0; i < sched->policy->nodes.all->len; i++)
        g_ptr_array_set_size(sched->nodes[i].reservations, 0);
    g_ptr_array_set_size(sched->reservations, 0);
    FOR_EACH(const Reservation, reservation, sched->decisions->reservations)
        add_node_reservations(sched, reservation);
}

static void book_use(const Sched *sched, const ReservedUse *use, int sign)
{
    Duration length = use->period.until - use->period.from;
    timeline_book(&use->reserved->unused, use->period.from, length, &use->load, sign);
    ResourceVector load = load_without_types(use->load);
    FOR_EACH(LimitState, limit, use->limits) {
        if (limit->reset_count != sched->reset_count) /* no waiting job is under it */
            continue;
        timeline_book(&limit->timeline, use->period.from, length, &load, -sign);
        if (use->period.from == sched->now)
            resource_vector_add(&limit->exempt, &load, sign);
    }
}

/* Appends a use. If it only continues the last use from index `first` on, it extends that. */
static void note_use(GArray *uses, guint first, const ReservedUse *use)
{
    ReservedUse *last = uses->len > first ? &g_array_index(uses, ReservedUse, uses->len - 1) : NULL;
    if (last && last->reserved == use->reserved && last->period.until == use->period.from &&
        memcmp(&last->load, &use->load, sizeof use->load) == 0)
        last->period.until = use->period.until;
    else if (memcmp(&use->load, &(ResourceVector){0}, sizeof use->load) != 0)
        g_array_append_vals(uses, use, 1);
}

static GPtrArray *serving_on(const Sched *sched, const Job *job, unsigned node)
{
    GPtrArray *serving = g_ptr_array_new();
    FOR_EACH(NodeReservation, reserved, sched->nodes[node].reservations)
        if (reservation_serves(sched->policy, reserved->reservation, job))
            g_ptr_array_add(serving, reserved);
    return serving;
}

void reserved_use(Sched *sched, const Job *job, unsigned node, Period period, ResourceVector load)
{
    if (sched->reservations->len == 0)
        return;
    g_autoptr(GPtrArray) serving = serving_on(sched, job, node);
    const GPtrArray *limits = queue_limits_of(sched->queue, job);
    guint first = sched->reserved_uses->len;
    for (Period step = period; step.from < period.until;
         step = (Period){step.until, period.until}) {
        FOR_EACH(const NodeReservation, reserved, serving)
            step.until = MIN(step.until, timeline_next_change(&reserved->unused, step.from));
        ResourceVector wanted = load;
        FOR_EACH(NodeReservation, reserved, serving) {
            const ResourceVector *unused = timeline_free(&reserved->unused, step.from);
            ReservedUse use = {.job = job, .limits = limits, .reserved = reserved, .period = step};
            for (int i = 0; i < VECTOR_DIMENSIONS; i++)
                use.load.of[i] = MIN(unused->of[i], wanted.of[i]);
            resource_vector_add(&wanted, &use.load, -1);
            note_use(sched->reserved_uses, first, &use);
        }
    }
    for (guint i = first; i < sched->reserved_uses->len; i++)
        book_use(sched, &g_array_index(sched->reserved_uses, ReservedUse, i), 1);
}

void reserved_release(Sched *sched, const Job *job)
{
    for (guint i = sched->reserved_uses->len; i-- > 0;)
        if (g_array_index(sched->reserved_uses, ReservedUse, i).job == job) {
            book_use(sched, &g_array_index(sched->reserved_uses, ReservedUse, i), -1);
            g_array_remove_index(sched->reserved_uses, i);
        }
}

char *reserved_note_start(Sched *sched, const Job *job)
{
    if (sched->reservations->len == 0)
        return NULL;
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(unsigned));
    FOR_EACH_ELEMENT(ReservedUse, use, sched->reserved_uses) {
        if (use->job != job)
            continue;
        use->job = NULL;
        if (use->period.from == sched->now)
            g_array_append_vals(ids, &(unsigned){use->reserved->reservation->id}, 1);
    }
    return idset_format(idset_sort(ids));
}

/* A running job on a node where it has reservations. */
typedef struct {
    const Job *job;
    const NodeAllocation *allocation;
    guint choices; /* how many reservations it may use there */
} ReservedJob;

/* Sorts jobs with fewer reservations first, and then older ones, so that no job loses its only
 * reservation to one that has another or that came later. */
static int by_claim(const void *first, const void *second)
{
    const ReservedJob *a = first;
    const ReservedJob *b = second;
    if (a->choices != b->choices)
        return COMPARE(a->choices, b->choices);
    return COMPARE(a->job->start_time, b->job->start_time);
}

void reserved_reset(Sched *sched)
{
    if (sched->reservations->len == 0)
        return;
    g_array_set_size(sched->reserved_uses, 0);
    FOR_EACH(NodeReservation, reserved, sched->reservations)
        refill(reserved, sched->now);

    g_autoptr(GArray) jobs = g_array_new(FALSE, FALSE, sizeof(ReservedJob));
    FOR_EACH(const Job, job, sched->running)
        FOR_EACH_ALLOCATION(allocation, job) {
            g_autoptr(GPtrArray) serving = serving_on(sched, job, allocation->node);
            if (serving->len > 0 && !job->stuck_since)
                g_array_append_vals(jobs, &(ReservedJob){job, allocation, serving->len}, 1);
        }
    g_array_sort(jobs, by_claim);
    FOR_EACH_ELEMENT(const ReservedJob, entry, jobs)
        reserved_use(sched, entry->job, entry->allocation->node,
                     (Period){sched->now, sched_expected_end(sched, entry->job)},
                     load_on_node(sched, entry->job, entry->allocation));
}

GPtrArray *reserved_near(const Sched *sched, const Job *job, bool serving)
{
    GPtrArray *found = g_ptr_array_new();
    const Partition *partition = name_table_find(&sched->policy->partitions, job->spec.partition);
    FOR_EACH(const Node, node, partition->nodes)
        FOR_EACH(NodeReservation, reserved, sched->nodes[node->index].reservations)
            if (reservation_serves(sched->policy, reserved->reservation, job) == serving &&
                shape_fits_node(&job->shape, partition, node))
                g_ptr_array_add(found, reserved);
    return found;
}

ResourceVector reserved_unused(const Sched *sched, const Job *job)
{
    ResourceVector sum = {0};
    if (sched->reservations->len == 0)
        return sum;
    g_autoptr(GPtrArray) reservations = reserved_near(sched, job, true);
    FOR_EACH(const NodeReservation, reserved, reservations)
        resource_vector_add(&sum, timeline_free(&reserved->unused, sched->now), !reserved->closed);
    return load_without_types(sum);
}

bool reserved_fits_inside(const Sched *sched, const Job *job)
{
    ResourceVector unused = reserved_unused(sched, job);
    ResourceVector needed = load_on_limits(job);
    for (Resource resource = 0; resource < RESOURCE_JOBS; resource++)
        if (needed.of[resource] > unused.of[resource])
            return false;
    return true;
}

void reserved_close(Sched *sched, const Job *job)
{
    g_autoptr(GPtrArray) reservations = reserved_near(sched, job, true);
    FOR_EACH(NodeReservation, reserved, reservations)
        reserved->closed = true;
}

static bool is_worse(const NodeReservation *a, const NodeReservation *b)
{
    int order = COMPARE(a->reservation->is_maintenance, b->reservation->is_maintenance);
    return order ? order > 0 : a->period.from < b->period.from;
}

const Reservation *reserved_obstacle(const Sched *sched, const Job *job)
{
    if (sched->reservations->len == 0)
        return NULL;
    Period run_period = {sched->now, sched->now + sched_occupancy(sched, job)};
    const NodeReservation *worst = NULL;
    g_autoptr(GPtrArray) reservations = reserved_near(sched, job, false);
    FOR_EACH(const NodeReservation, reserved, reservations)
        if (periods_meet(reserved->period, run_period) && (!worst || is_worse(reserved, worst)))
            worst = reserved;
    return worst ? worst->reservation : NULL;
}

bool reserved_fits_beside(const Sched *sched, const Job *job, Instant time)
{
    const Partition *partition = name_table_find(&sched->policy->partitions, job->spec.partition);
    int64_t nodes = 0;
    FOR_EACH(const Node, node, partition->nodes) {
        Resources needed = job->shape.each;
        FOR_EACH(const NodeReservation, reserved, sched->nodes[node->index].reservations)
            if (period_has(reserved->period, time) &&
                !reservation_serves(sched->policy, reserved->reservation, job))
                needed = resources_add(needed, reservation_size(reserved->reservation, node->name));
        nodes += shape_fits_node(&job->shape, partition, node) &&
                 resources_within(needed, node->machine.size);
    }
    return nodes >= job->shape.nodes;
}

#include "sched/timeline.h"

#include <string.h>

typedef struct {
    Instant from;
    ResourceVector free;
    bool guarded;
} Segment;

static Segment *segment_at(const Timeline *timeline, guint index)
{
    return &g_array_index(timeline->segments, Segment, index);
}

void timeline_reset(Timeline *timeline, Instant now, const ResourceVector *free)
{
    if (!timeline->segments)
        timeline->segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    g_array_set_size(timeline->segments, 1);
    *segment_at(timeline, 0) = (Segment){.from = now, .free = *free};
}

void timeline_clear(Timeline *timeline)
{
    g_clear_pointer(&timeline->segments, g_array_unref);
}

void timeline_append(Timeline *timeline, Instant from, const ResourceVector *free, bool guarded)
{
    if (!timeline->segments)
        timeline->segments = g_array_new(FALSE, FALSE, sizeof(Segment));
    g_array_append_vals(timeline->segments, &(Segment){from, *free, guarded}, 1);
}

/* Returns the index of the segment that contains `time`. */
static guint locate(const Timeline *timeline, Instant time)
{
    if (time <= segment_at(timeline, 0)->from) /* most searches are from now */
        return 0;
    guint low = 0;
    for (guint high = timeline->segments->len; high - low > 1;) {
        guint middle = (low + high) / 2;
        if (segment_at(timeline, middle)->from <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

const ResourceVector *timeline_free(const Timeline *timeline, Instant time)
{
    return &segment_at(timeline, locate(timeline, time))->free;
}

Instant timeline_next_change(const Timeline *timeline, Instant time)
{
    guint next = locate(timeline, time) + 1;
    return next < timeline->segments->len ? segment_at(timeline, next)->from : NEVER;
}

/* Returns the index of the segment that begins at `time`, and splits one if necessary. */
static guint split(Timeline *timeline, Instant time)
{
    guint index = locate(timeline, time);
    if (segment_at(timeline, index)->from == time)
        return index;
    Segment later = {.from = time, .free = segment_at(timeline, index)->free};
    g_array_insert_val(timeline->segments, index + 1, later);
    return index + 1;
}

static void take_from_segments(Timeline *timeline, guint first, guint end,
                               const ResourceVector *load, int sign)
{
    for (int i = 0; i < VECTOR_DIMENSIONS; i++) {
        int64_t amount = sign * load->of[i];
        for (Segment *segment = segment_at(timeline, first);
             amount && segment < segment_at(timeline, end); segment++)
            segment->free.of[i] -= amount;
    }
}

void timeline_book(Timeline *timeline, Instant start, Duration length, const ResourceVector *load,
                   int sign)
{
    guint first = split(timeline, start);
    take_from_segments(timeline, first, split(timeline, start + length), load, sign);
}

void timeline_occupy(Timeline *base, Instant end, const ResourceVector *load, int sign)
{
    guint after = split(base, end);
    take_from_segments(base, 0, after, load, sign);
    const Segment *next = segment_at(base, after);
    if (memcmp(&next[-1].free, &next->free, sizeof *load) == 0)
        g_array_remove_index(base->segments, after);
}

void timeline_resume(Timeline *timeline, const Timeline *base, Instant now, Duration delay)
{
    guint current = locate(base, now);
    timeline_reset(timeline, now, &segment_at(base, current)->free);
    g_array_append_vals(timeline->segments, segment_at(base, current + 1),
                        base->segments->len - current - 1);
    if (current == 0)
        return;
    ResourceVector overdue = segment_at(base, current)->free;
    resource_vector_add(&overdue, &segment_at(base, 0)->free, -1);
    timeline_book(timeline, now, delay, &overdue, 1);
}

void timeline_guard(Timeline *timeline, Instant start)
{
    guint index = split(timeline, start);
    segment_at(timeline, index)->guarded = true;
}

bool timeline_is_guarded(const Timeline *timeline, Instant start)
{
    const Segment *segment = segment_at(timeline, locate(timeline, start));
    return segment->guarded && segment->from == start;
}

/* Returns whether the demand fits, and gives its GPUs their types in `*taken`. A smaller policy can
 * leave a negative amount free, which blocks only jobs that need that resource. */
static bool take_from(const ResourceVector *free, const Demand *demand, ResourceVector *taken)
{
    *taken = demand->load;
    int64_t untyped = demand->any_gpus;
    for (int i = 0; i < VECTOR_DIMENSIONS; i++) {
        if (taken->of[i] > MAX(free->of[i], 0))
            return false;
        int64_t more =
            demand_accepts(demand, i) ? CLAMP(free->of[i] - taken->of[i], 0, untyped) : 0;
        taken->of[i] += more;
        untyped -= more;
    }
    return untyped == 0;
}

/* A job that takes no more than is kept for its own GPUs leaves the others no worse off. */
static bool leaves_enough(int64_t free, int64_t taken, int64_t keep, int64_t own_gpus,
                          int64_t free_gpus)
{
    return taken <= keep * own_gpus || free - taken >= keep * (free_gpus - own_gpus);
}

static bool leaves_keep(const Timeline *timeline, const ResourceVector *free, const Demand *demand)
{
    const ResourceVector *load = &demand->load;
    int64_t own_gpus = demand->any_gpus;
    int64_t free_gpus = 0;
    for (int i = RESOURCE_GPUS; i < VECTOR_DIMENSIONS; i++) {
        own_gpus += load->of[i];
        free_gpus += MAX(free->of[i], 0);
    }
    return leaves_enough(free->of[RESOURCE_CPUS], load->of[RESOURCE_CPUS], timeline->keep.cpus,
                         own_gpus, free_gpus) &&
           leaves_enough(free->of[RESOURCE_MEMORY], load->of[RESOURCE_MEMORY],
                         timeline->keep.memory, own_gpus, free_gpus);
}

/* A search spends its time comparing segments with a Need, so that is kept small. */
typedef struct {
    int64_t cpus, memory;    /* INT64_MIN for none */
    const Demand *with_gpus; /* NULL if it has none */
} Need;

static Need need_of(const Demand *demand)
{
    const int64_t *load = demand->load.of;
    int64_t gpus = demand->any_gpus;
    for (int i = RESOURCE_GPUS; i < VECTOR_DIMENSIONS; i++)
        gpus += load[i];
    return (Need){load[RESOURCE_CPUS] ? load[RESOURCE_CPUS] : INT64_MIN,
                  load[RESOURCE_MEMORY] ? load[RESOURCE_MEMORY] : INT64_MIN, gpus ? demand : NULL};
}

static inline bool has_gpus(const ResourceVector *free, const Demand *demand)
{
    int64_t spare = 0;
    int64_t lowest = 0;
    for (int i = RESOURCE_GPUS; i < VECTOR_DIMENSIONS; i++) {
        int64_t left = MAX(free->of[i], 0) - demand->load.of[i];
        spare += demand_accepts(demand, i) ? left : 0;
        lowest = MIN(lowest, left);
    }
    return lowest == 0 && spare >= demand->any_gpus;
}

static inline bool need_fits(const Segment *segment, Need need)
{
    return need.cpus <= segment->free.of[RESOURCE_CPUS] &&
           need.memory <= segment->free.of[RESOURCE_MEMORY] &&
           (!need.with_gpus || has_gpus(&segment->free, need.with_gpus));
}

/* Tries a start within the segment `first`, which has enough free. Returns `first` if the job fits
 * for its whole length, and otherwise the next segment to try. */
static const Segment *try_start(const Timeline *timeline, const Demand *demand, Need need,
                                const Segment *first, Instant start, ResourceVector *taken)
{
    if (demand->leaves_keep && !leaves_keep(timeline, &first->free, demand))
        return first + 1;
    const Segment *last = segment_at(timeline, timeline->segments->len - 1);
    const Segment *segment = first + 1;
    for (Instant end = start + demand->length; segment <= last && segment->from < end; segment++) {
        if (!need_fits(segment, need))
            return segment + 1;
        if (segment->guarded && !leaves_keep(timeline, &segment->free, demand))
            return segment;
    }
    /* A job keeps its GPUs, so the same types must be free throughout. */
    ResourceVector lowest = first->free;
    while (demand->any_gpus && --segment > first)
        for (int i = RESOURCE_GPUS; i < VECTOR_DIMENSIONS; i++)
            lowest.of[i] = MIN(lowest.of[i], segment->free.of[i]);
    return take_from(&lowest, demand, taken) ? first : first + 1;
}

Instant timeline_earliest(const Timeline *timeline, const Demand *demand, Instant from,
                          Instant until, ResourceVector *taken)
{
    Need need = need_of(demand);
    const Segment *last = segment_at(timeline, timeline->segments->len - 1);
    const Segment *segment = segment_at(timeline, locate(timeline, from));
    while (segment <= last && segment->from <= until && from <= until) {
        if (!need_fits(segment, need)) {
            segment++;
            continue;
        }
        Instant start = MAX(segment->from, from);
        const Segment *next = try_start(timeline, demand, need, segment, start, taken);
        if (next == segment)
            return start;
        segment = next;
    }
    return NEVER;
}

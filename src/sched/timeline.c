#include "sched/timeline.h"

typedef struct {
    Instant from;
    Load free;
    bool guarded;
} Step;

static Step *step_at(const Timeline *timeline, guint index)
{
    return &g_array_index(timeline->steps, Step, index);
}

void load_add(Load *sum, const Load *load, int sign)
{
    for (int i = 0; i < LOAD_DIMENSIONS; i++)
        sum->of[i] += sign * load->of[i];
}

void timeline_reset(Timeline *timeline, Instant now, const Load *free)
{
    if (!timeline->steps)
        timeline->steps = g_array_new(FALSE, FALSE, sizeof(Step));
    g_array_set_size(timeline->steps, 1);
    *step_at(timeline, 0) = (Step){.from = now, .free = *free};
}

void timeline_clear(Timeline *timeline)
{
    g_clear_pointer(&timeline->steps, g_array_unref);
}

void timeline_append(Timeline *timeline, Instant from, const Load *free, bool guarded)
{
    if (!timeline->steps)
        timeline->steps = g_array_new(FALSE, FALSE, sizeof(Step));
    g_array_append_vals(timeline->steps, &(Step){from, *free, guarded}, 1);
}

/* The step in which `time` falls. */
static guint locate(const Timeline *timeline, Instant time)
{
    guint low = 0;
    for (guint high = timeline->steps->len; high - low > 1;) {
        guint middle = (low + high) / 2;
        if (step_at(timeline, middle)->from <= time)
            low = middle;
        else
            high = middle;
    }
    return low;
}

const Load *timeline_free(const Timeline *timeline, Instant time)
{
    return &step_at(timeline, locate(timeline, time))->free;
}

Instant timeline_next_change(const Timeline *timeline, Instant time)
{
    guint next = locate(timeline, time) + 1;
    return next < timeline->steps->len ? step_at(timeline, next)->from : NEVER;
}

/* The step that begins at `time`, made by splitting one if need be. */
static guint split(Timeline *timeline, Instant time)
{
    guint index = locate(timeline, time);
    if (step_at(timeline, index)->from == time)
        return index;
    Step rest = {.from = time, .free = step_at(timeline, index)->free};
    g_array_insert_val(timeline->steps, index + 1, rest);
    return index + 1;
}

void timeline_release(Timeline *timeline, Instant time, const Load *load)
{
    for (guint i = split(timeline, time); i < timeline->steps->len; i++)
        load_add(&step_at(timeline, i)->free, load, 1);
}

void timeline_book(Timeline *timeline, Instant start, Duration length, const Load *load, int sign)
{
    guint first = split(timeline, start);
    guint end = split(timeline, start + length);
    for (guint i = first; i < end; i++)
        load_add(&step_at(timeline, i)->free, load, -sign);
}

void timeline_guard(Timeline *timeline, Instant start)
{
    guint index = split(timeline, start);
    step_at(timeline, index)->guarded = true;
}

bool timeline_is_guarded(const Timeline *timeline, Instant start)
{
    const Step *step = step_at(timeline, locate(timeline, start));
    return step->guarded && step->from == start;
}

void timeline_drop_guards(Timeline *timeline)
{
    for (guint i = 0; i < timeline->steps->len; i++)
        step_at(timeline, i)->guarded = false;
}

/* A smaller policy can leave less than nothing free, which stops only those who need some. */
static bool take_from(const Load *free, const Demand *demand, Load *taken)
{
    *taken = demand->load;
    int64_t untyped = demand->any_gpus;
    for (int i = 0; i < LOAD_DIMENSIONS; i++) {
        if (taken->of[i] > MAX(free->of[i], 0))
            return false;
        int64_t more = i < RESOURCE_GPUS ? 0 : CLAMP(free->of[i] - taken->of[i], 0, untyped);
        taken->of[i] += more;
        untyped -= more;
    }
    return untyped == 0;
}

static bool leaves_keep(const Timeline *timeline, const Load *free, const Demand *demand)
{
    Load left = *free;
    load_add(&left, &demand->load, -1);
    int64_t gpus = -demand->any_gpus;
    for (int i = RESOURCE_GPUS; i < LOAD_DIMENSIONS; i++)
        gpus += MAX(left.of[i], 0);
    return left.of[RESOURCE_CPUS] >= timeline->keep.cpus * gpus &&
           left.of[RESOURCE_MEMORY] >= timeline->keep.memory * gpus;
}

/* Tries a start within step `first`. Returns `first` if it fits, or else the next step to try. */
static guint try_start(const Timeline *timeline, const Demand *demand, guint first, Instant start,
                       Load *taken)
{
    Load least = step_at(timeline, first)->free;
    if (demand->leaves_keep && !leaves_keep(timeline, &least, demand))
        return first + 1;
    for (guint i = first;
         i < timeline->steps->len && step_at(timeline, i)->from < start + demand->length; i++) {
        const Step *step = step_at(timeline, i);
        if (!take_from(&step->free, demand, taken))
            return i + 1;
        if (step->guarded && i > first && !leaves_keep(timeline, &step->free, demand))
            return i;
        for (int dimension = RESOURCE_GPUS; dimension < LOAD_DIMENSIONS; dimension++)
            least.of[dimension] = MIN(least.of[dimension], step->free.of[dimension]);
    }
    /* A job keeps its GPUs, so the same types must be free throughout. */
    return take_from(&least, demand, taken) ? first : first + 1;
}

Instant timeline_earliest(const Timeline *timeline, const Demand *demand, Instant from,
                          Instant until, Load *taken)
{
    for (guint first = locate(timeline, from); first < timeline->steps->len;) {
        Instant start = MAX(step_at(timeline, first)->from, from);
        if (start > until)
            break;
        guint next = try_start(timeline, demand, first, start, taken);
        if (next == first)
            return start;
        first = next;
    }
    return NEVER;
}

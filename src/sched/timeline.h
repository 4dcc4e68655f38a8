/* timeline.h - how much of something is free from now on, if every job runs to its limit.
 *
 * Each node has a timeline, and so has each limit. */
#pragma once

#include "base/duration.h"
#include "model/machine.h"

enum { VECTOR_DIMENSIONS = RESOURCE_GPUS + MAX_GPU_TYPES };
G_STATIC_ASSERT((int)RESOURCE_COUNT <= VECTOR_DIMENSIONS);

/* Indexed by Resource. On a node, each of its GPU types has an entry, from RESOURCE_GPUS on. */
typedef struct {
    int64_t of[VECTOR_DIMENSIONS];
} ResourceVector;

typedef struct {
    ResourceVector load;
    int64_t any_gpus; /* besides those in `load`, of whichever types are free */
    unsigned barred;  /* bit i is set if `any_gpus` may not be taken from the load's entry i */
    Duration length;
    bool leaves_keep; /* when it starts, it must leave `keep` for each free GPU */
} Demand;

typedef struct {
    GArray *segments; /* by time; the last one lasts for ever */
    Resources keep;   /* the CPUs and memory that are kept for each free GPU */
} Timeline;

/* Returns whether entry `i` of a load is a type that `any_gpus` may be taken from. */
static inline bool demand_accepts(const Demand *demand, int i)
{
    return i >= RESOURCE_GPUS && !(demand->barred >> i & 1);
}

static inline void resource_vector_add(ResourceVector *sum, const ResourceVector *load, int sign)
{
    for (int i = 0; i < VECTOR_DIMENSIONS; i++)
        sum->of[i] += sign * load->of[i];
}

/* Makes the timeline one segment, with `free` from `now` on. It accepts a zeroed timeline. */
void timeline_reset(Timeline *timeline, Instant now, const ResourceVector *free);
void timeline_clear(Timeline *timeline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Timeline, timeline_clear)

/* Builds a zeroed timeline one segment at a time, in order of time. */
void timeline_append(Timeline *timeline, Instant from, const ResourceVector *free, bool guarded);

/* Returns what is free at `time`. */
const ResourceVector *timeline_free(const Timeline *timeline, Instant time);

/* Returns when the next segment after `time` begins, or NEVER. */
Instant timeline_next_change(const Timeline *timeline, Instant time);

/* A base is a timeline of the running jobs alone, from ALWAYS on, that lasts from pass to pass.
 * This takes `load` of it until a job's end (sign 1), or gives that back (sign -1). */
#define ALWAYS INT64_MIN
void timeline_occupy(Timeline *base, Instant end, const ResourceVector *load, int sign);

/* Copies a base from `now` on. Jobs that should have ended hold their load for `delay` more. */
void timeline_resume(Timeline *timeline, const Timeline *base, Instant now, Duration delay);

/* Returns the first start from `from` to `until` at which `demand` fits for its whole length, or
 * NEVER. `*taken` is then what it would take, with its `any_gpus` given their types. */
Instant timeline_earliest(const Timeline *timeline, const Demand *demand, Instant from,
                          Instant until, ResourceVector *taken);

/* Takes `load` (sign 1) or gives it back (sign -1). */
void timeline_book(Timeline *timeline, Instant start, Duration length, const ResourceVector *load,
                   int sign);

/* Marks the start of a booking that must leave `keep`, so that no later one uses that up. */
void timeline_guard(Timeline *timeline, Instant start);
bool timeline_is_guarded(const Timeline *timeline, Instant start);

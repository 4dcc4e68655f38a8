/* plan.h - finding room for a job on the timelines of its nodes and its limits at once. */
#pragma once

#include "sched/internal.h"

typedef enum {
    BOOKING_PLAN,    /* hardware and limits, protected from jobs of lower priority */
    BOOKING_PROMISE, /* a plan that is protected from every job, and from pass to pass */
    BOOKING_HOLD,    /* one limit, and no hardware */
    BOOKING_RECLAIM, /* hardware alone, for an instant; see reclaim.h */
} BookingKind;

/* Reference-counted, with g_rc_box. */
struct Booking {
    BookingKind kind;
    Job *job;
    const GPtrArray *limits; /* the job's LimitStates */
    const LimitState *held;  /* for a hold, the one of them that it books */
    Instant start;
    int64_t part_count; /* 0 for a hold */
    struct {
        unsigned node;
        ResourceVector load;
    } parts[];
};
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Booking, g_rc_box_release)

/* A search for room, among the starts from `from` to `until`. */
typedef struct {
    Job *job;
    const Bucket *bucket;
    Instant from, until;
    bool waives_keep;
    bool only_to_start; /* ignore how long the job would stay */
    bool ignores_reservations;
} Search;

/* Redraws the timelines from the running jobs alone, at `sched->now`. */
void plan_reset(Sched *sched);

/* The earliest start that all of the job's limits allow, or NEVER. */
Instant plan_earliest_within_limits(const Sched *sched, const Search *search);

/* Whether one of the job's limits has room for it at `from`. */
bool plan_fits_limit(const Sched *sched, const Search *search, const LimitState *limit);

/* Whether the nodes have room at `from`, whatever the limits say. */
bool plan_fits_hardware(const Sched *sched, const Search *search);

/* The earliest start that the limits and the nodes allow, as a BOOKING_PLAN that is not booked yet;
 * or NULL. */
Booking *plan_find(const Sched *sched, const Search *search);

/* A booking that is not booked yet. Its parts are the caller's to fill in. */
Booking *plan_create(BookingKind kind, const Search *search, Instant start, int64_t part_count);

/* Whether the timelines still have room for a booking from an earlier pass. */
bool plan_has_room(const Sched *sched, const Booking *booking);

/* Puts a booking on the timelines (sign 1), or takes a promise off them (sign -1). */
void plan_book(Sched *sched, const Booking *booking, int sign);

/* plan.h - finding a start for a job on the timelines of its nodes and its limits at once. */
#pragma once

#include "sched/internal.h"

typedef enum {
    BOOKING_PLAN,    /* hardware and limits, protected from jobs of lower priority */
    BOOKING_PROMISE, /* a plan that is protected from every job, and from pass to pass */
    BOOKING_LIMIT,   /* one limit, and no hardware */
    BOOKING_RECLAIM, /* hardware alone, for an instant; see reclaim.c */
} BookingKind;

typedef struct {
    unsigned node;
    ResourceVector load;
} BookingPart;

/* A booking is reference-counted, with g_rc_box. */
struct Booking {
    BookingKind kind;
    Job *job;
    const GPtrArray *limits;        /* the job's LimitStates */
    const LimitState *booked_limit; /* for BOOKING_LIMIT, the one of them that it books */
    Instant start;
    int64_t part_count; /* 0 for BOOKING_LIMIT */
    BookingPart parts[];
};
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Booking, g_rc_box_release)

/* A search for a start between `from` and `until`, both included. */
typedef struct {
    Job *job;
    const Bucket *bucket;
    Instant from, until;
    bool waives_keep;
    bool only_to_start; /* ignore how long the job would run */
    bool ignores_reservations;
} Search;

static inline Search search_now(const Sched *sched, const Bucket *bucket, Job *job)
{
    return (Search){job, bucket, sched->now, sched->now};
}

/* Rebuilds the timelines from the running jobs alone, at `sched->now`. */
void plan_reset(Sched *sched);

/* Returns the earliest start from `from` on that all of the job's limits allow, or NEVER. */
Instant plan_earliest_within_limits(const Sched *sched, const Search *search, Instant from);

/* Returns whether the job fits one of its limits at the start of the search. */
bool plan_fits_limit(const Sched *sched, const Search *search, const LimitState *limit);

/* Returns whether the job fits the nodes at the start of the search, ignoring its limits. */
bool plan_fits_hardware(const Sched *sched, const Search *search);

/* Returns an unbooked plan for the earliest start that the limits and the nodes allow, or NULL. */
Booking *plan_find(const Sched *sched, const Search *search);

/* Returns a booking that is not booked yet. The caller fills in its parts. */
Booking *plan_create(BookingKind kind, const Search *search, Instant start, int64_t part_count);

/* Returns whether a booking from an earlier pass still fits the timelines. */
bool plan_still_fits(const Sched *sched, const Booking *booking);

/* Puts a booking on the timelines (sign 1), or takes a promise off them (sign -1). */
void plan_book(Sched *sched, const Booking *booking, int sign);

/* Returns an unbooked BOOKING_RECLAIM for a job that has just been given `plan`. NULL if the owner
 * is not far under their share, or if that hardware would never be enough. */
Booking *reclaim_find(const Sched *sched, const Bucket *bucket, const Booking *plan);

/* Returns whether the last pass made the booking before the job's turn came. */
bool ahead_booked_before(const Sched *sched, const Booking *booking, const Job *job);

/* Adds a JobsAhead, in order, for each association whose jobs compete with `job` and come first. */
void ahead_find(Sched *sched, const Job *job, GArray *ahead);

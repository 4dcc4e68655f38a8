/* plan.h - finding room for a job on the timelines of its nodes and its owner's caps at once. */
#pragma once

#include "sched/internal.h"

typedef enum {
    BOOKING_PLAN,    /* hardware and caps, protected from jobs of lower priority */
    BOOKING_PROMISE, /* likewise, from every job, and from pass to pass */
    BOOKING_HOLD,    /* caps alone */
    BOOKING_RECLAIM, /* hardware alone, for an instant; see reclaim.h */
} BookingKind;

/* Reference-counted, with g_rc_box. */
struct Booking {
    BookingKind kind;
    Job *job;
    CapState *caps;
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

/* The earliest start that the owner's caps allow, or NEVER. */
Instant plan_earliest_within_caps(const Sched *sched, const Search *search);

/* Whether the nodes have room at `from`, caps aside. */
bool plan_fits_hardware(const Sched *sched, const Search *search);

/* The earliest start that both allow, as a BOOKING_PLAN that is not booked yet; or NULL. */
Booking *plan_find(const Sched *sched, const Search *search);

/* A booking that is not booked yet. Its parts are the caller's to fill in. */
Booking *plan_create(BookingKind kind, const Search *search, Instant start, int64_t part_count);

/* Whether the timelines still have room for a booking from an earlier pass. */
bool plan_has_room(const Sched *sched, const Booking *booking);

/* Puts a booking on the timelines (sign 1), or takes a promise off them (sign -1). */
void plan_book(Sched *sched, const Booking *booking, int sign);

/* Without backfill, a job that waits shuts out every later job that could take from it. */
void plan_close(Sched *sched, const Bucket *bucket, bool hardware_too);

/* crowd.h - the jobs that have something in common, such as their user: how many wait and run, and
 * how the last ones fared. Times are seconds. */
#pragma once

#include "forecast/easy.h"
#include "forecast/traits.h"

typedef enum { CROWD_ALL, CROWD_QUEUE, CROWD_SHAPE, CROWD_USER, CROWD_KIND, CROWD_COUNT } CrowdKind;

typedef struct {
    GQueue waiting; /* Members, as they came */
    Size queued, running, peak;
    double queued_time, queued_work;    /* by their limits */
    double running_count, running_ends; /* the latter summed over CPUs */
    double last_submit, last_start;
    double last_wait, mean_wait, mean_error; /* as log_of_wait; the error is the simulation's */
    double starts, submissions, usage;       /* recent ones, as of the last of their kind */
    double mean_length;                      /* NAN, like the waits, until there is one */
} Crowd;

typedef struct {
    Size size;
    double limit, submit, start;
    double simulated; /* the log_of_wait that was expected */
    bool is_passed;   /* by a later job that was no easier to place */
    Crowd *crowds[CROWD_COUNT];
    GList links[CROWD_COUNT];
} Member;

Crowd *crowd_create(void);

/* Each tells all the member's crowds. */
void crowds_submit(Member *member);
void crowds_leave_queue(Member *member);
void crowds_start(Member *member);
void crowds_end(Member *member, double now);

double crowd_usage(const Crowd *crowd, double now);

/* For a member that is about to be submitted. */
void crowd_describe(const Crowd *crowd, const Member *member, Traits *traits);

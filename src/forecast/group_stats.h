/* group_stats.h - the jobs that have something in common, such as their user: how many wait and
 * run, and how long the last ones took. Times are seconds. */
#pragma once

#include "forecast/easy.h"
#include "forecast/features.h"

typedef enum { GROUP_ALL, GROUP_QUEUE, GROUP_SHAPE, GROUP_USER, GROUP_KIND, GROUP_COUNT } GroupKind;

typedef struct {
    GQueue waiting; /* QueuedJobs, in order of arrival */
    Size queued, running, peak;
    double queued_time, queued_work;    /* by their limits */
    double running_count, running_ends; /* the ends are summed over CPUs */
    double last_submit, last_start;
    double last_wait, mean_wait, mean_error; /* as log_of_wait; the error is the simulation's */
    double starts, submissions, usage;       /* each decayed to the last such event */
    double mean_length;                      /* NAN, like the waits, until there is one */
} GroupStats;

typedef struct {
    Size size;
    double limit, submit, start;
    double simulated; /* the log_of_wait that was expected */
    bool is_passed;   /* a later job that was no smaller started first */
    GroupStats *groups[GROUP_COUNT];
    GList links[GROUP_COUNT];
} QueuedJob;

GroupStats *group_stats_create(void);

/* The functions that take a QueuedJob update all of its groups. */
void group_stats_submit(QueuedJob *queued);
void group_stats_leave_queue(QueuedJob *queued);
void group_stats_start(QueuedJob *queued);
void group_stats_end(QueuedJob *queued, double now);

double group_stats_usage(const GroupStats *group, double now);

/* Adds the group's features for a job that is about to be submitted. */
void group_stats_describe(const GroupStats *group, const QueuedJob *queued, Features *features);

/* meter.h - measuring a job from its monitor.
 *
 * CPU time and storage traffic come from counters that outlast the job's processes, so the totals
 * are whole however short it was. Memory has no such counter without the page cache in it, so its
 * peak is the highest of three figures, none of which overstates it: the sums that were sampled,
 * the peak of the largest process less the files that it was seen to map, and the cgroup's peak
 * less all that it could have cached. */
#pragma once

#include "confine/sandbox.h"

/* A zeroed one is ready. */
typedef struct {
    Sample sample;
    GArray *pids;
    int64_t pulse; /* it moves whenever a process of the job runs; 0 forces a full look */
    bool is_asleep;
    int64_t most_mapped;   /* of files, by one process */
    Duration unsettled_at; /* how far into the run its memory last grew fast */

    /* Dividing shared pages among their processes is slow, so the last result is scaled. */
    int64_t resident_then, divided_then;
} Meter;

/* Takes a reading, and puts stray threads back on the job's cores. False if the job is over a
 * memory limit that the kernel does not enforce. */
bool meter_sample(Meter *meter, const Sandbox *sandbox, Duration elapsed);

/* How long until the next look: often while the job is young or its memory grows. */
Duration meter_sample_interval(const Meter *meter);

/* The totals, once every process has been collected. Frees what the meter holds. */
Sample meter_finish(Meter *meter, const Sandbox *sandbox, Duration elapsed);

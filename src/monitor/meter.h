/* meter.h - measuring a job from its monitor.
 *
 * CPU time and storage traffic come from counters that outlast the job's processes, so the totals
 * are whole however short it was. Memory has no such counter without the page cache in it, so its
 * peak is the highest of three values, none of which overstates it: the sums that were sampled,
 * the peak of the largest process less the files that it was seen to map, and the cgroup's peak
 * less all that it could have cached. */
#pragma once

#include "confine/sandbox.h"

/* A zeroed meter is ready. */
typedef struct {
    Sample sample;
    GArray *pids;
    int64_t cpu_clock; /* It moves whenever the job runs; 0 forces a full sample. */
    bool is_asleep;
    int64_t max_mapped; /* of files, by one process */
    Duration grew_at;   /* how far into the run its memory last grew fast */

    /* Dividing shared pages among their processes is slow, so the last result is scaled. */
    int64_t last_resident, last_pss;
} Meter;

/* Takes a sample, and puts stray threads back on the job's cores. Returns false if the job is over
 * a memory limit that the kernel does not enforce. */
bool meter_sample(Meter *meter, const Sandbox *sandbox, Duration elapsed);

/* Returns the time to the next sample. It is short while the job is new or its memory grows. */
Duration meter_sample_interval(const Meter *meter);

/* Returns the totals, once every process has been collected, and frees what the meter holds. */
Sample meter_finish(Meter *meter, const Sandbox *sandbox, Duration elapsed);

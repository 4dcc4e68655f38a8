/* queue_status.h - the priority of a waiting job, and what its bucket waits for. */
#pragma once

#include "sched/internal.h"

/* What keeps a bucket's jobs out of the pass altogether: a drain, their array's throttle, their
 * quota, or the lack of the reservation that they need. */
WaitReason sched_bucket_blocked(const Sched *sched, const Bucket *bucket);

/* Whether a bucket's jobs wait only for hardware or for their turn. */
bool sched_wants_hardware(const Sched *sched, const Bucket *bucket);

/* The job's priority at the last pass. */
double sched_priority(const Sched *sched, const Bucket *bucket, const Job *job);

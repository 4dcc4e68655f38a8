/* capacity.h - demand against capacity, month by month and six months ahead.
 *
 * Demand is what would have been in use had every job started as soon as it could. Unlike use it
 * can pass capacity; unlike the queue's length it counts each job's work once. */
#pragma once

#include "base/json.h"
#include "model/reservation.h"
#include "policy/policy.h"

typedef struct Capacity Capacity;

Capacity *capacity_create(const Policy *policy, Period period);
void capacity_add(Capacity *capacity, const Job *job, Instant now);

/* Frees `capacity`, and returns an object with "cpus" and "gpus". "gpus" may be null. */
json_t *capacity_finish(Capacity *capacity);

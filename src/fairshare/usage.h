/* usage.h - use that decays, in closed form. Amounts are billing-seconds, Slurm's RawUsage. */
#pragma once

#include "model/job.h"

typedef struct {
    double amount;
    Instant as_of;
} Usage;

/* Returns what is left of `usage` at `now`. It never grows, even if the clock is set back. */
double usage_at(Usage usage, Instant now, Duration half_life);

/* Returns what a job has used by `now`, with each moment of it decayed since that moment. */
Usage usage_of_job(const Job *job, Instant now, Duration half_life);

Usage usage_add(Usage a, Usage b, Duration half_life);

/* The last promised job that started; see sched/promise_cost.h. */
typedef struct {
    Instant start;
    Duration site_time; /* as if it had the whole site */
} PromiseCost;

/* The use of any number of running jobs, brought up to date in one step. */
typedef struct {
    Usage so_far;
    double rate;     /* billing a second */
    double upcoming; /* what the jobs will use in their next hours; see group_first.h */
    int64_t jobs;
} Accrual;

double accrual_at(const Accrual *accrual, Instant now, Duration half_life);

/* Adds a running job with all that it has used by `now` (sign 1), or takes that out (sign -1). */
void accrual_change(Accrual *accrual, const Job *job, int sign, Instant now, Duration half_life);

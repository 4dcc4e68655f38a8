#include "sched/usage.h"

#include <math.h>

double usage_at(Usage usage, Instant now, Duration half_life)
{
    return usage.amount * exp2(-(double)MAX(now - usage.as_of, 0) / (double)half_life);
}

Usage usage_of_job(const Job *job, Instant now, Duration half_life)
{
    Duration elapsed = job_elapsed(job, now);
    double mean_life = (double)half_life / G_LN2;
    /* expm1 keeps the digits of a run that is tiny beside the half-life. */
    double seconds = -expm1(-(double)elapsed / mean_life) * mean_life / SECOND;
    return (Usage){job->billing * job->usage_factor * seconds, job->start_time + elapsed};
}

Usage usage_add(Usage a, Usage b, Duration half_life)
{
    Instant latest = MAX(a.as_of, b.as_of);
    return (Usage){usage_at(a, latest, half_life) + usage_at(b, latest, half_life), latest};
}

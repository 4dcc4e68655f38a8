#include "fairshare/usage.h"

#include <math.h>

/* How much of a running job's future counts as upcoming use. Its time limit plays no part, since a
 * short job is usually followed by another. */
#define LOOK_AHEAD (6 * HOUR)

double usage_at(Usage usage, Instant now, Duration half_life)
{
    return usage.amount * exp2(-(double)MAX(now - usage.as_of, 0) / (double)half_life);
}

/* Returns what is left after using one unit a second for `elapsed`. */
static double decayed_seconds(Duration elapsed, Duration half_life)
{
    double mean_life = (double)half_life / G_LN2;
    /* expm1 keeps the digits of a run that is tiny beside the half-life. */
    return -expm1(-(double)elapsed / mean_life) * mean_life / SECOND;
}

Usage usage_of_job(const Job *job, Instant now, Duration half_life)
{
    Duration elapsed = job_elapsed(job, now);
    return (Usage){job->billing * job->usage_factor * decayed_seconds(elapsed, half_life),
                   job->start_time + elapsed};
}

Usage usage_add(Usage a, Usage b, Duration half_life)
{
    Instant latest = MAX(a.as_of, b.as_of);
    return (Usage){usage_at(a, latest, half_life) + usage_at(b, latest, half_life), latest};
}

double accrual_at(const Accrual *accrual, Instant now, Duration half_life)
{
    if (!accrual->jobs)
        return 0;
    double seconds = decayed_seconds(MAX(now - accrual->so_far.as_of, 0), half_life);
    double amount = usage_at(accrual->so_far, now, half_life) + accrual->rate * seconds;
    return MAX(amount, 0);
}

void accrual_change(Accrual *accrual, const Job *job, int sign, Instant now, Duration half_life)
{
    now = MAX(now, MAX(accrual->so_far.as_of, job->start_time));
    double own = usage_at(usage_of_job(job, now, half_life), now, half_life);
    accrual->so_far = (Usage){accrual_at(accrual, now, half_life) + sign * own, now};
    double rate = job->stuck_since ? 0 : sign * job->billing * job->usage_factor;
    accrual->rate += rate;
    accrual->upcoming += rate * decayed_seconds(LOOK_AHEAD, half_life);
    accrual->jobs += sign;
    if (accrual->jobs == 0) /* so that no rounding is left over */
        *accrual = (Accrual){0};
}

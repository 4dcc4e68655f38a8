#include "forecast/futures.h"

#include "base/each.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_DRAWS = 5 };

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static Spread spread_of(double *waits, int count)
{
    qsort(waits, count, sizeof *waits, by_value);
    Spread spread = {.least = waits[0], .most = waits[count - 1]};
    for (int at = 0; at < PERCENTILES; at++)
        spread.range.at[at] = waits[(int)(percentile_level(at) * count)];
    return spread;
}

static double wait_until(Instant start, Instant now)
{
    return !start || start - now >= UNLIMITED / 2 ? INFINITY : (double)(start - now) / SECOND;
}

Spread *futures_survey(const Present *present, const Habits *habits, guint first, Effort effort)
{
    guint count = present->jobs->len - first;
    g_autoptr(GPtrArray) futures = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Sched) fork = sched_fork(present->sched);
    sched_be_terse(fork);
    Rollout rollout = {present,       fork, habits, first, .most_work = effort.work / FEWEST_DRAWS,
                       effort.is_moot};
    for (int64_t work = 0;
         rollout.draw < FEWEST_DRAWS || (rollout.draw < effort.most_draws && work < effort.work);
         rollout.draw++) {
        Starts *starts = g_new(Starts, MAX(count, 1));
        work += rollout_run(&rollout, starts);
        g_ptr_array_add(futures, starts);
        if (has_been_set(effort.is_moot))
            break;
    }

    Spread *spreads = g_new(Spread, count);
    g_autofree double *waits = g_new(double, futures->len);
    for (guint i = 0; i < count; i++) {
        FOR_EACH(const Starts, starts, futures)
            waits[starts_index] = wait_until(starts[i].first, present->now);
        spreads[i] = spread_of(waits, (int)futures->len);
        FOR_EACH(const Starts, starts, futures)
            waits[starts_index] = wait_until(starts[i].last, present->now);
        spreads[i].last = spread_of(waits, (int)futures->len).range;
    }
    return spreads;
}

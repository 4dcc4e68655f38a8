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

Spread *futures_survey(const Present *present, const Habits *habits, guint first, Effort effort)
{
    guint count = present->jobs->len - first;
    g_autoptr(GPtrArray) futures = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Sched) fork = sched_fork(present->sched);
    sched_be_terse(fork);
    Rollout rollout = {present, fork, habits, first, .most_work = effort.work / FEWEST_DRAWS};
    for (int64_t work = 0;
         rollout.draw < FEWEST_DRAWS || (rollout.draw < effort.most_draws && work < effort.work);
         rollout.draw++) {
        Instant *starts = g_new(Instant, MAX(count, 1));
        work += rollout_run(&rollout, starts);
        g_ptr_array_add(futures, starts);
    }

    Spread *spreads = g_new(Spread, count);
    g_autofree double *waits = g_new(double, futures->len);
    for (guint i = 0; i < count; i++) {
        FOR_EACH(const Instant, starts, futures)
            waits[starts_index] = starts[i] - present->now >= UNLIMITED / 2
                                      ? INFINITY
                                      : (double)(starts[i] - present->now) / SECOND;
        spreads[i] = spread_of(waits, (int)futures->len);
    }
    return spreads;
}

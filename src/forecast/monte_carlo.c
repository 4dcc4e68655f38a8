#include "forecast/monte_carlo.h"

#include "base/foreach.h"
#include "base/sort.h"

#include <math.h>

enum { MIN_DRAWS = 5 };

static WaitStats spread_of(double *waits, int count)
{
    sort_doubles(waits, count);
    WaitStats spread = {.least = waits[0], .most = waits[count - 1]};
    for (int at = 0; at < PERCENTILES; at++)
        spread.range.at[at] = waits[(int)(percentile_level(at) * count)];
    return spread;
}

static double wait_until(Instant start, Instant now)
{
    return !start || start - now >= UNLIMITED / 2 ? INFINITY : (double)(start - now) / SECOND;
}

WaitStats *monte_carlo_run(const SchedSnapshot *snapshot, const RuntimeModel *runtime_model,
                           guint first, Budget budget)
{
    guint count = snapshot->jobs->len - first;
    g_autoptr(GPtrArray) futures = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Sched) fork = sched_clone(snapshot->sched);
    sched_skip_explanations(fork);
    Rollout rollout = {
        snapshot,           fork, runtime_model, first, .most_work = budget.work / MIN_DRAWS,
        budget.is_cancelled};
    for (int64_t work = 0;
         rollout.draw < MIN_DRAWS || (rollout.draw < budget.most_draws && work < budget.work);
         rollout.draw++) {
        Starts *starts = g_new(Starts, MAX(count, 1));
        work += rollout_run(&rollout, starts);
        g_ptr_array_add(futures, starts);
        if (has_been_set(budget.is_cancelled))
            break;
    }

    WaitStats *spreads = g_new(WaitStats, count);
    g_autofree double *waits = g_new(double, futures->len);
    for (guint i = 0; i < count; i++) {
        FOR_EACH(const Starts, starts, futures)
            waits[starts_index] = wait_until(starts[i].first, snapshot->now);
        spreads[i] = spread_of(waits, (int)futures->len);
        FOR_EACH(const Starts, starts, futures)
            waits[starts_index] = wait_until(starts[i].last, snapshot->now);
        spreads[i].last = spread_of(waits, (int)futures->len).range;
    }
    return spreads;
}

/* backtest_replay.c - forecasts of a replay's waits, made as the daemon would make them. */
#include "analysis/backtest.h"
#include "analysis/replay.h"
#include "forecast/forecaster.h"

#include <math.h>

/* This is less than the daemon's budget, since there are many thousands of forecasts to make. */
#define BUDGET ((Budget){10000, 15})

typedef struct {
    Forecaster *forecaster;
    Forecasts *forecasts;
    GPtrArray *jobs; /* those that wait or run, as they came */
    guint arrivals;  /* since the last pass */
} BacktestState;

static void on_job(void *context, const Job *job)
{
    BacktestState *state = context;
    if (job->state == JOB_PENDING) {
        g_ptr_array_add(state->jobs, (Job *)job);
        state->arrivals++;
        return;
    }
    forecaster_note(state->forecaster, job);
    if (job_has_ended(job))
        g_ptr_array_remove(state->jobs, (Job *)job);
}

static Range range_of(StartRange start_range, Instant now)
{
    const Instant at[] = {start_range.early, start_range.likely, start_range.late};
    Range range;
    for (int i = 0; i < PERCENTILES; i++)
        range.at[i] = round((double)(at[i] ? at[i] - now : UNLIMITED) / SECOND);
    return range;
}

/* A job that has started at once keeps its forecast of 0, which is what the daemon says too. */
static void on_pass(void *context, Sched *sched, Instant now)
{
    BacktestState *state = context;
    GPtrArray *jobs = state->jobs;
    guint first = jobs->len - state->arrivals;
    state->arrivals = 0;
    while (first < jobs->len && job_is_running(jobs->pdata[first]))
        first++;
    if (first == jobs->len)
        return;
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)forecast_destroy);
    g_autofree Prediction *predictions = forecaster_predict(
        state->forecaster, &(SchedSnapshot){now, sched, jobs}, first, BUDGET, kept);
    FOR_EACH(const Job, job, jobs)
        if (job_index >= first && !job_is_running(job)) {
            Range *by = state->forecasts[job->id - 1].by;
            by[METHOD_SIMULATION] = range_of(predictions[job_index - first].simulated, now);
            by[METHOD_COMBINED] = range_of(predictions[job_index - first].corrected, now);
        }
}

/* A job that the replay left out or refused was never submitted. */
static void adopt_results(Log *log, const Replay *replay)
{
    log->machine = policy_site_size(replay->policy);
    FOR_EACH_RUN(run, log) {
        const ReplayResult *result = &replay->results[run_index];
        bool has_run = result->start != NOT_KNOWN;
        if (!result->is_replayed || result->refusal)
            run->submit = NOT_KNOWN;
        run->start = result->start;
        run->end = result->end;
        run->length = has_run ? result->end - result->start : NOT_KNOWN;
        if (!has_run)
            run->state = JOB_PENDING;
    }
}

void backtest_replay(Log *log, const Policy *policy, Forecasts *forecasts, Progress *progress)
{
    g_autoptr(Forecaster) forecaster = forecaster_create();
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    BacktestState state = {forecaster, forecasts, jobs};
    g_autoptr(Replay) replay =
        replay_run(log, policy, &(ReplayObserver){on_job, on_pass, &state}, progress);
    adopt_results(log, replay);
}

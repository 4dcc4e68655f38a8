/* backtest_replay.c - forecasts of a replay's waits, made as the daemon would make them. */
#include "base/each.h"
#include "forecast/forecaster.h"
#include "insight/backtest.h"
#include "insight/replay.h"

#include <math.h>

/* Less than the daemon's, since there are many thousands to make. */
#define EFFORT ((Effort){10000, 15})

typedef struct {
    Forecaster *forecaster;
    Forecasts *forecasts;
    GPtrArray *jobs; /* those that wait or run, as they came */
    guint arrivals;  /* since the last pass */
} Shadow;

static void see_job(void *context, const Job *job)
{
    Shadow *shadow = context;
    if (job->state == JOB_PENDING) {
        g_ptr_array_add(shadow->jobs, (Job *)job);
        shadow->arrivals++;
        return;
    }
    forecaster_note(shadow->forecaster, job);
    if (job_has_ended(job))
        g_ptr_array_remove(shadow->jobs, (Job *)job);
}

static Range range_of(Prospect prospect, Instant now)
{
    const Instant at[] = {prospect.early, prospect.likely, prospect.late};
    Range range;
    for (int i = 0; i < PERCENTILES; i++)
        range.at[i] = round((double)(at[i] ? at[i] - now : UNLIMITED) / SECOND);
    return range;
}

/* A job that has started at once keeps its forecast of 0, which is what the daemon says too. */
static void see_pass(void *context, Sched *sched, Instant now)
{
    Shadow *shadow = context;
    GPtrArray *jobs = shadow->jobs;
    guint first = jobs->len - shadow->arrivals;
    shadow->arrivals = 0;
    while (first < jobs->len && job_is_running(jobs->pdata[first]))
        first++;
    if (first == jobs->len)
        return;
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)forecast_destroy);
    g_autofree Verdict *verdicts =
        forecaster_survey(shadow->forecaster, &(Present){now, sched, jobs}, first, EFFORT, kept);
    FOR_EACH(const Job, job, jobs)
        if (job_index >= first && !job_is_running(job)) {
            Range *by = shadow->forecasts[job->id - 1].by;
            by[METHOD_SIMULATION] = range_of(verdicts[job_index - first].simulated, now);
            by[METHOD_COMBINED] = range_of(verdicts[job_index - first].told, now);
        }
}

static Resources size_of(const Policy *policy)
{
    Resources size = {0};
    FOR_EACH(const Node, node, policy->nodes.all) {
        size.cpus += node->machine.size.cpus;
        size.gpus += node->machine.size.gpus;
    }
    return size;
}

/* A job that the replay left out or refused was never submitted. */
static void adopt_fates(Log *log, const Replay *replay)
{
    log->machine = size_of(replay->policy);
    FOR_EACH_RUN(run, log) {
        const Fate *fate = &replay->fates[run - (Run *)log->runs->data];
        bool has_run = fate->start != NOT_KNOWN;
        run->submit = fate->is_replayed && !fate->refusal ? run->submit : NOT_KNOWN;
        run->start = fate->start;
        run->end = fate->end;
        run->length = has_run ? fate->end - fate->start : NOT_KNOWN;
        run->state = has_run ? run->state : JOB_PENDING;
    }
}

void backtest_replay(Log *log, const Policy *policy, Forecasts *forecasts, Progress *progress)
{
    g_autoptr(Forecaster) forecaster = forecaster_create();
    g_autoptr(GPtrArray) jobs = g_ptr_array_new();
    Shadow shadow = {forecaster, forecasts, jobs};
    g_autoptr(Replay) replay =
        replay_run(log, policy, &(Onlooker){see_job, see_pass, &shadow}, progress);
    adopt_fates(log, replay);
}

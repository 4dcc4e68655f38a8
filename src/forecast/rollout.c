#include "forecast/rollout.h"

#include "base/foreach.h"
#include "forecast/rollout_internal.h"
#include "model/forecast.h"

/* What a pass costs besides its kinds of job, and a scheduler besides its jobs. */
enum { WORK_OF_A_PASS = 4, WORK_OF_A_START = 4, WORK_OF_SETTING_UP = 100 };

/* The last task of an array is waited for with only this part of the work. */
enum { PART_FOR_LAST_TASKS = 20 };

static Instant draw_end(const RolloutState *state, const Job *job)
{
    const Rollout *rollout = state->rollout;
    Instant now = state->simulation.now;
    Duration elapsed = MAX(now - job->start_time, 0);
    Duration length =
        job->stop ? 0 : runtime_model_draw(rollout->runtime_model, job, elapsed, rollout->draw);
    return job->stuck_since ? NEVER : MAX(job->start_time + length, now + 1);
}

static void load_jobs(RolloutState *state)
{
    FOR_EACH(const Job, real, state->rollout->snapshot->jobs) {
        state->sim_jobs[real_index] = (SimJob){*real, {real->start_time, real->start_time}};
        Job *job = &state->sim_jobs[real_index].job;
        job->array.tasks = g_strdup(real->array.tasks);
        job->reserved_in = g_strdup(real->reserved_in);
        job->allocations = real->allocations ? g_memdup2(real->allocations,
                                                         real->shape.nodes * sizeof(NodeAllocation))
                                             : NULL;
        sched_add(state->simulation.sched, job, state->simulation.now);
        if (job_is_running(job))
            simulation_add_running(&state->simulation, job, draw_end(state, job));
        else if (real_index >= state->rollout->first)
            state->awaited_first += !job->hold && job->eligibility < ELIGIBLE_NEVER;
    }
    state->awaited_last = state->awaited_first;
}

static Instant next_release(void *context)
{
    const RolloutState *state = context;
    return sim_dependencies_next(state->dependencies);
}

/* Nothing is submitted, but jobs become eligible. The pass that follows is counted here. */
static void release_jobs(void *context)
{
    RolloutState *state = context;
    Instant now = state->simulation.now;
    for (guint index; sim_dependencies_release(state->dependencies, now, &index);)
        sched_apply(state->simulation.sched, &state->sim_jobs[index].job,
                    &(JobEvent){EVENT_ELIGIBILITY, now, .eligibility = ELIGIBLE_NOW}, NULL);
    state->work += WORK_OF_A_PASS + sched_bucket_count(state->simulation.sched);
}

static Instant on_start(void *context, const SimRun *run)
{
    RolloutState *state = context;
    Instant now = state->simulation.now;
    guint index = rollout_index_of(state, run);
    Starts *starts = &state->sim_jobs[index].starts;
    bool is_awaited = index >= state->rollout->first;
    if (!starts->first) {
        starts->first = now;
        state->awaited_first -= is_awaited;
    }
    if (run->job == run->origin) {
        starts->last = now;
        state->awaited_last -= is_awaited;
    }
    if (state->started++ == 0)
        state->first_start = now;
    state->work += WORK_OF_A_START;
    sim_dependencies_note_start(state->dependencies, index, forecast_key_of(run->job).task, now);
    return draw_end(state, run->job);
}

static void on_end(void *context, const SimRun *run)
{
    const RolloutState *state = context;
    sim_dependencies_note_end(state->dependencies, rollout_index_of(state, run),
                              forecast_key_of(run->job).task, state->simulation.now);
}

static bool is_done(void *context)
{
    const RolloutState *state = context;
    int64_t most = state->rollout->most_work / (state->awaited_first ? 1 : PART_FOR_LAST_TASKS);
    return !state->awaited_last || state->work >= most ||
           has_been_set(state->rollout->is_cancelled);
}

static const SimulationHooks hooks = {
    .next_arrival = next_release,
    .arrive = release_jobs,
    .on_start = on_start,
    .on_end = on_end,
    .is_done = is_done,
};

int64_t rollout_run(const Rollout *rollout, Starts *starts)
{
    const SchedSnapshot *snapshot = rollout->snapshot;
    guint count = snapshot->jobs->len;
    g_autofree SimJob *sim_jobs = g_new0(SimJob, count);
    g_autoptr(SimDependencies) dependencies =
        sim_dependencies_create(snapshot->jobs, snapshot->now);
    RolloutState state = {
        .simulation = {rollout->fork, &hooks, &state, snapshot->now},
        .rollout = rollout,
        .dependencies = dependencies,
        .sim_jobs = sim_jobs,
    };
    load_jobs(&state);
    simulation_run(&state.simulation);
    if (state.awaited_last && state.simulation.now != NEVER && !has_been_set(rollout->is_cancelled))
        rollout_extrapolate(&state);
    for (guint i = rollout->first; i < count; i++)
        starts[i - rollout->first] = sim_jobs[i].starts;

    state.simulation.now = snapshot->now;
    simulation_clear(&state.simulation);
    sched_rewind(rollout->fork, snapshot->sched);
    for (guint i = 0; i < count; i++) {
        g_free(sim_jobs[i].job.array.tasks);
        g_free(sim_jobs[i].job.reserved_in);
        g_free(sim_jobs[i].job.allocations);
    }
    return WORK_OF_SETTING_UP + count + state.work;
}

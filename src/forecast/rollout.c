#include "forecast/rollout.h"

#include "base/foreach.h"
#include "forecast/rollout_internal.h"
#include "model/forecast.h"

/* What a pass costs besides its kinds of job, and a scheduler besides its jobs. */
enum { WORK_OF_A_PASS = 4, WORK_OF_A_START = 4, WORK_OF_SETTING_UP = 100 };

/* The last task of an array is waited for with only this part of the work. */
enum { PART_FOR_LAST_TASKS = 20 };

static void stint_destroy(SimRun *run)
{
    if (run->job != &run->of->job)
        job_destroy(run->job);
    g_free(run);
}

static void expect_end(RolloutState *state, Job *job, SimJob *of)
{
    const Rollout *rollout = state->rollout;
    Duration elapsed = MAX(state->now - job->start_time, 0);
    Duration length =
        job->stop ? 0 : runtime_model_draw(rollout->runtime_model, job, elapsed, rollout->draw);
    Instant end = job->stuck_since ? NEVER : MAX(job->start_time + length, state->now + 1);
    heap_push(&state->ends, end, g_memdup2(&(SimRun){job, of}, sizeof(SimRun)));
}

static void load_jobs(RolloutState *state)
{
    FOR_EACH(const Job, real, state->rollout->snapshot->jobs) {
        SimJob *stand_in = &state->sim_jobs[real_index];
        *stand_in = (SimJob){*real, {real->start_time, real->start_time}};
        Job *job = &stand_in->job;
        job->array.tasks = g_strdup(real->array.tasks);
        job->reserved_in = g_strdup(real->reserved_in);
        job->allocations = real->allocations ? g_memdup2(real->allocations,
                                                         real->shape.nodes * sizeof(NodeAllocation))
                                             : NULL;
        sched_add(state->sched, job, state->now);
        if (job_is_running(job))
            expect_end(state, job, stand_in);
        else if (real_index >= state->rollout->first)
            state->awaited_first += !job->hold && job->eligibility < ELIGIBLE_NEVER;
    }
    state->awaited_last = state->awaited_first;
}

static void begin(RolloutState *state, Job *job, SimJob *of)
{
    guint place = of - state->sim_jobs;
    bool is_awaited = place >= state->rollout->first;
    if (!of->starts.first) {
        of->starts.first = state->now;
        state->awaited_first -= is_awaited;
    }
    if (job == &of->job) {
        of->starts.last = state->now;
        state->awaited_last -= is_awaited;
    }
    if (state->started++ == 0)
        state->first_start = state->now;
    state->work += WORK_OF_A_START;
    expect_end(state, job, of);
    sim_dependencies_note_start(state->dependencies, place, forecast_key_of(job).task, state->now);
}

static void end(RolloutState *state, SimRun *run)
{
    Outcome outcome = {.elapsed = state->now - run->job->start_time};
    sched_apply(state->sched, run->job, &(JobEvent){EVENT_END, state->now, .outcome = &outcome},
                NULL);
    stint_destroy(run);
}

/* Returns when the next is due. */
static Instant take_turn(RolloutState *state, GPtrArray *changed)
{
    for (SimRun *run; (run = heap_pop_until(&state->ends, state->now));) {
        sim_dependencies_note_end(state->dependencies, run->of - state->sim_jobs,
                                  forecast_key_of(run->job).task, state->now);
        end(state, run);
    }
    for (guint place; sim_dependencies_release(state->dependencies, state->now, &place);)
        sched_apply(state->sched, &state->sim_jobs[place].job,
                    &(JobEvent){EVENT_ELIGIBILITY, state->now, .eligibility = ELIGIBLE_NOW}, NULL);

    g_ptr_array_set_size(changed, 0);
    state->work += WORK_OF_A_PASS + sched_bucket_count(state->sched);
    Instant due = sched_pass(state->sched, state->now, changed);
    FOR_EACH(Job, job, changed)
        if (!job->id) /* a task, which follows its array in the list */
            begin(state, job, changed->pdata[job_index - 1]);
        else if (job_is_running(job) && !((SimJob *)job)->starts.last)
            begin(state, job, (SimJob *)job);
    return MIN(due, MIN(heap_min(&state->ends), sim_dependencies_next(state->dependencies)));
}

static bool goes_on(const RolloutState *state)
{
    int64_t most = state->rollout->most_work / (state->awaited_first ? 1 : PART_FOR_LAST_TASKS);
    return state->awaited_last && state->now != NEVER && state->work < most &&
           !has_been_set(state->rollout->is_cancelled);
}

int64_t rollout_run(const Rollout *rollout, Starts *starts)
{
    const SchedSnapshot *snapshot = rollout->snapshot;
    guint count = snapshot->jobs->len;
    g_autofree SimJob *sim_jobs = g_new0(SimJob, count);
    g_autoptr(SimDependencies) dependencies =
        sim_dependencies_create(snapshot->jobs, snapshot->now);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    RolloutState state = {rollout, rollout->fork, dependencies, sim_jobs, .now = snapshot->now};
    load_jobs(&state);

    while (goes_on(&state))
        state.now = take_turn(&state, changed);
    if (state.awaited_last && state.now != NEVER && !has_been_set(rollout->is_cancelled))
        rollout_extrapolate(&state);
    for (guint i = rollout->first; i < count; i++)
        starts[i - rollout->first] = sim_jobs[i].starts;

    state.now = snapshot->now;
    for (SimRun *run; (run = heap_pop_until(&state.ends, NEVER));)
        end(&state, run);
    sched_rewind(state.sched, snapshot->sched);
    heap_clear(&state.ends);
    for (guint i = 0; i < count; i++) {
        g_free(sim_jobs[i].job.array.tasks);
        g_free(sim_jobs[i].job.reserved_in);
        g_free(sim_jobs[i].job.allocations);
    }
    return WORK_OF_SETTING_UP + count + state.work;
}

/* extrapolate.c - the rest of a queue that is too long to simulate.
 *
 * Jobs start in their order at the pace so far, but none before its gate opens, nor before the
 * running jobs and the reservations leave room for it. */
#include "base/foreach.h"
#include "forecast/rollout_internal.h"
#include "model/array.h"
#include "model/forecast.h"

/* The scheduler plans by limits, so each running job's becomes the length that was drawn for it. */
static void reveal_ends(RolloutState *state)
{
    for (size_t i = 0; i < state->simulation.runs.count; i++) {
        const SimRun *run = state->simulation.runs.entries[i].item;
        Instant end = state->simulation.runs.entries[i].key;
        if (end == NEVER)
            continue;
        Job draft = *run->job;
        draft.shape.time_limit = end - draft.start_time;
        sched_apply(state->simulation.sched, run->job,
                    &(JobEvent){EVENT_EDIT, state->simulation.now, .draft = &draft}, NULL);
        sim_dependencies_note_end(state->dependencies, rollout_index_of(state, run),
                                  forecast_key_of(run->job).task, end);
    }
}

static Instant later_by(Instant time, double duration)
{
    return time + (Duration)MIN(duration, (double)UNLIMITED);
}

/* Returns the turn of the job after it. */
static Instant place(RolloutState *state, SimJob *left, Instant opening, Instant turn, double pace)
{
    Job *job = &left->job;
    Instant start =
        job->hold ? NEVER : sched_room_from(state->simulation.sched, job, MAX(opening, turn));
    if (start - state->simulation.now >= UNLIMITED / 2)
        return turn;
    double count = (double)array_size(job);
    if (!left->starts.first)
        left->starts.first = start;
    left->starts.last = later_by(start, pace * (count - 1));
    Duration length =
        runtime_model_draw(state->rollout->runtime_model, job, 0, state->rollout->draw);
    sim_dependencies_note_rest(state->dependencies, left - state->sim_jobs, array_size(job), start,
                               left->starts.last + length);
    return later_by(turn, pace * count);
}

void rollout_extrapolate(RolloutState *state)
{
    g_autoptr(GPtrArray) eligible = g_ptr_array_new();
    SimJob *sim_jobs = state->sim_jobs;
    for (SimJob *left = sim_jobs; left < sim_jobs + state->rollout->snapshot->jobs->len; left++)
        if (job_is_eligible(&left->job))
            g_ptr_array_add(eligible, left);
        else if (!left->starts.last) /* only a job in the queue can be asked about */
            sched_apply(
                state->simulation.sched, &left->job,
                &(JobEvent){EVENT_ELIGIBILITY, state->simulation.now, .eligibility = ELIGIBLE_NOW},
                NULL);
    reveal_ends(state);
    sched_drop_plans(state->simulation.sched);

    double pace = state->started ? (double)(state->simulation.now - state->first_start) /
                                       (double)state->started
                                 : 0;
    Instant turn = state->simulation.now;
    FOR_EACH(SimJob, left, eligible)
        turn = place(state, left, state->simulation.now, turn, pace);
    guint gated = 0;
    for (Instant opening; (opening = sim_dependencies_next(state->dependencies)) != NEVER;)
        if (sim_dependencies_release(state->dependencies, opening, &gated))
            turn = place(state, &sim_jobs[gated], opening, turn, pace);
}

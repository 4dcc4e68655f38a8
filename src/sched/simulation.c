#include "sched/simulation.h"

static void add_run(Simulation *simulation, SimRun run, Instant end)
{
    heap_push(&simulation->runs, end, g_memdup2(&run, sizeof run));
}

void simulation_add_running(Simulation *simulation, Job *job, Instant end)
{
    add_run(simulation, (SimRun){job, job}, end);
}

static void end_runs(Simulation *simulation, Instant until, bool calls_hook)
{
    for (SimRun *run; (run = heap_pop_until(&simulation->runs, until));) {
        bool is_owned = run->job != run->origin;
        Outcome outcome = {.elapsed = simulation->now - run->job->start_time};
        sched_apply(simulation->sched, run->job,
                    &(JobEvent){EVENT_END, simulation->now, .outcome = &outcome}, NULL);
        if (calls_hook)
            simulation->hooks->on_end(simulation->context, run);
        if (is_owned)
            job_destroy(run->job);
        g_free(run);
    }
}

/* Returns when the next pass is due. */
static Instant run_pass(Simulation *simulation)
{
    PassResult pass = sched_pass(simulation->sched, simulation->now);
    FOR_EACH_ACTION(action, pass) {
        if (action->kind != ACTION_START)
            continue;
        SimRun run = {action->job, action->array ? action->array : action->job};
        add_run(simulation, run, simulation->hooks->on_start(simulation->context, &run));
    }
    return pass.next_due;
}

void simulation_run(Simulation *simulation)
{
    const SimulationHooks *hooks = simulation->hooks;
    void *context = simulation->context;
    while (simulation->now != NEVER && !(hooks->is_done && hooks->is_done(context))) {
        end_runs(simulation, simulation->now, true);
        hooks->arrive(context);
        Instant due = run_pass(simulation);
        Instant arrival = hooks->next_arrival(context);
        Instant next = MIN(MIN(due, arrival), heap_min(&simulation->runs));
        if (hooks->on_pass)
            hooks->on_pass(context, next);
        simulation->now = next;
    }
}

void simulation_clear(Simulation *simulation)
{
    end_runs(simulation, NEVER, false);
    heap_clear(&simulation->runs);
}

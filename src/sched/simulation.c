#include "sched/simulation.h"

void simulation_add_running(Simulation *simulation, Job *job, Instant end)
{
    heap_push(&simulation->runs, end, NEW(SimRun, job, job));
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

void simulation_run(Simulation *simulation)
{
    const SimulationHooks *hooks = simulation->hooks;
    void *context = simulation->context;
    while (simulation->now != NEVER && !(hooks->is_done && hooks->is_done(context))) {
        end_runs(simulation, simulation->now, true);
        hooks->arrive(context);
        PassResult pass = sched_pass(simulation->sched, simulation->now);
        FOR_EACH_ACTION(action, pass) {
            if (action->kind != ACTION_START)
                continue;
            SimRun run = {action->job, action->array ? action->array : action->job};
            heap_push(&simulation->runs, hooks->on_start(context, &run),
                      g_memdup2(&run, sizeof run));
        }
        Instant arrival = hooks->next_arrival(context);
        Instant next = MIN(MIN(pass.next_due, arrival), heap_min(&simulation->runs));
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

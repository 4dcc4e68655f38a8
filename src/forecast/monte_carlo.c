#include "forecast/monte_carlo.h"

#include "base/foreach.h"
#include "base/sort.h"
#include "forecast/dependencies.h"
#include "model/array.h"
#include "model/forecast.h"

#include <math.h>

enum { MIN_DRAWS = 5 };

/* These are the fixed costs, in the unit of Budget.work. */
enum { WORK_OF_A_PASS = 4, WORK_OF_A_START = 4, WORK_OF_SETTING_UP = 100 };

/* When only the last tasks of arrays are awaited, a rollout's budget is divided by this. */
enum { PART_FOR_LAST_TASKS = 20 };

/* The starts of a job's next task and its last, which are equal outside an array. 0 means never. */
typedef struct {
    Instant first, last;
} Starts;

typedef struct {
    Simulation sim;
    const SchedSnapshot *snapshot;
    const RuntimeModel *model;
    const Budget *budget;
    guint first; /* the rollout runs until all jobs from this index on have started */
    int draw;

    Job *jobs;      /* copies, which borrow the strings that the scheduler does not change */
    Starts *starts; /* for each of `jobs` */
    SimDependencies *dependencies;
    Instant first_start;
    int64_t awaited_first, awaited_last; /* how many of the Starts are still to come */
    int64_t started, work;
} Rollout;

static Instant draw_end(const Rollout *rollout, const Job *job)
{
    Instant now = rollout->sim.now;
    Duration elapsed = MAX(now - job->start_time, 0);
    Duration length =
        job->stop ? 0 : runtime_model_draw(rollout->model, job, elapsed, rollout->draw);
    return job->stuck_since ? NEVER : MAX(job->start_time + length, now + 1);
}

static void load_jobs(Rollout *rollout)
{
    FOR_EACH(const Job, real, rollout->snapshot->jobs) {
        rollout->starts[real_index] = (Starts){real->start_time, real->start_time};
        Job *job = &rollout->jobs[real_index];
        *job = *real;
        job->array.tasks = g_strdup(real->array.tasks);
        job->reserved_in = g_strdup(real->reserved_in);
        job->allocations = g_memdup2(real->allocations, real->shape.nodes * sizeof(NodeAllocation));
        sched_add(rollout->sim.sched, job, rollout->sim.now);
        if (job_is_running(job))
            simulation_add_running(&rollout->sim, job, draw_end(rollout, job));
        else if (real_index >= rollout->first)
            rollout->awaited_first += !job->hold && job->eligibility < ELIGIBLE_NEVER;
    }
    rollout->awaited_last = rollout->awaited_first;
}

static Instant next_release(void *context)
{
    const Rollout *rollout = context;
    return sim_dependencies_next(rollout->dependencies);
}

static void make_eligible(Rollout *rollout, Job *job)
{
    JobEvent event = {EVENT_ELIGIBILITY, rollout->sim.now, .eligibility = ELIGIBLE_NOW};
    sched_apply(rollout->sim.sched, job, &event, NULL);
}

/* Nothing is submitted, but jobs become eligible. The pass that follows is counted here. */
static void release_jobs(void *context)
{
    Rollout *rollout = context;
    for (guint index; sim_dependencies_release(rollout->dependencies, rollout->sim.now, &index);)
        make_eligible(rollout, &rollout->jobs[index]);
    rollout->work += WORK_OF_A_PASS + sched_bucket_count(rollout->sim.sched);
}

static Instant on_start(void *context, const SimRun *run)
{
    Rollout *rollout = context;
    Instant now = rollout->sim.now;
    guint index = run->origin - rollout->jobs;
    Starts *starts = &rollout->starts[index];
    bool is_awaited = index >= rollout->first;
    if (!starts->first) {
        starts->first = now;
        rollout->awaited_first -= is_awaited;
    }
    if (run->job == run->origin) {
        starts->last = now;
        rollout->awaited_last -= is_awaited;
    }
    if (rollout->started++ == 0)
        rollout->first_start = now;
    rollout->work += WORK_OF_A_START;
    sim_dependencies_note_start(rollout->dependencies, index, forecast_key_of(run->job).task, now);
    return draw_end(rollout, run->job);
}

static void on_end(void *context, const SimRun *run)
{
    const Rollout *rollout = context;
    sim_dependencies_note_end(rollout->dependencies, run->origin - rollout->jobs,
                              forecast_key_of(run->job).task, rollout->sim.now);
}

static bool is_done(void *context)
{
    const Rollout *rollout = context;
    int64_t max_work =
        rollout->budget->work / MIN_DRAWS / (rollout->awaited_first ? 1 : PART_FOR_LAST_TASKS);
    return !rollout->awaited_last || rollout->work >= max_work ||
           budget_is_cancelled(rollout->budget);
}

static const SimulationHooks hooks = {
    .next_arrival = next_release,
    .arrive = release_jobs,
    .on_start = on_start,
    .on_end = on_end,
    .is_done = is_done,
};

/* Sets each running job's limit to its drawn length, because the scheduler plans by limits. */
static void limit_to_drawn_ends(Rollout *rollout)
{
    for (size_t i = 0; i < rollout->sim.runs.count; i++) {
        const SimRun *run = rollout->sim.runs.entries[i].item;
        Instant end = rollout->sim.runs.entries[i].key;
        if (end == NEVER)
            continue;
        Job draft = *run->job;
        draft.shape.time_limit = end - draft.start_time;
        sched_apply(rollout->sim.sched, run->job,
                    &(JobEvent){EVENT_EDIT, rollout->sim.now, .draft = &draft}, NULL);
        sim_dependencies_note_end(rollout->dependencies, run->origin - rollout->jobs,
                                  forecast_key_of(run->job).task, end);
    }
}

static Instant later_by(Instant time, double duration)
{
    return time + (Duration)MIN(duration, (double)UNLIMITED);
}

/* Gives a job its starts, from `from` and from `turn` on. Returns the turn of the job after it. */
static Instant place_job(Rollout *rollout, Job *job, Instant from, Instant turn, double pace)
{
    Instant start =
        job->hold ? NEVER : sched_earliest_start(rollout->sim.sched, job, MAX(from, turn));
    if (start - rollout->sim.now >= UNLIMITED / 2)
        return turn;
    double count = (double)array_size(job);
    Starts *starts = &rollout->starts[job - rollout->jobs];
    if (!starts->first)
        starts->first = start;
    starts->last = later_by(start, pace * (count - 1));
    Instant end = starts->last + runtime_model_draw(rollout->model, job, 0, rollout->draw);
    sim_dependencies_note_rest(rollout->dependencies, job - rollout->jobs, array_size(job), start,
                               end);
    return later_by(turn, pace * count);
}

/* Fills in the Starts of a queue that is too long to simulate. Jobs start in their order at the
 * pace so far, once they are eligible and fit beside the running jobs and reservations. */
static void extrapolate(Rollout *rollout)
{
    g_autoptr(GPtrArray) eligible = g_ptr_array_new();
    for (guint i = 0; i < rollout->snapshot->jobs->len; i++)
        if (job_is_eligible(&rollout->jobs[i]))
            g_ptr_array_add(eligible, &rollout->jobs[i]);
        else if (!rollout->starts[i].last) /* the scheduler can plan only a job in its queue */
            make_eligible(rollout, &rollout->jobs[i]);
    limit_to_drawn_ends(rollout);
    sched_drop_plans(rollout->sim.sched);

    Instant now = rollout->sim.now;
    double pace =
        rollout->started ? (double)(now - rollout->first_start) / (double)rollout->started : 0;
    Instant turn = now;
    FOR_EACH(Job, job, eligible)
        turn = place_job(rollout, job, now, turn, pace);
    guint index = 0;
    for (Instant from; (from = sim_dependencies_next(rollout->dependencies)) != NEVER;)
        if (sim_dependencies_release(rollout->dependencies, from, &index))
            turn = place_job(rollout, &rollout->jobs[index], from, turn, pace);
}

/* Fills in `rollout->starts`, and leaves the scheduler as it was. Returns the work that it took. */
static int64_t run_rollout(Rollout *rollout)
{
    const SchedSnapshot *snapshot = rollout->snapshot;
    guint count = snapshot->jobs->len;
    rollout->jobs = g_new(Job, count);
    rollout->dependencies = sim_dependencies_create(snapshot->jobs, snapshot->now);
    load_jobs(rollout);
    simulation_run(&rollout->sim);
    if (rollout->awaited_last && rollout->sim.now != NEVER && !budget_is_cancelled(rollout->budget))
        extrapolate(rollout);

    rollout->sim.now = snapshot->now;
    simulation_clear(&rollout->sim);
    sched_rewind(rollout->sim.sched, snapshot->sched);
    for (guint i = 0; i < count; i++) {
        g_free(rollout->jobs[i].array.tasks);
        g_free(rollout->jobs[i].reserved_in);
        g_free(rollout->jobs[i].allocations);
    }
    g_free(rollout->jobs);
    sim_dependencies_destroy(rollout->dependencies);
    return WORK_OF_SETTING_UP + count + rollout->work;
}

static WaitStats stats_of_waits(double *waits, int count)
{
    sort_doubles(waits, count);
    WaitStats stats = {.min = waits[0], .max = waits[count - 1]};
    for (int at = 0; at < PERCENTILES; at++)
        stats.range.at[at] = waits[(int)(percentile_level(at) * count)];
    return stats;
}

static double wait_until(Instant start, Instant now)
{
    return !start || start - now >= UNLIMITED / 2 ? INFINITY : (double)(start - now) / SECOND;
}

WaitStats *monte_carlo_run(const SchedSnapshot *snapshot, const RuntimeModel *model, guint first,
                           Budget budget)
{
    guint count = snapshot->jobs->len - first;
    g_autoptr(GPtrArray) draws = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Sched) clone = sched_clone(snapshot->sched);
    sched_skip_explanations(clone);
    g_autofree Starts *starts = g_new(Starts, MAX(snapshot->jobs->len, 1));
    int64_t work = 0;
    for (int draw = 0; draw < MIN_DRAWS || (draw < budget.max_draws && work < budget.work);
         draw++) {
        Rollout rollout = {.sim = {clone, &hooks, &rollout, snapshot->now},
                           .snapshot = snapshot,
                           .model = model,
                           .budget = &budget,
                           .first = first,
                           .draw = draw,
                           .starts = starts};
        work += run_rollout(&rollout);
        g_ptr_array_add(draws, g_memdup2(&starts[first], count * sizeof *starts));
        if (budget_is_cancelled(&budget))
            break;
    }

    WaitStats *all_stats = g_new(WaitStats, count);
    g_autofree double *waits = g_new(double, draws->len);
    for (guint i = 0; i < count; i++) {
        FOR_EACH(const Starts, drawn, draws)
            waits[drawn_index] = wait_until(drawn[i].first, snapshot->now);
        all_stats[i] = stats_of_waits(waits, (int)draws->len);
        FOR_EACH(const Starts, drawn, draws)
            waits[drawn_index] = wait_until(drawn[i].last, snapshot->now);
        all_stats[i].last = stats_of_waits(waits, (int)draws->len).range;
    }
    return all_stats;
}

#include "forecast/rollout.h"

#include "base/each.h"
#include "forecast/future.h"
#include "model/forecast.h"

/* What a pass costs besides its kinds of job, and a scheduler besides its jobs. */
enum { WORK_OF_A_PASS = 4, WORK_OF_A_START = 4, WORK_OF_SETTING_UP = 100 };

/* The last task of an array is waited for with only this part of the work. */
enum { PART_FOR_LAST_TASKS = 20 };

static void stint_destroy(Stint *stint)
{
    if (stint->job != &stint->of->job)
        job_destroy(stint->job);
    g_free(stint);
}

static void expect_end(Future *future, Job *job, Double *of)
{
    const Rollout *rollout = future->rollout;
    Duration elapsed = MAX(future->now - job->start_time, 0);
    Duration length = job->stop ? 0 : habits_draw(rollout->habits, job, elapsed, rollout->draw);
    Instant end = job->stuck_since ? NEVER : MAX(job->start_time + length, future->now + 1);
    heap_push(&future->ends, end, g_memdup2(&(Stint){job, of}, sizeof(Stint)));
}

static void cast(Future *future)
{
    FOR_EACH(const Job, real, future->rollout->present->jobs) {
        Double *stand_in = &future->doubles[real_index];
        *stand_in = (Double){*real, {real->start_time, real->start_time}};
        Job *job = &stand_in->job;
        job->array.tasks = g_strdup(real->array.tasks);
        job->reserved_in = g_strdup(real->reserved_in);
        job->seats = real->seats ? g_memdup2(real->seats, real->shape.nodes * sizeof(Seat)) : NULL;
        sched_add(future->sched, job, future->now);
        if (job_is_running(job))
            expect_end(future, job, stand_in);
        else if (real_index >= future->rollout->first)
            future->awaited_first += !job->hold && job->gate < GATE_NEVER;
    }
    future->awaited_last = future->awaited_first;
}

static void begin(Future *future, Job *job, Double *of)
{
    guint place = of - future->doubles;
    bool is_awaited = place >= future->rollout->first;
    if (!of->starts.first) {
        of->starts.first = future->now;
        future->awaited_first -= is_awaited;
    }
    if (job == &of->job) {
        of->starts.last = future->now;
        future->awaited_last -= is_awaited;
    }
    if (future->started++ == 0)
        future->first_start = future->now;
    future->work += WORK_OF_A_START;
    expect_end(future, job, of);
    chains_note_start(future->chains, place, subject_of(job).task, future->now);
}

static void end(Future *future, Stint *stint)
{
    Outcome outcome = {.elapsed = future->now - stint->job->start_time};
    sched_apply(future->sched, stint->job, &(JobEvent){EVENT_END, future->now, .outcome = &outcome},
                NULL);
    stint_destroy(stint);
}

/* Returns when the next is due. */
static Instant take_turn(Future *future, GPtrArray *changed)
{
    for (Stint *stint; (stint = heap_pop_until(&future->ends, future->now));) {
        chains_note_end(future->chains, stint->of - future->doubles, subject_of(stint->job).task,
                        future->now);
        end(future, stint);
    }
    for (guint place; chains_release(future->chains, future->now, &place);)
        sched_apply(future->sched, &future->doubles[place].job,
                    &(JobEvent){EVENT_GATE, future->now, .gate = GATE_OPEN}, NULL);

    g_ptr_array_set_size(changed, 0);
    future->work += WORK_OF_A_PASS + sched_kind_count(future->sched);
    Instant due = sched_pass(future->sched, future->now, changed);
    FOR_EACH(Job, job, changed)
        if (!job->id) /* a task, which follows its array in the list */
            begin(future, job, changed->pdata[job_index - 1]);
        else if (job_is_running(job) && !((Double *)job)->starts.last)
            begin(future, job, (Double *)job);
    return MIN(due, MIN(heap_least(&future->ends), chains_next(future->chains)));
}

static bool goes_on(const Future *future)
{
    int64_t most = future->rollout->most_work / (future->awaited_first ? 1 : PART_FOR_LAST_TASKS);
    return future->awaited_last && future->now != NEVER && future->work < most &&
           !has_been_set(future->rollout->is_moot);
}

int64_t rollout_run(const Rollout *rollout, Starts *starts)
{
    const Present *present = rollout->present;
    guint count = present->jobs->len;
    g_autofree Double *doubles = g_new0(Double, count);
    g_autoptr(Chains) chains = chains_create(present->jobs, present->now);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    Future future = {rollout, rollout->fork, chains, doubles, .now = present->now};
    cast(&future);

    while (goes_on(&future))
        future.now = take_turn(&future, changed);
    if (future.awaited_last && future.now != NEVER && !has_been_set(rollout->is_moot))
        future_extrapolate(&future);
    for (guint i = rollout->first; i < count; i++)
        starts[i - rollout->first] = doubles[i].starts;

    future.now = present->now;
    for (Stint *stint; (stint = heap_pop_until(&future.ends, NEVER));)
        end(&future, stint);
    sched_rewind(future.sched, present->sched);
    heap_clear(&future.ends);
    for (guint i = 0; i < count; i++) {
        g_free(doubles[i].job.array.tasks);
        g_free(doubles[i].job.reserved_in);
        g_free(doubles[i].job.seats);
    }
    return WORK_OF_SETTING_UP + count + future.work;
}

/* extrapolate.c - the rest of a queue that is too long to simulate.
 *
 * Jobs start in their order at the pace so far, but none before its gate opens, nor before the
 * running jobs and the reservations leave room for it. */
#include "base/each.h"
#include "forecast/future.h"
#include "model/array.h"
#include "model/forecast.h"

/* The scheduler plans by limits, so each running job's becomes the length that was drawn for it. */
static void reveal_ends(Future *future)
{
    for (size_t i = 0; i < future->ends.count; i++) {
        const Stint *stint = future->ends.entries[i].item;
        Instant end = future->ends.entries[i].key;
        if (end == NEVER)
            continue;
        Job draft = *stint->job;
        draft.shape.time_limit = end - draft.start_time;
        sched_apply(future->sched, stint->job,
                    &(JobEvent){EVENT_EDIT, future->now, .draft = &draft}, NULL);
        chains_note_end(future->chains, stint->of - future->doubles, subject_of(stint->job).task,
                        end);
    }
}

static Instant later_by(Instant time, double duration)
{
    return time + (Duration)MIN(duration, (double)UNLIMITED);
}

/* Returns the turn of the job after it. */
static Instant place(Future *future, Double *left, Instant opening, Instant turn, double pace)
{
    Job *job = &left->job;
    Instant start = job->hold ? NEVER : sched_room_from(future->sched, job, MAX(opening, turn));
    if (start - future->now >= UNLIMITED / 2)
        return turn;
    double count = (double)array_size(job);
    left->starts.first = left->starts.first ? left->starts.first : start;
    left->starts.last = later_by(start, pace * (count - 1));
    Duration length = habits_draw(future->rollout->habits, job, 0, future->rollout->draw);
    chains_note_rest(future->chains, left - future->doubles, array_size(job), start,
                     left->starts.last + length);
    return later_by(turn, pace * count);
}

void future_extrapolate(Future *future)
{
    g_autoptr(GPtrArray) eligible = g_ptr_array_new();
    Double *doubles = future->doubles;
    for (Double *left = doubles; left < doubles + future->rollout->present->jobs->len; left++)
        if (job_is_eligible(&left->job))
            g_ptr_array_add(eligible, left);
        else if (!left->starts.last) /* only a job in the queue can be asked about */
            sched_apply(future->sched, &left->job,
                        &(JobEvent){EVENT_GATE, future->now, .gate = GATE_OPEN}, NULL);
    reveal_ends(future);
    sched_drop_plans(future->sched);

    double pace =
        future->started ? (double)(future->now - future->first_start) / (double)future->started : 0;
    Instant turn = future->now;
    FOR_EACH(Double, left, eligible)
        turn = place(future, left, future->now, turn, pace);
    guint gated = 0;
    for (Instant opening; (opening = chains_next(future->chains)) != NEVER;)
        if (chains_release(future->chains, opening, &gated))
            turn = place(future, &doubles[gated], opening, turn, pace);
}

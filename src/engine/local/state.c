#include "engine/local/state.h"

#include "os/clock.h"

int local_count_jobs(const LocalEngine *local, uid_t uid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(local->counts, GUINT_TO_POINTER(uid)));
}

static void add_to_count(LocalEngine *local, uid_t uid, int more)
{
    g_hash_table_insert(local->counts, GUINT_TO_POINTER(uid),
                        GINT_TO_POINTER(local_count_jobs(local, uid) + more));
}

void local_index(LocalEngine *local, Job *job)
{
    engine_index(&local->engine, job);
    g_tree_insert(local->by_name, job, NULL);
    add_to_count(local, job->uid, 1);
}

void local_unindex(LocalEngine *local, Job *job)
{
    engine_unindex(&local->engine, job);
    g_tree_remove(local->by_name, job);
    add_to_count(local, job->uid, -1);
}

bool local_is_running(LocalEngine *local, RunName run)
{
    const Job *job = engine_find(&local->engine, run.id);
    return job && job_is_running(job) && job->attempt == run.attempt;
}

void local_queue_control(LocalEngine *local, const Job *job)
{
    g_array_append_vals(local->controls,
                        &(PendingControl){job->id, {job->stop, job->shape.time_limit}}, 1);
}

void local_queue_notice(LocalEngine *local, const Job *job)
{
    g_array_append_vals(local->controls, &(PendingControl){job->id, .is_notice = true}, 1);
}

static void on_timer(uv_timer_t *timer)
{
    ((LocalEngine *)timer->data)->needs_pass = true;
}

void local_wake_at(LocalEngine *local, Instant due)
{
    if (due == NEVER)
        uv_timer_stop(&local->timer);
    else /* within the hour, since the timer does not follow a change of date */
        uv_timer_start(&local->timer, on_timer, CLAMP(due - clock_now(), 0, HOUR) / 1000 + 1, 0);
}

const Reservation *local_ending_reservation(const LocalEngine *local, const Job *job, Instant now)
{
    const Reservation *named =
        decisions_reservation(local->engine.decisions, job->spec.reservation);
    bool is_ending = named && (named->closed_at || now >= reservation_active_period(named).until);
    return is_ending ? named : NULL;
}

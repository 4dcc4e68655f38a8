/* reservation_end.c - what becomes of a job when the reservation that it names goes. */
#include "base/foreach.h"
#include "base/text.h"
#include "engine/local/internal.h"

#include <inttypes.h>

static bool is_going(const Reservation *reservation, Instant now)
{
    return reservation &&
           (reservation->closed_at || now >= reservation_active_period(reservation).until);
}

void reservation_end_mark_dirty(Engine *engine, const Job *job, Instant now)
{
    if (is_going(decisions_reservation(engine->decisions, job->spec.reservation), now))
        engine->local->next_reservation_end = 0;
}

static char *describe(const Reservation *reservation, GTimeZone *zone)
{
    g_autofree char *end =
        calendar_format(reservation->closed_at ? reservation->closed_at : reservation->period.until,
                        zone, "%F %H:%M");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "reservation %" PRId64 ", which this job named, ", reservation->id);
    if (reservation->closed_at)
        g_string_append_printf(text, "was %s by %s as of %s",
                               reservation_state_name(reservation->decided), reservation->closed_by,
                               end);
    else
        g_string_append_printf(text, "ended at %s", end);
    if (reservation->closed_at && reservation->reason)
        g_string_append_printf(text, " (%s)", reservation->reason);
    g_string_append(text, "; running jobs go on, and waiting ones join the ordinary queue");
    return text_printable(text->str);
}

static void review(Engine *engine, Job *job, Instant now)
{
    const Reservation *named = decisions_reservation(engine->decisions, job->spec.reservation);
    bool is_running = job_is_running(job);
    if (!is_going(named, now) || (is_running && !named->closed_at))
        return;
    g_autoptr(Job) draft = job_copy(job);
    g_free(draft->notice);
    draft->notice = describe(named, engine->setup.policy->zone);
    if (!is_running && now >= reservation_active_period(named).until)
        g_clear_pointer(&draft->spec.reservation, g_free);
    else if (g_strcmp0(draft->notice, job->notice) == 0)
        return;
    local_apply(engine, job, &(JobEvent){EVENT_EDIT, now, .draft = draft}, NULL);
    if (is_running)
        g_array_append_vals(engine->local->controls, &(PendingControl){job->id, .is_notice = true},
                            1);
}

void reservation_end_update(Engine *engine, Instant now)
{
    if (now < engine->local->next_reservation_end)
        return;
    FOR_EACH_VALUE(Job, job, engine->jobs)
        if (job->spec.reservation)
            review(engine, job, now);
    engine->local->next_reservation_end = NEVER;
    FOR_EACH(const Reservation, reservation, engine->decisions->reservations)
        if (reservation_active_period(reservation).until > now)
            engine->local->next_reservation_end = MIN(engine->local->next_reservation_end,
                                                      reservation_active_period(reservation).until);
}

#include "engine/local/reservation_end.h"

#include "base/foreach.h"
#include "base/text.h"
#include "engine/local/jobs.h"
#include "engine/local/state.h"

#include <inttypes.h>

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

static void review(LocalEngine *local, Job *job, Instant now)
{
    const Reservation *named = local_ending_reservation(local, job, now);
    bool is_running = job_is_running(job);
    if (!named || (is_running && !named->closed_at))
        return;
    g_autoptr(Job) draft = job_copy(job);
    g_free(draft->notice);
    draft->notice = describe(named, local->engine.setup.policy->zone);
    if (!is_running && now >= reservation_active_period(named).until)
        g_clear_pointer(&draft->spec.reservation, g_free);
    else if (g_strcmp0(draft->notice, job->notice) == 0)
        return;
    local_apply_event(local, job, &(JobEvent){EVENT_EDIT, now, .draft = draft}, NULL);
    if (is_running)
        local_queue_notice(local, job);
}

void reservation_end_update(LocalEngine *local, Instant now)
{
    if (now < local->next_reservation_end)
        return;
    FOR_EACH_VALUE(Job, job, local->engine.jobs)
        if (job->spec.reservation)
            review(local, job, now);
    local->next_reservation_end = NEVER;
    FOR_EACH(const Reservation, reservation, local->engine.decisions->reservations)
        if (reservation_active_period(reservation).until > now)
            local->next_reservation_end =
                MIN(local->next_reservation_end, reservation_active_period(reservation).until);
}

#include "sched/calendar.h"

#include "base/foreach.h"
#include "fairshare/fairshare.h"
#include "sched/reserved.h"

static void note_instant(Period *calm, Instant edge)
{
    if (edge > calm->from)
        calm->until = MIN(calm->until, edge);
}

static void note_last_day(Date *first, Date today, Date last)
{
    if (last >= today)
        *first = MIN(*first, last);
}

/* The first day, from today on, at whose end something changes. */
static Date last_calm_day(const Sched *sched, Date today)
{
    Date first = G_MAXUINT;
    FOR_EACH(const User, user, sched->policy->users.all)
        note_last_day(&first, today, user->expires);
    FOR_EACH(const Account, account, sched->policy->accounts.all)
        note_last_day(&first, today, account->ends);
    FOR_EACH(const Grant, grant, sched->decisions->grants)
        note_last_day(&first, today, grant->until);
    FOR_EACH(const YearlyShare, line, sched->decisions->yearly_shares)
        note_last_day(&first, today, line->approved_at ? line->starts - 1 : 0);
    return first;
}

/* Sets `sched->reviewed` to the period for which the result holds. */
static void update_calendar(Sched *sched)
{
    GTimeZone *zone = sched->policy->zone;
    Date today = date_of(sched->now, zone);
    g_autoptr(GPtrArray) yearly_shares = decisions_yearly_shares(sched->decisions, today);
    shares_apply_yearly(sched->shares, yearly_shares);
    queue_admit_again(sched->queue, sched->now);
    reserved_rebuild(sched);
    sched->promises_stable = false;

    Date last = last_calm_day(sched, today);
    sched->reviewed = (Period){sched->now, last == G_MAXUINT ? NEVER : date_start(last + 1, zone)};
    FOR_EACH(const Reservation, reservation, sched->decisions->reservations) {
        note_instant(&sched->reviewed, reservation_active_period(reservation).from);
        note_instant(&sched->reviewed, reservation_active_period(reservation).until);
        Period next = reservation_next_active_period(reservation, sched->now, zone);
        note_instant(&sched->reviewed, next.from);
        note_instant(&sched->reviewed, next.until);
    }
}

void sched_advance(Sched *sched, Instant now)
{
    sched->now = now;
    if (!period_has(sched->reviewed, now))
        update_calendar(sched);
    fairshare_advance(sched->shares, now);
}

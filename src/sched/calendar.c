/* calendar.c - what changes with the date alone: expiry, grants, yearly shares and reservations. */
#include "base/foreach.h"
#include "fairshare/fairshare.h"
#include "sched/reserved.h"

/* Ends `period` at the first edge of `other` that falls inside it. */
static void end_at_edge(Period *period, Period other)
{
    if (other.from > period->from)
        period->until = MIN(period->until, other.from);
    if (other.until > period->from)
        period->until = MIN(period->until, other.until);
}

static void note_last_day(Date *first, Date today, Date last)
{
    if (last >= today)
        *first = MIN(*first, last);
}

/* Returns the first day, from today on, at whose end something changes, or G_MAXUINT. */
static Date last_unchanged_day(const Sched *sched, Date today)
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

/* Applies today's rules, and notes how long they will stay the same. */
static void update_calendar(Sched *sched)
{
    GTimeZone *zone = sched->policy->zone;
    Date today = date_of(sched->now, zone);
    g_autoptr(GPtrArray) yearly_shares = decisions_yearly_shares(sched->decisions, today);
    shares_apply_yearly(sched->shares, yearly_shares);
    queue_admit_again(sched->queue, sched->now);
    reserved_rebuild(sched);
    sched->promises_stable = false;

    Date last = last_unchanged_day(sched, today);
    Period *period = &sched->calendar_period;
    *period = (Period){sched->now, last == G_MAXUINT ? NEVER : date_start(last + 1, zone)};
    FOR_EACH(const Reservation, reservation, sched->decisions->reservations) {
        end_at_edge(period, reservation_active_period(reservation));
        end_at_edge(period, reservation_next_active_period(reservation, sched->now, zone));
    }
}

void sched_advance(Sched *sched, Instant now)
{
    sched->now = now;
    if (!period_has(sched->calendar_period, now))
        update_calendar(sched);
    fairshare_advance(sched->shares, now);
}

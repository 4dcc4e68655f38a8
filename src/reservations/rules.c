#include "reservations/rules.h"

#include "base/error.h"
#include "base/foreach.h"
#include "base/text.h"

enum { LAST_YEAR = 2999 }; /* of the time zones' rules */

Period days_period(Days days, GTimeZone *zone)
{
    return (Period){date_start(days.first, zone), date_start(days.last + 1, zone)};
}

Days period_days(Period period, GTimeZone *zone)
{
    return (Days){date_of(period.from, zone), date_of(period.until - 1, zone)};
}

static Date whole_days(Duration duration)
{
    return (duration + DAY - 1) / DAY;
}

Days reservation_allowed_ends(const Policy *policy, Date start)
{
    Duration latest = policy->reservations.latest_end;
    return (Days){start + MAX(whole_days(policy->reservations.min_length), 1) - 1,
                  latest == END_OF_NEXT_MONTH ? date_month_after(start, 2) - 1
                                              : start + whole_days(latest) - 1};
}

bool reservation_check_dates(const Policy *policy, Days days, Date today, bool is_renewal,
                             GError **error)
{
    g_autofree char *start = date_format(days.first);
    g_autofree char *earliest_start = date_format(today);
    if (days.first < today && is_renewal)
        return fail(error, ERROR_RESERVATION,
                    "a renewal would start on %s, and nothing starts before today; request a new "
                    "reservation from %s",
                    start, earliest_start);
    if (days.first < today)
        return fail(error, ERROR_RESERVATION,
                    "a reservation cannot start before today; the earliest --start is %s",
                    earliest_start);
    if (date_year(days.first) >= LAST_YEAR)
        return fail(error, ERROR_RESERVATION, "%s is too far ahead; start before the year %d",
                    start, LAST_YEAR);

    const char *noun = is_renewal ? "renewal" : "reservation";
    Days ends = reservation_allowed_ends(policy, days.first);
    g_autofree char *earliest = date_format(ends.first);
    g_autofree char *latest = date_format(ends.last);
    g_autofree char *shortest = text_count(ends.first - days.first + 1, "day");
    g_autofree char *longest = text_count(ends.last - days.first + 1, "day");
    if (ends.first > ends.last)
        return fail(error, ERROR_RESERVATION,
                    "a %s lasts at least %s, but from %s it must end by %s; start earlier in a "
                    "month, or ask an admin to lower min_length",
                    noun, shortest, start, latest);
    if (days.last < ends.first)
        return fail(
            error, ERROR_RESERVATION,
            "a %s lasts at least %s, both dates included; from %s, the earliest --end is %s", noun,
            shortest, start, earliest);
    if (days.last <= ends.last)
        return true;
    bool by_month = policy->reservations.latest_end == END_OF_NEXT_MONTH;
    return fail(error, ERROR_RESERVATION,
                "a %s %s%s; from %s, the latest --end is %s, and then it can be renewed", noun,
                by_month ? "ends by the last day of the month after its start" : "lasts at most ",
                by_month ? "" : longest, start, latest);
}

char *reservation_notice_warning(const Policy *policy, Date start, Date asked_on)
{
    Date expected = whole_days(policy->reservations.notice);
    if (start >= asked_on + expected)
        return NULL;
    g_autofree char *given = text_count(start > asked_on ? start - asked_on : 0, "day");
    g_autofree char *notice = text_count(expected, "day");
    return g_strdup_printf("short notice: it was asked for %s ahead, and the policy expects %s",
                           given, notice);
}

GPtrArray *reservation_approver_roles(const Reservation *reservation)
{
    GPtrArray *roles = g_ptr_array_new();
    FOR_EACH(const ReservedPart, part, reservation->parts)
        for (char **funder = part->funders; funder && *funder; funder++)
            if (!names_contain(roles, *funder))
                g_ptr_array_add(roles, *funder);
    g_ptr_array_add(roles, ADMIN_ROLE);
    return roles;
}

bool reservation_may_approve(const Policy *policy, const char *role, const char *user,
                             bool is_admin)
{
    const GPtrArray *managers = policy_managers_of(policy, role);
    return managers ? names_contain(managers, user) : is_admin;
}

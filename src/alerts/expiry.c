/* expiry.c - what is about to run out or to begin, and reservations that go unused. */
#include "alerts/rules.h"
#include "reservations/rules.h"

#include <inttypes.h>

#define NEARLY_USED 0.9

/* Warnings come this early, so that there is time to ask for an extension. */
enum { DAYS_BEFORE_EXPIRY = 14, DAYS_BEFORE_END = 3 };

static bool is_near(const AlertContext *alerts, Date last, Date days)
{
    Date today = date_of(alerts->now, alerts->policy->zone);
    return last >= today && last - today <= days;
}

static void check_user(const AlertContext *alerts, const User *user)
{
    if (!is_near(alerts, user->expires, DAYS_BEFORE_EXPIRY))
        return;
    g_autoptr(GPtrArray) sponsors = g_ptr_array_new();
    char *sponsor = user->responsible ? user->responsible : user->supervisor;
    if (sponsor)
        g_ptr_array_add(sponsors, sponsor);
    const char *date = alert_date(alerts, user->expires);
    AlertSpec spec = {.wording = "access_expiring",
                      .values = {WITH_TEXT("user", user->name), WITH_TEXT("last_day", date)},
                      .cause = alert_printf(alerts, "user %s expires %s", user->name, date),
                      .user = user->name,
                      .people = sponsors};
    alert_raise(alerts, &spec);
}

static void check_account(const AlertContext *alerts, const Account *account)
{
    const Policy *policy = alerts->policy;
    if (!is_near(alerts, account->ends, DAYS_BEFORE_EXPIRY))
        return;
    const GPtrArray *managers = policy_managers_of(policy, account->name);
    g_autoptr(GPtrArray) people = g_ptr_array_new();
    FOR_EACH(User, user, policy->users.all)
        if (policy_is_member(policy, user->name, account->name))
            g_ptr_array_add(people, user->name);
    if (managers)
        g_ptr_array_extend(people, (GPtrArray *)managers, NULL, NULL);
    const char *date = alert_date(alerts, account->ends);
    AlertSpec spec = {.wording = "account_expiring",
                      .values = {WITH_TEXT("account", account->name), WITH_TEXT("last_day", date)},
                      .cause = alert_printf(alerts, "account %s ends %s", account->name, date),
                      .people = people,
                      .to_admins = !managers};
    alert_raise(alerts, &spec);
}

static void check_grant(const AlertContext *alerts, const Grant *grant)
{
    if (grant->decided != GRANT_GRANTED || !is_near(alerts, grant->until, DAYS_BEFORE_END))
        return;
    AlertSpec spec = {.wording = "grant_ending",
                      .values = {WITH_TEXT("qos", grant->qos),
                                 WITH_TEXT("last_day", alert_date(alerts, grant->until))},
                      .cause = alert_printf(alerts, "grant %" PRId64 " ends", grant->id),
                      .user = grant->user};
    alert_raise(alerts, &spec);
}

static void check_reservation(const AlertContext *alerts, const Reservation *reservation)
{
    Period active_period = reservation_active_period(reservation);
    bool starts = active_period.from > alerts->now && active_period.from - alerts->now <= DAY;
    bool ends = period_has(active_period, alerts->now) &&
                active_period.until - alerts->now <= DAYS_BEFORE_END * DAY;
    if (reservation->is_maintenance || reservation->slurm.is_external || reservation->closed_at ||
        !(starts || ends))
        return;
    g_autoptr(GPtrArray) people = reservation_audience(alerts->policy, reservation);
    Days days = period_days(active_period, alerts->policy->zone);
    const char *day = alert_date(alerts, starts ? days.first : days.last);
    AlertSpec spec = {.wording = starts ? "reservation_starting" : "reservation_ending",
                      .values = {WITH_NUMBER("id", reservation->id), WITH_TEXT("day", day)},
                      .cause = alert_printf(alerts, "Reservation %" PRId64 " %s on %s",
                                            reservation->id, starts ? "starts" : "ends", day),
                      .people = people};
    alert_raise(alerts, &spec);
}

void alert_on_dates(const AlertContext *alerts, const Decisions *decisions)
{
    FOR_EACH(const User, user, alerts->policy->users.all)
        check_user(alerts, user);
    FOR_EACH(const Account, account, alerts->policy->accounts.all)
        check_account(alerts, account);
    FOR_EACH(const Grant, grant, decisions->grants)
        check_grant(alerts, grant);
    FOR_EACH(const Reservation, reservation, decisions->reservations)
        check_reservation(alerts, reservation);
}

void alert_on_quota(const AlertContext *alerts, const char *user, double used, double limit)
{
    if (used <= 0 || used < NEARLY_USED * limit)
        return;
    AlertSpec spec = {.wording = "quota_nearly_used",
                      .values = {WITH_NUMBER("used", round(used * 10) / 10),
                                 WITH_NUMBER("limit", round(limit * 1e6) / 1e6)},
                      .cause = alert_printf(alerts, "quota of %s, %g", user, limit),
                      .user = user};
    alert_raise(alerts, &spec);
}

void alert_on_underuse(const AlertContext *alerts, const Reservation *reservation, double allocated,
                       double busy)
{
    const Policy *policy = alerts->policy;
    int64_t id = reservation->id;
    const char *cause = alert_printf(alerts, "reservation %" PRId64 " underused", id);
    Instant warned = store_alerted_at(alerts->store, cause);
    bool is_past_grace = warned && alerts->now >= warned + policy->reservations.underuse.grace;
    if (busy >= policy->reservations.underuse.below) {
        if (is_past_grace)
            store_set_alerted(alerts->store, cause, 0);
        return;
    }
    g_autoptr(GPtrArray) people = reservation_audience(policy, reservation);
    AlertSpec spec = {.wording = "reservation_underused",
                      .values = {WITH_NUMBER("id", id), WITH_NUMBER("allocated", allocated),
                                 WITH_NUMBER("busy", busy < allocated ? busy : NAN),
                                 WITH_NUMBER("required", policy->reservations.underuse.below),
                                 WITH_TIME("period", policy->reservations.underuse.over),
                                 WITH_TIME("grace", policy->reservations.underuse.grace),
                                 WITH_TIME("warned", warned)},
                      .cause = cause,
                      .people = people,
                      .to_admins = true};
    if (is_past_grace) {
        spec.wording = "reservation_still_underused";
        spec.cause = alert_printf(alerts, "%s since %" PRId64, cause, warned);
        spec.people = NULL;
    }
    alert_raise(alerts, &spec);
}

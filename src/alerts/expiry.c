/* expiry.c - what is about to run out or to begin, and reservations that go unused. */
#include "alerts/rules.h"
#include "reservations/rules.h"

#include <inttypes.h>

#define NEARLY_USED 0.9

/* Long enough to have it extended. */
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
    alert_raise(alerts,
                &(AlertSpec){"access_expiring",
                             alert_printf(alerts, "user %s expires %s", user->name, date),
                             alert_printf(alerts, "%s's access ends on %s", user->name, date),
                             "After that day no job of theirs starts. To go on, have an admin "
                             "move 'expires' in the policy.",
                             user->name, sponsors});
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
    alert_raise(
        alerts,
        &(AlertSpec){"account_expiring",
                     alert_printf(alerts, "account %s ends %s", account->name, date),
                     alert_printf(alerts, "Account %s ends on %s", account->name, date),
                     "After that day no job starts on it. To go on, have an admin move 'ends' "
                     "in the policy.",
                     .people = people, .to_admins = !managers});
}

static void check_grant(const AlertContext *alerts, const Grant *grant)
{
    if (grant->decided != GRANT_GRANTED || !is_near(alerts, grant->until, DAYS_BEFORE_END))
        return;
    alert_raise(
        alerts,
        &(AlertSpec){"grant_ending", alert_printf(alerts, "grant %" PRId64 " ends", grant->id),
                     alert_printf(alerts, "Your QoS %s ends on %s", grant->qos,
                                  alert_date(alerts, grant->until)),
                     alert_printf(alerts,
                                  "Running jobs go on, but no other starts under it. Ask for "
                                  "longer with 'fatia grant request --qos %s --reason ...'.",
                                  grant->qos),
                     grant->user});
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
    int64_t id = reservation->id;
    g_autoptr(GPtrArray) people = reservation_audience(alerts->policy, reservation);
    Days days = period_days(active_period, alerts->policy->zone);
    const char *title =
        alert_printf(alerts, "Reservation %" PRId64 " %s on %s", id, starts ? "starts" : "ends",
                     alert_date(alerts, starts ? days.first : days.last));
    const char *message =
        starts ? alert_printf(
                     alerts,
                     "Your jobs will use it by themselves. If it is no longer needed, give it back "
                     "with 'fatia reservation release %" PRId64 "'.",
                     id)
               : alert_printf(
                     alerts,
                     "Running jobs go on, and waiting ones join the ordinary queue. Ask for longer "
                     "with 'fatia reservation renew %" PRId64 " --end DATE'.",
                     id);
    alert_raise(alerts, &(AlertSpec){starts ? "reservation_starting" : "reservation_ending", title,
                                     title, message, .people = people});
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
    if (used > 0 && used >= NEARLY_USED * limit)
        alert_raise(
            alerts,
            &(AlertSpec){
                "quota_nearly_used", alert_printf(alerts, "quota of %s, %g", user, limit),
                "Your quota is nearly used",
                alert_printf(alerts,
                             "You have used %.1f of %.12g GPU-hours, and a job starts only if its "
                             "whole time limit fits in the rest. Ask for less --time, or ask "
                             "an admin for a top-up.",
                             used, limit),
                user});
}

void alert_on_underuse(const AlertContext *alerts, const Reservation *reservation, double allocated,
                       double busy)
{
    StringPool *strings = alerts->strings;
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
    const char *check =
        alert_printf(alerts, "Over the last %s, jobs had %s of it%s; the policy asks for %s.",
                     pool_duration(strings, policy->reservations.underuse.over),
                     pool_percent(strings, allocated),
                     busy < allocated ? alert_printf(alerts, " and kept %s of it busy",
                                                     pool_percent(strings, busy))
                                      : "",
                     pool_percent(strings, policy->reservations.underuse.below));
    g_autoptr(GPtrArray) people = reservation_audience(policy, reservation);
    alert_raise(
        alerts,
        &(AlertSpec){
            "reservation_underused", cause,
            alert_printf(alerts, "Reservation %" PRId64 " is underused", id),
            alert_printf(alerts,
                         "%s Use it, or give it back with 'fatia reservation release %" PRId64
                         "'. In %s the admins are asked whether to revoke it.",
                         check, id, pool_duration(strings, policy->reservations.underuse.grace)),
            .people = people, .to_admins = true});
    if (is_past_grace)
        alert_raise(
            alerts,
            &(AlertSpec){
                "reservation_still_underused",
                alert_printf(alerts, "%s since %" PRId64, cause, warned),
                alert_printf(alerts, "Revoke reservation %" PRId64 "? It is still underused", id),
                alert_printf(alerts,
                             "Its holders were told at %s. %s To revoke it, run 'fatia "
                             "reservation revoke %" PRId64 " --reason TEXT'; otherwise it stands.",
                             alert_time(alerts, warned), check, id),
                .to_admins = true});
}

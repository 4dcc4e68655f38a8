/* decisions.c - grants and reservations that await an answer, and the answers. */
#include "admission/reservation_access.h"
#include "alerts/rules.h"
#include "reservations/rules.h"

#include <inttypes.h>

enum { SINGLE_REQUESTS = 20 };

void alert_on_grant(const AlertContext *alerts, const Grant *grant)
{
    bool is_request = grant->decided == GRANT_REQUESTED;
    AlertSpec spec = {
        .wording = is_request
                       ? "grant_requested"
                       : alert_printf(alerts, "grant_decided.%s", grant_state_name(grant->decided)),
        .values = {WITH_TEXT("user", grant->user), WITH_TEXT("qos", grant->qos),
                   WITH_TEXT("last_day", alert_date(alerts, grant->until)),
                   WITH_TEXT("actor", grant->decided_by),
                   WITH_TEXT("reason", is_request ? grant->reason : grant->note)},
        .cause = is_request ? alert_printf(alerts, "grant %" PRId64 " asked", grant->id) : NULL,
        .user = is_request ? NULL : grant->user,
        .to_admins = is_request};
    alert_raise(alerts, &spec);
}

GPtrArray *reservation_audience(const Policy *policy, const Reservation *reservation)
{
    GPtrArray *people = g_ptr_array_new();
    g_ptr_array_add(people, reservation->requester);
    for (char **name = reservation->users; name && *name; name++)
        g_ptr_array_add(people, *name);
    FOR_EACH(User, user, policy->users.all)
        if (reservation_is_held_by(policy, reservation, user->name, NULL))
            g_ptr_array_add(people, user->name);
    return people;
}

void alert_reservation_asked(const AlertContext *alerts, const Reservation *reservation)
{
    g_autoptr(GPtrArray) approvers = g_ptr_array_new();
    g_autoptr(GPtrArray) roles = reservation_approver_roles(reservation);
    FOR_EACH(const char, role, roles) {
        const GPtrArray *managers = policy_managers_of(alerts->policy, role);
        if (managers)
            g_ptr_array_extend(approvers, (GPtrArray *)managers, NULL, NULL);
    }
    Days days = period_days(reservation_pending(reservation, alerts->now), alerts->policy->zone);
    Resources size = reservation_size(reservation, NULL);
    AlertSpec spec = {.wording = reservation->approved_at ? "reservation_requested.renewal"
                                                          : "reservation_requested",
                      .values = {WITH_NUMBER("id", reservation->id),
                                 WITH_TEXT("group", reservation->group),
                                 WITH_NUMBER("cpus", size.cpus), WITH_NUMBER("gpus", size.gpus),
                                 WITH_NONZERO("memory", size.memory),
                                 WITH_TEXT("first_day", alert_date(alerts, days.first)),
                                 WITH_TEXT("last_day", alert_date(alerts, days.last)),
                                 WITH_TEXT("reason", reservation->purpose)},
                      .people = approvers,
                      .to_admins = true,
                      .singles = SINGLE_REQUESTS};
    alert_raise(alerts, &spec);
}

void alert_reservation_decided(const AlertContext *alerts, const Reservation *reservation,
                               const char *verdict, const char *actor, const char *reason)
{
    if (reservation->is_maintenance)
        return;
    g_autoptr(GPtrArray) people = reservation_audience(alerts->policy, reservation);
    if (!reservation->approved_at) /* only its requester knows of it */
        g_ptr_array_set_size(people, 1);
    Period period = reservation_active_period(reservation);
    const char *holds = alerts->policy->engine == ENGINE_SLURM ? "if_accepted" : "hardware";
    if (period_is_empty(period) || period.until <= alerts->now)
        holds = "nothing";
    AlertSpec spec = {.wording = alert_printf(alerts, "reservation_decided.%s", verdict),
                      .values = {WITH_NUMBER("id", reservation->id), WITH_TEXT("actor", actor),
                                 WITH_TEXT("reason", reason), WITH_TEXT("holds", holds),
                                 WITH_TIME("from", period.from), WITH_TIME("until", period.until)},
                      .people = people,
                      .singles = SINGLE_REQUESTS};
    alert_raise(alerts, &spec);
}

void alert_reservation_refused(const AlertContext *alerts, const Reservation *reservation)
{
    g_autoptr(GPtrArray) people = reservation_audience(alerts->policy, reservation);
    Instant until = reservation->slurm.name ? reservation->slurm.until : NEVER;
    AlertSpec spec = {
        .wording = "reservation_decided.refused",
        .values = {WITH_NUMBER("id", reservation->id), WITH_TIME("until", until)},
        .cause = alert_printf(alerts, "reservation %" PRId64 " refused after %" PRId64 " renewals",
                              reservation->id, reservation->renewals),
        .people = people};
    alert_raise(alerts, &spec);
}

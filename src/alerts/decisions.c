/* decisions.c - grants and reservations that await an answer, and the answers. */
#include "admission/reservation_access.h"
#include "alerts/rules.h"
#include "reservations/rules.h"

#include <inttypes.h>

enum { SINGLE_REQUESTS = 20 };

static const char *quote(const AlertContext *alerts, const char *reason)
{
    return reason ? alert_printf(alerts, ": \"%s\"", reason) : "";
}

void alert_on_grant(const AlertContext *alerts, const Grant *grant)
{
    const char *until =
        grant->until ? alert_printf(alerts, " until %s", alert_date(alerts, grant->until)) : "";
    if (grant->decided == GRANT_REQUESTED) {
        alert_raise(
            alerts,
            &(AlertSpec){
                "grant_requested", alert_printf(alerts, "grant %" PRId64 " asked", grant->id),
                alert_printf(alerts, "%s asks for QoS %s%s", grant->user, grant->qos, until),
                alert_printf(alerts,
                             "The reason%s. Answer with 'fatia grant add %s --qos %s', or "
                             "'fatia grant deny %s --qos %s'.",
                             quote(alerts, grant->reason), grant->user, grant->qos, grant->user,
                             grant->qos),
                .to_admins = true});
        return;
    }
    bool is_given = grant->decided == GRANT_GRANTED;
    alert_raise(
        alerts,
        &(AlertSpec){"grant_decided",
                     .title = alert_printf(alerts, "Your QoS %s was %s%s", grant->qos,
                                           grant_state_name(grant->decided), is_given ? until : ""),
                     .message = alert_printf(
                         alerts, "%s decided so%s. %s", grant->decided_by,
                         quote(alerts, grant->note),
                         is_given ? alert_printf(alerts, "Submit with --qos=%s.", grant->qos)
                                  : "'fatia whoami' lists those that you may use."),
                     .user = grant->user});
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
    int64_t id = reservation->id;
    Days days = period_days(reservation_pending(reservation, alerts->now), alerts->policy->zone);
    Resources size = reservation_size(reservation, NULL);
    g_autofree char *hardware = resources_format(&size);
    alert_raise(
        alerts,
        &(AlertSpec){
            "reservation_requested",
            .title = alert_printf(
                alerts, "%s %" PRId64 " awaits your approval",
                reservation->approved_at ? "A renewal of reservation" : "Reservation", id),
            .message = alert_printf(
                alerts,
                "It is for %s, of %s, from %s to %s%s. See 'fatia reservation show "
                "%" PRId64 "', and answer with 'approve %" PRId64 "' or 'reject %" PRId64 "'.",
                hardware, reservation->group, alert_date(alerts, days.first),
                alert_date(alerts, days.last), quote(alerts, reservation->purpose), id, id, id),
            .people = approvers, .to_admins = true, .plural = "reservations await your approval",
            .singles = SINGLE_REQUESTS});
}

void alert_reservation_decided(const AlertContext *alerts, const Reservation *reservation,
                               const char *verdict, const char *actor, const char *reason)
{
    if (reservation->is_maintenance)
        return;
    g_autoptr(GPtrArray) people = reservation_audience(alerts->policy, reservation);
    if (!reservation->approved_at) /* its holders never heard of it */
        g_ptr_array_set_size(people, 1);
    Period active_period = reservation_active_period(reservation);
    const char *state =
        period_is_empty(active_period) || active_period.until <= alerts->now
            ? "It holds nothing, and jobs use the ordinary queue"
            : alert_printf(
                  alerts, "%s holds its hardware from %s to %s",
                  alerts->policy->engine == ENGINE_SLURM ? "If Slurm accepts that, it" : "It",
                  alert_time(alerts, active_period.from), alert_time(alerts, active_period.until));
    alert_raise(
        alerts,
        &(AlertSpec){
            "reservation_decided",
            .title = alert_printf(alerts, "Reservation %" PRId64 " %s", reservation->id, verdict),
            .message = alert_printf(alerts,
                                    "%s had the last word%s. %s; see 'fatia reservation show "
                                    "%" PRId64 "'.",
                                    actor, quote(alerts, reason), state, reservation->id),
            .people = people, .plural = "reservations were decided", .singles = SINGLE_REQUESTS});
}

void alert_reservation_refused(const AlertContext *alerts, const Reservation *reservation)
{
    g_autoptr(GPtrArray) people = reservation_audience(alerts->policy, reservation);
    int64_t id = reservation->id;
    const char *effect =
        reservation->slurm.name
            ? alert_printf(alerts, "still ends at %s", alert_time(alerts, reservation->slurm.until))
            : "holds nothing yet";
    alert_raise(
        alerts,
        &(AlertSpec){.kind = "reservation_decided",
                     .cause = alert_printf(
                         alerts, "reservation %" PRId64 " refused after %" PRId64 " renewals", id,
                         reservation->renewals),
                     .title = alert_printf(alerts, "Slurm refused reservation %" PRId64, id),
                     .message = alert_printf(
                         alerts,
                         "It is approved, but it %s. Fatia keeps trying, and an admin can "
                         "remove the cause; see 'fatia reservation show %" PRId64 "'.",
                         effect, id),
                     .people = people});
}

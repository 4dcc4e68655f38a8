#include "daemon/handlers/reservation_json.h"

#include "daemon/auth/visibility.h"
#include "daemon/tracker/reservation_use.h"

/* How far the occurrences of a recurring reservation are listed. */
#define CALENDAR_HORIZON (183 * DAY)

json_t *days_to_json(Days days)
{
    return JSON_OF({"start", date_to_json(days.first)}, {"end", date_to_json(days.last)});
}

static int64_t count_gpus_of_type(const Reservation *reservation, const char *node,
                                  const char *type)
{
    int64_t count = 0;
    FOR_EACH(const ReservedPart, part, reservation->parts)
        if (g_str_equal(part->node, node) && g_strcmp0(part->gpu_type, type) == 0)
            count += part->size.gpus;
    return count;
}

static json_t *node_to_json(const Reservation *reservation, const char *node)
{
    json_t *types = json_object();
    FOR_EACH(const ReservedPart, part, reservation->parts)
        if (part->gpu_type && g_str_equal(part->node, node))
            JSON_SET(types, {part->gpu_type,
                             json_integer(count_gpus_of_type(reservation, node, part->gpu_type))});
    json_t *report = JSON_OF({"name", json_of_text(node)}, {"gpu_types", types});
    return json_set_resources(report, reservation_size(reservation, node));
}

bool reservation_is_in_slurm(const Reservation *reservation, Instant now)
{
    Instant until = reservation_active_period(reservation).until;
    if (reservation->slurm.is_external)
        return true;
    if (until <= now)
        return !reservation->slurm.name;
    if (reservation->closed_at)
        return reservation->slurm.until / SECOND == until / SECOND;
    return reservation->slurm.until / SECOND >= until / SECOND;
}

/* On a cluster it is active only while Slurm holds it. */
static const char *state_of(const Policy *policy, const Reservation *reservation, Instant now)
{
    ReservationState state = reservation_state(reservation, now);
    if (policy->engine == ENGINE_SLURM && state == RESERVATION_ACTIVE &&
        reservation->slurm.until <= now)
        state = RESERVATION_APPROVED;
    return reservation_state_name(state);
}

/* The days of the later occurrences, with those on neighbouring days joined. */
static json_t *recurrences_to_json(const Reservation *reservation, GTimeZone *zone)
{
    json_t *list = json_array();
    Recurrence recurrence = reservation->slurm.recurrence;
    if (recurrence == RECURS_NEVER || recurrence == RECURS_FLOATING)
        return list;
    Period joined = {0};
    for (Instant time = reservation->period.until;;) {
        Period next = reservation_next_active_period(reservation, time, zone);
        bool is_over =
            period_is_empty(next) || next.from > reservation->period.from + CALENDAR_HORIZON;
        if (joined.until &&
            (is_over || date_of(next.from, zone) > date_of(joined.until - 1, zone) + 1)) {
            json_array_append_new(list, days_to_json(period_days(joined, zone)));
            joined = (Period){0};
        }
        if (is_over)
            return list;
        joined = (Period){joined.until ? joined.from : next.from, next.until};
        time = date_start(date_of(next.until - 1, zone) + 1, zone);
    }
}

static void set_slurm_members(json_t *report, const Policy *policy, const Reservation *reservation,
                              Instant now)
{
    const SlurmReservation *slurm = &reservation->slurm;
    bool is_in_slurm = reservation_is_in_slurm(reservation, now);
    bool is_magnetic = slurm->is_external ? slurm->is_magnetic : !reservation->is_maintenance;
    JSON_SET(report, {"external", json_boolean(slurm->is_external)},
             {"slurm_name", json_of_text(slurm->name)},
             {"in_slurm", reservation->approved_at ? json_boolean(is_in_slurm) : json_null()},
             {"recurs", json_of_text(recurrence_name(slurm->recurrence))},
             {"recurrences", recurrences_to_json(reservation, policy->zone)},
             {"magnetic", json_boolean(is_magnetic)});
    g_autofree char *label = reservation_label(reservation);
    if (slurm->is_external)
        JSON_SET(report, {"id", json_of_text(label)}, {"requester", json_null()});
}

static json_t *closing_to_json(const Reservation *reservation)
{
    if (!reservation->closed_at)
        return json_null();
    return JSON_OF({"by", json_of_text(reservation->closed_by)},
                   {"time", json_of_instant(reservation->closed_at)},
                   {"reason", json_of_text(reservation->reason)});
}

json_t *reservation_to_json(const Policy *policy, const Reservation *reservation, Instant now)
{
    json_t *nodes = json_array();
    for (char **name = reservation->nodes; *name; name++)
        json_array_append_new(nodes, node_to_json(reservation, *name));
    Period active_period = reservation_active_period(reservation);
    Period held = {reservation->period.from,
                   active_period.until ? active_period.until : reservation->period.until};
    json_t *report = JSON_OF(
        {"id", json_integer(reservation->id)},
        {"state", json_string(state_of(policy, reservation, now))},
        {"maintenance", json_boolean(reservation->is_maintenance)},
        {"group", json_of_text(reservation->group)},
        {"requester", json_of_text(reservation->requester)},
        {"purpose", json_of_text(reservation->purpose)},
        {"notes", json_of_text(reservation->notes)}, {"users", strv_to_json(reservation->users)},
        {"accounts", strv_to_json(reservation->accounts)},
        {"partition", json_of_text(reservation->partition)}, {"nodes", nodes},
        {"start_time", json_of_instant(held.from)}, {"end_time", json_of_instant(held.until)},
        {"renewals", json_integer(reservation->renewals)},
        {"closed", closing_to_json(reservation)});
    json_set_resources(report, reservation_size(reservation, NULL));
    json_object_update_new(report, days_to_json(period_days(held, policy->zone)));
    if (policy->engine == ENGINE_SLURM)
        set_slurm_members(report, policy, reservation, now);
    return report;
}

char *reservation_describe(const Policy *policy, const Reservation *reservation, Period period)
{
    Resources size = reservation_size(reservation, NULL);
    g_autofree char *hardware = resources_format(&size);
    g_autofree char *nodes = g_strjoinv(", ", reservation->nodes);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s on %s", hardware, nodes);
    const char *lead = ", for ";
    for (int i = 0; i < 2; i++)
        for (char **name = i ? reservation->accounts : reservation->users; name && *name;
             name++, lead = " and ")
            g_string_append_printf(text, "%s%s", lead, *name);
    const char *format = reservation->is_maintenance ? "%F %H:%M" : "%F";
    g_autofree char *from = calendar_format(period.from, policy->zone, format);
    g_autofree char *until =
        calendar_format(period.until - !reservation->is_maintenance, policy->zone, format);
    g_string_append_printf(text, ", %s to %s", from, until);
    return g_string_free(text, FALSE);
}

static void set_approvals(json_t *report, const Context *ctx, const Reservation *reservation)
{
    json_t *approvals = json_array();
    json_t *missing = json_array();
    g_autoptr(GPtrArray) roles = reservation->is_maintenance || reservation->slurm.is_external
                                     ? g_ptr_array_new()
                                     : reservation_approver_roles(reservation);
    FOR_EACH(const char, role, roles) {
        bool is_admin = g_str_equal(role, ADMIN_ROLE);
        const char *approver = approval_approver(reservation_approval(reservation, ctx->now), role);
        const GPtrArray *managers = policy_managers_of(ctx->policy, role);
        json_array_append_new(approvals, JSON_OF({"group", json_of_text(is_admin ? NULL : role)},
                                                 {"managers", names_to_json(managers)},
                                                 {"by", json_of_text(approver)}));
        if (!approver && !period_is_empty(reservation_pending(reservation, ctx->now)))
            json_array_append_new(missing, json_of_text(is_admin ? "admin" : role));
    }
    JSON_SET(report, {"approvals", approvals}, {"missing_approvals", missing});
}

/* How much of it its holders' jobs have had so far; null before it begins, or if the store fails.
 */
static json_t *reservation_use(const Context *ctx, const Reservation *reservation)
{
    Period past = period_overlap(reservation_active_period(reservation), (Period){0, ctx->now});
    ReservationUse use;
    if (!reservation_use_in(ctx->daemon, reservation, past, &use))
        return json_null();
    Resources size = reservation_size(reservation, NULL);
    double hours = (double)(past.until - past.from) / HOUR;
    bool is_unknown = use.unmeasured > 0.99 * use.allocated;
    return json_pack("{sf sf sf sf sf so sf}", "gpu_hours", use.gpu_hours, "reserved_gpu_hours",
                     hours * (double)size.gpus, "cpu_hours", use.cpu_hours, "reserved_cpu_hours",
                     hours * (double)size.cpus, "fraction", use.allocated, "measured_fraction",
                     json_of_number(is_unknown ? NAN : use.busy), "unmeasured_fraction",
                     use.unmeasured);
}

json_t *reservation_details_to_json(const Context *ctx, const Reservation *reservation,
                                    bool with_use)
{
    json_t *report = reservation_to_json(ctx->policy, reservation, ctx->now);
    Period pending = reservation_pending(reservation, ctx->now);
    bool has_renewal = reservation->approved_at && !period_is_empty(pending);
    set_approvals(report, ctx, reservation);
    JSON_SET(report,
             {"renewal",
              has_renewal ? days_to_json(period_days(pending, ctx->policy->zone)) : json_null()},
             {"you_may", reservation_actions_to_json(ctx, reservation)},
             {"warnings", reservation_warnings_to_json(ctx, reservation)});
    with_use &= caller_sees_reservation_use(ctx->daemon, ctx->client, reservation);
    json_object_set_new(report, "use",
                        with_use && !reservation->slurm.is_external
                            ? reservation_use(ctx, reservation)
                            : json_null());
    return report;
}

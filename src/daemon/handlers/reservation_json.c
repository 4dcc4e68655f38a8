/* reservation_json.c - a reservation as JSON and in words. */
#include "daemon/handlers/reservation.h"

/* How far the occurrences of a recurring reservation are listed. */
#define CALENDAR_HORIZON (183 * DAY)

json_t *days_to_json(Days days)
{
    return JSON_OF({"start", date_to_json(days.first)}, {"end", date_to_json(days.last)});
}

static json_t *node_to_json(const Reservation *reservation, const char *node)
{
    json_t *types = json_object();
    FOR_EACH(const ReservedPart, part, reservation->parts) {
        if (!part->gpu_type || !g_str_equal(part->node, node))
            continue;
        int64_t count = 0;
        FOR_EACH(const ReservedPart, other, reservation->parts)
            if (g_str_equal(other->node, node) && g_strcmp0(other->gpu_type, part->gpu_type) == 0)
                count += other->size.gpus;
        JSON_SET(types, {part->gpu_type, json_integer(count)});
    }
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

/* Lists the days of the later occurrences, and joins those on neighbouring days. */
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

json_t *reservation_to_json(const Policy *policy, const Reservation *reservation, Instant now)
{
    json_t *nodes = json_array();
    for (char **name = reservation->nodes; *name; name++)
        json_array_append_new(nodes, node_to_json(reservation, *name));
    Period active_period = reservation_active_period(reservation);
    Period held = {reservation->period.from,
                   active_period.until ? active_period.until : reservation->period.until};
    /* On a cluster it is active only while Slurm holds it. */
    ReservationState state = reservation_state(reservation, now);
    if (policy->engine == ENGINE_SLURM && state == RESERVATION_ACTIVE &&
        reservation->slurm.until <= now)
        state = RESERVATION_APPROVED;
    json_t *closed = json_null();
    if (reservation->closed_at)
        closed = JSON_OF({"by", json_of_text(reservation->closed_by)},
                         {"time", json_of_instant(reservation->closed_at)},
                         {"reason", json_of_text(reservation->reason)});
    json_t *report = JSON_OF(
        {"id", json_integer(reservation->id)},
        {"state", json_string(reservation_state_name(state))},
        {"maintenance", json_boolean(reservation->is_maintenance)},
        {"group", json_of_text(reservation->group)},
        {"requester", json_of_text(reservation->requester)},
        {"purpose", json_of_text(reservation->purpose)},
        {"notes", json_of_text(reservation->notes)}, {"users", json_of_strv(reservation->users)},
        {"accounts", json_of_strv(reservation->accounts)},
        {"partition", json_of_text(reservation->partition)}, {"nodes", nodes},
        {"start_time", json_of_instant(held.from)}, {"end_time", json_of_instant(held.until)},
        {"renewals", json_integer(reservation->renewals)}, {"closed", closed});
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
    const char *separator = ", for ";
    for (int i = 0; i < 2; i++)
        for (char **name = i ? reservation->accounts : reservation->users; name && *name;
             name++, separator = " and ")
            g_string_append_printf(text, "%s%s", separator, *name);
    const char *format = reservation->is_maintenance ? "%F %H:%M" : "%F";
    g_autofree char *from = calendar_format(period.from, policy->zone, format);
    g_autofree char *until =
        calendar_format(period.until - !reservation->is_maintenance, policy->zone, format);
    g_string_append_printf(text, ", %s to %s", from, until);
    return g_string_free(text, FALSE);
}

#include "model/reservation.h"

#include "base/calendar.h"
#include "base/each.h"

#include <inttypes.h>
#include <string.h>

#define EXTERNAL_PREFIX "slurm-"

#define F(member, name) NAMED_FIELD(Reservation, member, name)
const Field reservation_fields[] = {
    F(id, "id"),
    F(decided, "decided"),
    F(is_maintenance, "is_maintenance"),
    F(requester, "requester"),
    F(group, "group"),
    F(purpose, "purpose"),
    F(notes, "notes"),
    F(users, "users"),
    F(accounts, "accounts"),
    F(nodes, "nodes"),
    F(partition, "partition"),
    F(gpus, "gpus"),
    F(cpus, "cpus"),
    F(period.from, "period_from"),
    F(period.until, "period_until"),
    F(renewals, "renewals"),
    F(renewal_until, "renewal_until"),
    F(request.asked_at, "request_asked_at"),
    F(request.roles, "request_roles"),
    F(request.approvers, "request_approvers"),
    F(renewal.asked_at, "renewal_asked_at"),
    F(renewal.roles, "renewal_roles"),
    F(renewal.approvers, "renewal_approvers"),
    F(approved_at, "approved_at"),
    F(closed_at, "closed_at"),
    F(closed_by, "closed_by"),
    F(reason, "reason"),
    {0},
};

const Field piece_fields[] = {
    NAMED_FIELD(Piece, reservation, "reservation"), NAMED_FIELD(Piece, node, "node"),
    NAMED_FIELD(Piece, funders, "funders"),         NAMED_FIELD(Piece, gpu_type, "gpu_type"),
    NAMED_FIELD(Piece, size.cpus, "size_cpus"),     NAMED_FIELD(Piece, size.memory, "size_memory"),
    NAMED_FIELD(Piece, size.gpus, "size_gpus"),     {0},
};

Reservation *reservation_create(void)
{
    Reservation *reservation = g_new0(Reservation, 1);
    reservation->pieces = g_ptr_array_new_with_free_func((GDestroyNotify)piece_destroy);
    return reservation;
}

void reservation_destroy(Reservation *reservation)
{
    record_clear(reservation_fields, reservation);
    g_clear_pointer(&reservation->pieces, g_ptr_array_unref);
    g_free(reservation->slurm.name);
    g_strfreev(reservation->slurm.group_members);
    g_strfreev(reservation->slurm.qos);
    g_strfreev(reservation->slurm.partitions);
    g_free(reservation);
}

void piece_destroy(Piece *piece)
{
    record_clear(piece_fields, piece);
    g_free(piece);
}

Period reservation_tenure(const Reservation *reservation)
{
    Period in_force = {reservation->approved_at ? reservation->approved_at : NEVER,
                       reservation->closed_at ? reservation->closed_at : NEVER};
    Period tenure = period_overlap(reservation->period, in_force);
    return period_is_empty(tenure) ? (Period){0} : tenure;
}

static bool recurs_on(Recurrence recurrence, GDateTime *start)
{
    bool is_weekend = g_date_time_get_day_of_week(start) >= G_DATE_SATURDAY;
    return recurrence != (is_weekend ? RECURS_WEEKDAY : RECURS_WEEKEND);
}

Period reservation_next_tenure(const Reservation *reservation, Instant time, GTimeZone *zone)
{
    Period first = reservation_tenure(reservation);
    Recurrence recurrence = reservation->slurm.recurrence;
    Duration length = first.until - first.from;
    if (recurrence == RECURS_FLOATING)
        return (Period){first.from, MAX(first.from, time) + UNLIMITED};
    if (first.until > time)
        return first;
    if (recurrence == RECURS_NEVER || length <= 0)
        return (Period){0};
    if (recurrence == RECURS_HOURLY) {
        Instant from = first.from + ((time - first.until) / HOUR + 1) * HOUR;
        return (Period){from, from + length};
    }

    /* The others keep their time of day when the clocks change. */
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(first.from / SECOND);
    g_autoptr(GDateTime) origin = g_date_time_to_timezone(utc, zone);
    int step = recurrence == RECURS_WEEKLY ? 7 : 1;
    for (int days = (int)((time - first.until) / DAY) / step * step;; days += step) {
        g_autoptr(GDateTime) start = g_date_time_add_days(origin, days);
        if (!start)
            return (Period){0};
        Instant from = g_date_time_to_unix(start) * SECOND;
        if (from + length > time && recurs_on(recurrence, start))
            return (Period){from, from + length};
    }
}

const char *recurrence_name(Recurrence recurrence)
{
    static const char *const names[] = {NULL,      "hourly", "daily",   "weekday",
                                        "weekend", "weekly", "floating"};
    return names[recurrence];
}

char *reservation_label(const Reservation *reservation)
{
    const char *name = reservation->slurm.name;
    if (!reservation->slurm.is_external)
        return g_strdup_printf("%" PRId64, reservation->id);
    return g_strconcat(g_ascii_isdigit(*name) ? EXTERNAL_PREFIX : "", name, NULL);
}

bool reservation_has_label(const Reservation *reservation, const char *label)
{
    const char *name = reservation->slurm.name;
    if (!reservation->slurm.is_external)
        return g_ascii_strtoll(label, NULL, 10) == reservation->id;
    if (!g_ascii_isdigit(*name))
        return g_str_equal(label, name);
    return g_str_has_prefix(label, EXTERNAL_PREFIX) &&
           g_str_equal(label + strlen(EXTERNAL_PREFIX), name);
}

void reservation_drop_memory(Reservation *reservation)
{
    if (reservation->gpus || reservation->cpus)
        FOR_EACH(Piece, piece, reservation->pieces)
            piece->size.memory = 0;
}

Period reservation_pending(const Reservation *reservation, Instant now)
{
    Period asked = reservation->decided == RESERVATION_REQUESTED
                       ? reservation->period
                       : (Period){reservation->period.until, reservation->renewal_until};
    return asked.until > now ? asked : (Period){0};
}

ReservationState reservation_state(const Reservation *reservation, Instant now)
{
    ReservationState decided = reservation->decided;
    Period tenure = reservation_tenure(reservation);
    if (decided == RESERVATION_REQUESTED)
        return now < reservation->period.until ? decided : RESERVATION_ENDED;
    if (decided != RESERVATION_APPROVED && (decided != RESERVATION_REVOKED || now >= tenure.until))
        return decided;
    return now < tenure.from    ? RESERVATION_APPROVED
           : now < tenure.until ? RESERVATION_ACTIVE
                                : RESERVATION_ENDED;
}

const char *reservation_state_name(ReservationState state)
{
    static const char *const names[] = {"requested", "approved", "active",  "ended",
                                        "released",  "revoked",  "rejected"};
    return names[state];
}

Resources reservation_size(const Reservation *reservation, const char *node)
{
    Resources size = {0};
    FOR_EACH(const Piece, piece, reservation->pieces)
        if (!node || g_str_equal(piece->node, node))
            size = resources_add(size, piece->size);
    return size;
}

Plea *reservation_plea(const Reservation *reservation, Instant now)
{
    return (Plea *)(reservation->renewal_until > now ? &reservation->renewal
                                                     : &reservation->request);
}

const char *plea_approver(const Plea *plea, const char *role)
{
    for (size_t i = 0; plea->roles && plea->roles[i]; i++)
        if (g_str_equal(plea->roles[i], role))
            return plea->approvers[i];
    return NULL;
}

void plea_clear(Plea *plea)
{
    g_strfreev(plea->roles);
    g_strfreev(plea->approvers);
    *plea = (Plea){0};
}

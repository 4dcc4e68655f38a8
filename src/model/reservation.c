#include "model/reservation.h"

#include "base/foreach.h"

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

const Field reserved_part_fields[] = {
    NAMED_FIELD(ReservedPart, reservation, "reservation"),
    NAMED_FIELD(ReservedPart, node, "node"),
    NAMED_FIELD(ReservedPart, funders, "funders"),
    NAMED_FIELD(ReservedPart, gpu_type, "gpu_type"),
    NAMED_FIELD(ReservedPart, size.cpus, "size_cpus"),
    NAMED_FIELD(ReservedPart, size.memory, "size_memory"),
    NAMED_FIELD(ReservedPart, size.gpus, "size_gpus"),
    {0},
};

Reservation *reservation_create(void)
{
    return NEW(Reservation,
               .parts = g_ptr_array_new_with_free_func((GDestroyNotify)reserved_part_destroy));
}

void reservation_destroy(Reservation *reservation)
{
    record_clear(reservation_fields, reservation);
    g_clear_pointer(&reservation->parts, g_ptr_array_unref);
    g_free(reservation->slurm.name);
    g_strfreev(reservation->slurm.group_members);
    g_strfreev(reservation->slurm.qos);
    g_strfreev(reservation->slurm.partitions);
    g_free(reservation);
}

Period reservation_active_period(const Reservation *reservation)
{
    Period in_force = {reservation->approved_at ? reservation->approved_at : NEVER,
                       reservation->closed_at ? reservation->closed_at : NEVER};
    Period active = period_overlap(reservation->period, in_force);
    return period_is_empty(active) ? (Period){0} : active;
}

static bool recurs_on(Recurrence recurrence, GDateTime *start)
{
    bool is_weekend = g_date_time_get_day_of_week(start) >= G_DATE_SATURDAY;
    return recurrence != (is_weekend ? RECURS_WEEKDAY : RECURS_WEEKEND);
}

Period reservation_next_active_period(const Reservation *reservation, Instant time, GTimeZone *zone)
{
    Period first = reservation_active_period(reservation);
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

    /* Daily and weekly ones keep their time of day when the clocks change. */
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
        FOR_EACH(ReservedPart, part, reservation->parts)
            part->size.memory = 0;
}

Period reservation_pending(const Reservation *reservation, Instant now)
{
    Period pending = reservation->decided == RESERVATION_REQUESTED
                         ? reservation->period
                         : (Period){reservation->period.until, reservation->renewal_until};
    return pending.until > now ? pending : (Period){0};
}

ReservationState reservation_state(const Reservation *reservation, Instant now)
{
    ReservationState decided = reservation->decided;
    Period active = reservation_active_period(reservation);
    if (decided == RESERVATION_REQUESTED)
        return now < reservation->period.until ? decided : RESERVATION_ENDED;
    if (decided != RESERVATION_APPROVED && (decided != RESERVATION_REVOKED || now >= active.until))
        return decided;
    if (now < active.from)
        return RESERVATION_APPROVED;
    return now < active.until ? RESERVATION_ACTIVE : RESERVATION_ENDED;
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
    FOR_EACH(const ReservedPart, part, reservation->parts)
        if (!node || g_str_equal(part->node, node))
            size = resources_add(size, part->size);
    return size;
}

Approval *reservation_approval(const Reservation *reservation, Instant now)
{
    return (Approval *)(reservation->renewal_until > now ? &reservation->renewal
                                                         : &reservation->request);
}

const char *approval_approver(const Approval *approval, const char *role)
{
    for (size_t i = 0; approval->roles && approval->roles[i]; i++)
        if (g_str_equal(approval->roles[i], role))
            return approval->approvers[i];
    return NULL;
}

void approval_clear(Approval *approval)
{
    g_strfreev(approval->roles);
    g_strfreev(approval->approvers);
    *approval = (Approval){0};
}

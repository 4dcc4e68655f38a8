#include "model/reservation.h"

#include "base/each.h"

#define F(member) FIELD(Reservation, member)
#define PLEA(plea) F(plea.asked_at), F(plea.roles), F(plea.approvers)
const Field reservation_fields[] = {
    F(id),         F(decided),     F(is_maintenance), F(requester), F(group),         F(purpose),
    F(notes),      F(users),       F(accounts),       F(nodes),     F(partition),     F(gpus),
    F(cpus),       F(period.from), F(period.until),   F(renewals),  F(renewal_until), PLEA(request),
    PLEA(renewal), F(approved_at), F(closed_at),      F(closed_by), F(reason),        {0},
};

const Field piece_fields[] = {
    FIELD(Piece, reservation), FIELD(Piece, node),
    FIELD(Piece, funders),     FIELD(Piece, gpu_type),
    FIELD(Piece, size.cpus),   FIELD(Piece, size.memory),
    FIELD(Piece, size.gpus),   {0},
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

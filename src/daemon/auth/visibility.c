#include "daemon/auth/visibility.h"

#include "admission/reservation_access.h"
#include "base/foreach.h"
#include "reservations/rules.h"

static bool manages(const Daemon *daemon, const Caller *caller, const char *account)
{
    return reservation_may_approve(daemon->policy, account, caller->name, false);
}

static bool takes_part(const Daemon *daemon, const Caller *caller, const Reservation *reservation)
{
    if (reservation_is_for_user(engine_policy(daemon->engine), reservation, caller->name))
        return true;
    return !reservation->slurm.is_external &&
           (g_strcmp0(reservation->requester, caller->name) == 0 ||
            manages(daemon, caller, reservation->group));
}

static bool is_approver(const Daemon *daemon, const Caller *caller, const Reservation *reservation)
{
    g_autoptr(GPtrArray) roles = reservation_approver_roles(reservation);
    FOR_EACH(const char, role, roles)
        if (manages(daemon, caller, role))
            return true;
    return false;
}

bool caller_sees_reservation(const Daemon *daemon, const Caller *caller,
                             const Reservation *reservation)
{
    return !viewer_hides(caller->viewer, PRIVATE_RESERVATIONS) ||
           takes_part(daemon, caller, reservation);
}

bool caller_sees_reservation_details(const Daemon *daemon, const Caller *caller,
                                     const Reservation *reservation)
{
    return caller_sees_reservation(daemon, caller, reservation) ||
           is_approver(daemon, caller, reservation);
}

bool caller_sees_reservation_use(const Daemon *daemon, const Caller *caller,
                                 const Reservation *reservation)
{
    return !viewer_hides(caller->viewer, PRIVATE_JOBS | PRIVATE_USAGE) ||
           takes_part(daemon, caller, reservation) || is_approver(daemon, caller, reservation);
}

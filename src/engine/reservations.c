#include "engine/reservations.h"

#include "base/foreach.h"
#include "slurmctl/reservations.h"
#include "store/mirror.h"

Decisions *engine_read_decisions(Store *store, const Policy *policy, GError **error)
{
    Decisions *decisions = store_decisions(store, error);
    if (!decisions || policy->engine != ENGINE_SLURM)
        return decisions;
    g_autofree char *text = store_note(store, NOTE_RESERVATIONS);
    g_autoptr(json_t) listed = text ? json_loads(text, 0, NULL) : NULL;
    slurm_merge_reservations(decisions, listed, policy);
    return decisions;
}

void engine_drop_unconfirmed(Decisions *decisions, const Policy *policy, Instant now)
{
    if (policy->engine != ENGINE_SLURM)
        return;
    FOR_EACH(Reservation, reservation, decisions->reservations)
        if (reservation_active_period(reservation).until > now)
            reservation->period.until = MIN(reservation->period.until, reservation->slurm.until);
}

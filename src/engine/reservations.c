#include "engine/reservations.h"

#include "slurmctl/reservations.h"
#include "store/notes.h"

Decisions *engine_read_decisions(Store *store, const Policy *policy, GError **error)
{
    Decisions *decisions = store_decisions(store, error);
    if (!decisions || policy->engine != ENGINE_SLURM)
        return decisions;
    g_autoptr(json_t) listed = store_note_json(store, NOTE_RESERVATIONS);
    slurm_merge_reservations(decisions, listed, policy);
    return decisions;
}

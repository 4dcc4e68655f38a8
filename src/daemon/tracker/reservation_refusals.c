#include "daemon/tracker/reservation_refusals.h"

#include "alerts/rules.h"
#include "base/foreach.h"
#include "engine/queries.h"
#include "engine/slurm/queries.h"
#include "engine/snapshot.h"

char *reservation_find_refusal(Engine *engine, const char *id)
{
    g_autofree char *pattern =
        g_strdup_printf("cannot \\w+ reservation (?:fatia-)?%s: (.*?)\\.?$", id);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GPtrArray) checks = health_checks_create();
    mirror_check_health(engine_mirror(engine), checks);
    FOR_EACH(const HealthCheck, check, checks) {
        g_autoptr(GMatchInfo) match = NULL;
        if (check->fix && g_regex_match(regex, check->fix, 0, &match))
            return g_match_info_fetch(match, 1);
    }
    return NULL;
}

void reservation_alert_refusals(Engine *engine, const AlertContext *alerts)
{
    if (alerts->policy->engine != ENGINE_SLURM)
        return;
    g_autoptr(Decisions) decisions =
        engine_read_decisions(alerts->store, engine_policy(engine), NULL);
    if (!decisions)
        return;
    FOR_EACH(const Reservation, reservation, decisions->reservations) {
        Instant until = reservation_active_period(reservation).until;
        if (reservation->is_maintenance || reservation->closed_at || until <= alerts->now ||
            reservation->slurm.until / SECOND >= until / SECOND)
            continue;
        g_autofree char *id = reservation_label(reservation);
        g_autofree char *refusal = reservation_find_refusal(engine, id);
        if (refusal)
            alert_reservation_refused(alerts, reservation);
    }
}

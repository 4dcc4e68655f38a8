#include "daemon/handlers/reservation_confirm.h"

#include "daemon/auth/visibility.h"
#include "daemon/handlers/reservation_json.h"
#include "daemon/tracker/tracker.h"
#include "engine/reservations.h"
#include "os/clock.h"

/* Slurm's words, if the refusal that the engine has kept is of this reservation; or NULL. */
static char *find_refusal(Engine *engine, const char *id)
{
    g_autofree char *pattern =
        g_strdup_printf("cannot \\w+ reservation (?:fatia-)?%s: (.*?)\\.?$", id);
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GPtrArray) checks = health_checks_create();
    engine_check_health(engine, checks);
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
        g_autofree char *refusal = find_refusal(engine, id);
        if (refusal)
            alert_reservation_refused(alerts, reservation);
    }
}

static Message *refuse(Engine *engine, const Reservation *reservation)
{
    g_autofree char *id = reservation_label(reservation);
    g_autofree char *refusal = find_refusal(engine, id);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "the decision on reservation %s is recorded, but ", id);
    if (refusal)
        g_string_append_printf(text, "Slurm refused it (%s). fatiad keeps trying; remove the cause",
                               refusal);
    else
        g_string_append(text, "Slurm does not have it; an admin can see why with 'fatia doctor'");
    if (!reservation->closed_at)
        g_string_append_printf(text, ", or end it with 'fatia reservation release %s'", id);
    g_autoptr(GError) error = g_error_new_literal(FATIA_ERROR, ERROR_RESERVATION, text->str);
    return message_create_error(error);
}

static json_t *show_again(Daemon *daemon, const Caller *caller, Decisions *decisions,
                          const Reservation *reservation)
{
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    g_auto(Context) ctx = context_create(daemon, caller, &alerts);
    ctx.decisions = decisions;
    json_object_update_new(ctx.report, reservation_details_to_json(&ctx, reservation, true));
    return json_incref(ctx.report);
}

Message *reservation_confirm(Daemon *daemon, const Caller *caller, int64_t id, Message *reply)
{
    g_autoptr(Decisions) decisions =
        id ? engine_read_decisions(daemon->store, engine_policy(daemon->engine), NULL) : NULL;
    if (!decisions || id > decisions_own_reservations(decisions))
        return reply;
    const Reservation *reservation = decisions->reservations->pdata[id - 1];
    if (!caller_sees_reservation_details(daemon, caller, reservation))
        return reply;
    g_byte_array_unref(reply);
    if (reservation_is_in_slurm(reservation, clock_now()))
        return json_reply(show_again(daemon, caller, decisions, reservation));
    if (!engine_staleness(daemon->engine)->cause) {
        g_auto(AlertContext) alerts = daemon_alert_context(daemon);
        reservation_alert_refusals(daemon->engine, &alerts);
        store_commit(daemon->store, NULL); /* if it fails, the daemon's next round tells them */
        return refuse(daemon->engine, reservation);
    }
    return json_reply(
        JSON_SET(show_again(daemon, caller, decisions, reservation), {"delayed", json_true()}));
}

/* reservation_confirm.c - answering a decision with what Slurm did about it. */
#include "daemon/auth/visibility.h"
#include "daemon/handlers/reservation.h"
#include "daemon/tracker/reservation_refusals.h"
#include "daemon/tracker/tracker.h"
#include "engine/snapshot.h"

static Message *refuse(Engine *engine, const Reservation *reservation)
{
    g_autofree char *id = reservation_label(reservation);
    g_autofree char *refusal = reservation_find_refusal(engine, id);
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
    g_auto(AlertContext) alerts = daemon_alert_context(daemon);
    bool is_in_slurm = reservation_is_in_slurm(reservation, alerts.now);
    if (!is_in_slurm && !mirror_staleness(daemon->mirror)->cause) {
        reservation_alert_refusals(daemon->engine, &alerts);
        return refuse(daemon->engine, reservation);
    }
    g_auto(Context) ctx = context_create(daemon, caller, &alerts);
    ctx.decisions = decisions;
    reservation_show(&ctx, reservation, true);
    if (!is_in_slurm)
        JSON_SET(ctx.report, {"delayed", json_true()});
    return context_reply(&ctx);
}

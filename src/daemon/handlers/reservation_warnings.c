/* reservation_warnings.c - what stands in the way of a reservation. */
#include "daemon/handlers/reservation_json.h"
#include "daemon/tracker/reservation_use.h"
#include "reservations/allocate.h"
#include "reservations/rules.h"

#include <inttypes.h>

G_GNUC_PRINTF(2, 3)
static void warn(json_t *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_array_append_new(warnings, json_of_text(text));
}

static bool share_a_node(const Reservation *a, const Reservation *b)
{
    for (char **node = a->nodes; *node; node++)
        if (strv_contains(b->nodes, *node))
            return true;
    return false;
}

bool reservation_check_maintenance(const Context *ctx, const Reservation *reservation,
                                   GError **error)
{
    if (ctx->policy->engine != ENGINE_SLURM || reservation->approved_at ||
        !(reservation->gpus || reservation->cpus))
        return true;
    Period ahead = {MAX(reservation->period.from, ctx->now), reservation->period.until};
    FOR_EACH(const Reservation, other, ctx->decisions->reservations) {
        Period next = reservation_next_active_period(other, ahead.from, ctx->policy->zone);
        if (!other->is_maintenance || other->slurm.recurrence == RECURS_FLOATING ||
            !periods_meet(next, ahead) || !share_a_node(reservation, other))
            continue;
        g_autofree char *from = calendar_format(next.from, ctx->policy->zone, "%F %H:%M");
        g_autofree char *until = calendar_format(next.until, ctx->policy->zone, "%F %H:%M");
        bool is_private = viewer_hides(ctx->viewer, PRIVATE_RESERVATIONS);
        return fail(error, ERROR_RESERVATION,
                    "Slurm cannot reserve a part of a node across %s; ask for other dates, or for "
                    "the whole node",
                    is_private
                        ? "planned maintenance"
                        : alert_printf(ctx->alerts, "the maintenance from %s to %s", from, until));
    }
    return true;
}

/* Whether the request would be refused if the other were approved first. */
static bool would_lose_to(const Context *ctx, const Reservation *reservation, Reservation *other)
{
    Period theirs = reservation_pending(other, ctx->now);
    Period ours = reservation_pending(reservation, ctx->now);
    if (!periods_meet(ours, theirs) || !share_a_node(reservation, other))
        return false;
    Reservation real = *other;
    if (!other->approved_at)
        other->approved_at = ctx->now;
    other->period.until = theirs.until;
    bool loses = !reservation_check_allocation(ctx->policy, ctx->decisions, reservation, ours,
                                               ctx->now, NULL);
    *other = real;
    return loses;
}

static void warn_of_others(json_t *warnings, const Context *ctx, const Reservation *reservation,
                           Period ahead)
{
    Period pending = reservation_pending(reservation, ctx->now);
    g_autoptr(GError) conflict = NULL;
    if (!period_is_empty(pending) &&
        !reservation_check_allocation(ctx->policy, ctx->decisions, reservation, pending, ctx->now,
                                      &conflict))
        warn(warnings, "it cannot be approved: %s", conflict->message);
    FOR_EACH(Reservation, other, ctx->decisions->reservations) {
        if (other == reservation)
            continue;
        if (other->is_maintenance != reservation->is_maintenance &&
            periods_meet(reservation_next_active_period(other, ahead.from, ctx->policy->zone),
                         ahead) &&
            share_a_node(reservation, other)) {
            g_autofree char *label = reservation_label(other);
            warn(warnings, "it overlaps %s %s, and no job runs during maintenance",
                 other->is_maintenance ? "maintenance" : "reservation", label);
        }
        if (!conflict && would_lose_to(ctx, reservation, other))
            warn(warnings,
                 "request %" PRId64
                 " wants the same hardware, and only the first to be approved gets it",
                 other->id);
    }
}

static void warn_of_slurm(json_t *warnings, const Context *ctx, const Reservation *reservation)
{
    const SlurmReservation *slurm = &reservation->slurm;
    g_autofree char *end = calendar_format(slurm->until, ctx->policy->zone, "%F %H:%M");
    const char *advice = ctx->is_admin ? "'fatia doctor' says why" : "ask an admin why";
    if (reservation->approved_at && !slurm->name)
        warn(warnings, "Slurm does not have it, so it holds nothing; %s", advice);
    else if (reservation->approved_at && !reservation_is_in_slurm(reservation, ctx->now))
        warn(warnings, "Slurm ends it at %s instead; %s", end, advice);
    if (slurm->lacks_gpus)
        warn(warnings, "Slurm does not hold its GPUs; release it, and make a new request");
    if (reservation->gpus || reservation->cpus)
        warn(warnings, "Slurm reserves no memory with a part of a node, so others' jobs can take "
                       "all of it; only a whole node is safe from that");
}

json_t *reservation_warnings_to_json(const Context *ctx, const Reservation *reservation)
{
    const Policy *policy = ctx->policy;
    json_t *warnings = json_array();
    Period pending = reservation_pending(reservation, ctx->now);
    if (reservation->slurm.is_external ||
        (reservation_state(reservation, ctx->now) > RESERVATION_ACTIVE && period_is_empty(pending)))
        return warnings;
    if (policy->engine == ENGINE_SLURM)
        warn_of_slurm(warnings, ctx, reservation);

    Instant asked_start = period_is_empty(pending) ? reservation->period.from : pending.from;
    g_autofree char *notice =
        reservation->is_maintenance || (period_is_empty(pending) && reservation->renewals)
            ? NULL
            : reservation_notice_warning(
                  policy, date_of(asked_start, policy->zone),
                  date_of(reservation_approval(reservation, ctx->now)->asked_at, policy->zone));
    if (notice)
        warn(warnings, "%s", notice);
    if (reservation->closed_at) {
        g_autofree char *end = calendar_format(reservation->closed_at, policy->zone, "%F %H:%M");
        warn(warnings, "%s has revoked it, as of %s: %s", reservation->closed_by, end,
             reservation->reason);
    }
    Period ahead = {MAX(reservation->period.from, ctx->now),
                    reservation->closed_at ? reservation->closed_at
                                           : MAX(reservation->period.until, pending.until)};
    warn_of_others(warnings, ctx, reservation, ahead);

    Instant cleared = reservation_cleared_by(ctx->daemon, reservation, ahead.from);
    g_autofree char *time = calendar_format(cleared, policy->zone, "%F %H:%M");
    if (cleared)
        warn(warnings,
             "jobs that are running already will not be stopped, and may be in the way %s%s",
             cleared == NEVER ? "with no time limit" : "until ", cleared == NEVER ? "" : time);
    return warnings;
}

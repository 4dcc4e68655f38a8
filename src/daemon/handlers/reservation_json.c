#include "daemon/handlers/reservation_json.h"

#include "daemon/handlers/reservation_use.h"
#include "reservations/allocate.h"
#include "reservations/funding.h"
#include "reservations/rules.h"

#include <inttypes.h>

/* How far the occurrences of a recurring reservation are listed. */
#define CALENDAR_HORIZON (183 * DAY)

static json_t *report_days(Period period, GTimeZone *zone)
{
    Days days = period_days(period, zone);
    return json_pack("{so so}", "start", date_to_json(days.first), "end", date_to_json(days.last));
}

static json_t *report_gpu_types(const Reservation *reservation, const char *node)
{
    json_t *counts = json_object();
    FOR_EACH(const ReservedPart, part, reservation->parts)
        if (part->gpu_type && g_str_equal(part->node, node))
            json_object_set_new(
                counts, part->gpu_type,
                json_integer(json_count_at(counts, part->gpu_type) + part->size.gpus));
    return counts;
}

/* Whether Slurm has what was decided: the reservation up to its end, or after that nothing. */
static bool is_in_slurm(const Reservation *reservation, Instant now)
{
    Instant until = reservation_active_period(reservation).until;
    if (reservation->slurm.is_external)
        return true;
    return until > now ? reservation->slurm.until / SECOND >= until / SECOND &&
                             (!reservation->closed_at ||
                              reservation->slurm.until / SECOND == until / SECOND)
                       : !reservation->slurm.name;
}

/* On a cluster it is active only while Slurm holds it. */
static const char *state_of(const Policy *policy, const Reservation *reservation, Instant now)
{
    ReservationState state = reservation_state(reservation, now);
    if (policy->engine == ENGINE_SLURM && state == RESERVATION_ACTIVE &&
        reservation->slurm.until <= now)
        state = RESERVATION_APPROVED;
    return reservation_state_name(state);
}

/* The days of the later occurrences, with those on neighbouring days joined. */
static json_t *report_recurrences(const Reservation *reservation, GTimeZone *zone)
{
    json_t *list = json_array();
    Recurrence recurrence = reservation->slurm.recurrence;
    if (recurrence == RECURS_NEVER || recurrence == RECURS_FLOATING)
        return list;
    Period joined = {0};
    for (Instant time = reservation->period.until;;) {
        Period next = reservation_next_active_period(reservation, time, zone);
        bool is_over =
            period_is_empty(next) || next.from > reservation->period.from + CALENDAR_HORIZON;
        if (joined.until &&
            (is_over || date_of(next.from, zone) > date_of(joined.until - 1, zone) + 1)) {
            json_array_append_new(list, report_days(joined, zone));
            joined = (Period){0};
        }
        if (is_over)
            return list;
        joined = (Period){joined.until ? joined.from : next.from, next.until};
        time = date_start(date_of(next.until - 1, zone) + 1, zone);
    }
}

static void report_slurm(json_t *report, const Policy *policy, const Reservation *reservation,
                         Instant now)
{
    const SlurmReservation *slurm = &reservation->slurm;
    json_object_update_new(
        report, json_pack("{sb so so so so}", "external", slurm->is_external, "slurm_name",
                          json_of_text(slurm->name), "in_slurm",
                          reservation->approved_at ? json_boolean(is_in_slurm(reservation, now))
                                                   : json_null(),
                          "recurs", json_of_text(recurrence_name(slurm->recurrence)), "recurrences",
                          report_recurrences(reservation, policy->zone)));
    json_object_set_new(
        report, "magnetic",
        json_boolean(slurm->is_external ? slurm->is_magnetic : !reservation->is_maintenance));
    if (!slurm->is_external)
        return;
    g_autofree char *label = reservation_label(reservation);
    json_object_set_new(report, "id", json_of_text(label));
    json_object_set_new(report, "requester", json_null());
}

json_t *reservation_to_json(const Policy *policy, const Reservation *reservation, Instant now)
{
    json_t *nodes = json_array();
    for (char **name = reservation->nodes; *name; name++) {
        Resources size = reservation_size(reservation, *name);
        json_t *node = json_pack("{so}", "name", json_of_text(*name));
        json_object_update_new(node, resources_to_json(&size));
        json_object_set_new(node, "gpu_types", report_gpu_types(reservation, *name));
        json_array_append_new(nodes, node);
    }
    Period active_period = reservation_active_period(reservation);
    Period held = {reservation->period.from,
                   active_period.until ? active_period.until : reservation->period.until};
    json_t *report = json_pack(
        "{sI ss sb so so so so so so so so so so sI}", "id", (json_int_t)reservation->id, "state",
        state_of(policy, reservation, now), "maintenance", reservation->is_maintenance, "group",
        json_of_text(reservation->group), "requester", json_of_text(reservation->requester),
        "purpose", json_of_text(reservation->purpose), "notes", json_of_text(reservation->notes),
        "users", strv_to_json(reservation->users), "accounts", strv_to_json(reservation->accounts),
        "partition", json_of_text(reservation->partition), "nodes", nodes, "start_time",
        json_of_instant(held.from), "end_time", json_of_instant(held.until), "renewals",
        (json_int_t)reservation->renewals);
    Resources size = reservation_size(reservation, NULL);
    json_object_update_new(report, resources_to_json(&size));
    json_object_update_new(report, report_days(held, policy->zone));
    json_object_set_new(report, "closed",
                        reservation->closed_at
                            ? json_pack("{so so so}", "by", json_of_text(reservation->closed_by),
                                        "time", json_of_instant(reservation->closed_at), "reason",
                                        json_of_text(reservation->reason))
                            : json_null());
    if (policy->engine == ENGINE_SLURM)
        report_slurm(report, policy, reservation, now);
    return report;
}

char *reservation_describe(const Policy *policy, const Reservation *reservation, Period period)
{
    Resources size = reservation_size(reservation, NULL);
    g_autofree char *hardware = resources_format(&size);
    g_autofree char *nodes = g_strjoinv(", ", reservation->nodes);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s on %s", hardware, nodes);
    const char *lead = ", for ";
    for (int i = 0; i < 2; i++)
        for (char **name = i ? reservation->accounts : reservation->users; name && *name;
             name++, lead = " and ")
            g_string_append_printf(text, "%s%s", lead, *name);
    const char *format = reservation->is_maintenance ? "%F %H:%M" : "%F";
    g_autofree char *from = calendar_format(period.from, policy->zone, format);
    g_autofree char *until =
        calendar_format(period.until - !reservation->is_maintenance, policy->zone, format);
    g_string_append_printf(text, ", %s to %s", from, until);
    return g_string_free(text, FALSE);
}

static void report_approvals(json_t *report, const Context *ctx, const Reservation *reservation)
{
    json_t *approvals = json_array();
    json_t *missing = json_array();
    g_autoptr(GPtrArray) roles = reservation->is_maintenance || reservation->slurm.is_external
                                     ? g_ptr_array_new()
                                     : reservation_approver_roles(reservation);
    FOR_EACH(const char, role, roles) {
        bool is_admin = g_str_equal(role, ADMIN_ROLE);
        const char *approver = approval_approver(reservation_approval(reservation, ctx->now), role);
        const GPtrArray *managers = policy_managers_of(ctx->policy, role);
        json_array_append_new(approvals,
                              json_pack("{so so so}", "group", json_of_text(is_admin ? NULL : role),
                                        "managers", names_to_json(managers), "by",
                                        json_of_text(approver)));
        if (!approver && !period_is_empty(reservation_pending(reservation, ctx->now)))
            json_array_append_new(missing, json_of_text(is_admin ? "admin" : role));
    }
    json_object_set_new(report, "approvals", approvals);
    json_object_set_new(report, "missing_approvals", missing);
}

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
        bool is_private = viewer_hidden(ctx->viewer) & PRIVATE_RESERVATIONS;
        return fail(error, ERROR_RESERVATION,
                    "Slurm cannot reserve a part of a node across %s; ask for other dates, or for "
                    "the whole node",
                    is_private
                        ? "planned maintenance"
                        : alert_printf(ctx->alerts, "the maintenance from %s to %s", from, until));
    }
    return true;
}

/* Whether the request would no longer pass, were the other approved. */
static bool would_lose_to(const Context *ctx, const Reservation *reservation, Reservation *other)
{
    Period theirs = reservation_pending(other, ctx->now);
    Period ours = reservation_pending(reservation, ctx->now);
    if (!periods_meet(ours, theirs) || !share_a_node(reservation, other))
        return false;
    Reservation real = *other;
    other->approved_at = other->approved_at ? other->approved_at : ctx->now;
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
    else if (reservation->approved_at && !is_in_slurm(reservation, ctx->now))
        warn(warnings, "Slurm ends it at %s instead; %s", end, advice);
    if (slurm->lacks_gpus)
        warn(warnings, "Slurm does not hold its GPUs; release it, and make a new request");
    if (reservation->gpus || reservation->cpus)
        warn(warnings, "Slurm reserves no memory with a part of a node, so others' jobs can take "
                       "all of it; only a whole node is safe from that");
}

static json_t *report_warnings(const Context *ctx, const Reservation *reservation)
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

    Instant cleared = reservation_cleared_by(ctx, reservation, ahead.from);
    g_autofree char *time = calendar_format(cleared, policy->zone, "%F %H:%M");
    if (cleared)
        warn(warnings,
             "jobs that are running already will not be stopped, and may be in the way %s%s",
             cleared == NEVER ? "with no time limit" : "until ", cleared == NEVER ? "" : time);
    return warnings;
}

json_t *reservation_details_to_json(const Context *ctx, const Reservation *reservation,
                                    bool with_use)
{
    json_t *report = reservation_to_json(ctx->policy, reservation, ctx->now);
    Period pending = reservation_pending(reservation, ctx->now);
    json_object_set_new(report, "renewal",
                        reservation->approved_at && !period_is_empty(pending)
                            ? report_days(pending, ctx->policy->zone)
                            : json_null());
    report_approvals(report, ctx, reservation);
    json_object_set_new(report, "you_may", reservation_actions_to_json(ctx, reservation));
    json_object_set_new(report, "warnings", report_warnings(ctx, reservation));
    json_object_set_new(report, "use",
                        with_use && !reservation->slurm.is_external
                            ? reservation_use(ctx, reservation)
                            : json_null());
    return report;
}

bool handle_reservation_list(Context *ctx, GError **error)
{
    json_t *list = json_array();
    FOR_EACH(const Reservation, reservation, ctx->decisions->reservations)
        json_array_append_new(
            list,
            reservation_details_to_json(
                ctx, reservation, reservation_state(reservation, ctx->now) == RESERVATION_ACTIVE));
    json_object_set_new(ctx->report, "reservations", list);
    return true;
}

bool handle_reservation_funding(Context *ctx, GError **error)
{
    json_t *list = json_array();
    FOR_EACH(const Funding, funding, ctx->policy->funding) {
        Resources size = funding_size(ctx->policy, funding);
        json_array_append_new(
            list, json_pack("{so so sI so sI so}", "node", json_of_text(funding->node), "partition",
                            json_of_text(funding->partition), "gpus", (json_int_t)size.gpus,
                            "gpu_type", json_of_text(funding->gpu_type), "cpus",
                            (json_int_t)size.cpus, "by", names_to_json(funding->by)));
    }
    Date start = ctx->today + (ctx->policy->reservations.notice + DAY - 1) / DAY;
    json_object_set_new(ctx->report, "funding", list);
    json_object_set_new(
        ctx->report, "earliest_with_notice",
        json_pack("{so so}", "start", date_to_json(start), "end",
                  date_to_json(reservation_allowed_ends(ctx->policy, start).first)));
    return true;
}

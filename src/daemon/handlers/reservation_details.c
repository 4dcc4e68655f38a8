/* reservation_details.c - what a caller sees of a reservation, and what they may do to it. */
#include "admission/admit.h"
#include "admission/reservation_access.h"
#include "base/text.h"
#include "daemon/auth/visibility.h"
#include "daemon/handlers/reservation.h"
#include "daemon/tracker/reservation_use.h"
#include "reservations/allocate.h"
#include "reservations/funding.h"

#include <inttypes.h>

G_GNUC_PRINTF(2, 3)
static void warn(json_t *warnings, const char *format, ...)
{
    g_autofree char *text = FORMAT_ARGUMENTS(format);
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

static json_t *warnings_to_json(const Context *ctx, const Reservation *reservation)
{
    const Policy *policy = ctx->policy;
    json_t *warnings = json_array();
    Period pending = reservation_pending(reservation, ctx->now);
    if (reservation->slurm.is_external ||
        (reservation_state(reservation, ctx->now) > RESERVATION_ACTIVE && period_is_empty(pending)))
        return warnings;
    if (policy->engine == ENGINE_SLURM)
        warn_of_slurm(warnings, ctx, reservation);

    if (!reservation->is_maintenance && !(period_is_empty(pending) && reservation->renewals)) {
        Instant start = period_is_empty(pending) ? reservation->period.from : pending.from;
        Instant asked_at = reservation_approval(reservation, ctx->now)->asked_at;
        g_autofree char *notice = reservation_notice_warning(policy, date_of(start, policy->zone),
                                                             date_of(asked_at, policy->zone));
        if (notice)
            warn(warnings, "%s", notice);
    }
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
             "jobs that are running already will not be stopped, and may use its hardware %s%s",
             cleared == NEVER ? "with no time limit" : "until ", cleared == NEVER ? "" : time);
    return warnings;
}

bool reservation_refuse(const Context *ctx, const Reservation *reservation, const char *advice,
                        GError **error)
{
    ReservationState state = reservation_state(reservation, ctx->now);
    if (reservation->closed_at)
        state = reservation->decided;
    const char *verb = state < RESERVATION_ENDED ? "is" : "was";
    return fail(error, ERROR_FAILED, "reservation %" PRId64 " %s %s; %s", reservation->id,
                state == RESERVATION_ENDED ? "has" : verb, reservation_state_name(state), advice);
}

bool reservation_check_approver(const Context *ctx, const Reservation *reservation, GError **error)
{
    g_autoptr(GPtrArray) roles = reservation_approver_roles(reservation);
    g_autoptr(GString) groups = g_string_new(NULL);
    FOR_EACH(const char, role, roles) {
        if (reservation_may_approve(ctx->policy, role, ctx->caller_name, ctx->is_admin))
            return true;
        if (!g_str_equal(role, ADMIN_ROLE))
            g_string_append_printf(groups, "a manager of %s or ", role);
    }
    return fail(error, ERROR_DENIED, "only %san admin may answer this request", groups->str);
}

bool reservation_check_holder(const Context *ctx, const Reservation *reservation, GError **error)
{
    if (ctx->is_admin)
        return true;
    const char *caller = ctx->caller_name;
    if (reservation->is_maintenance)
        return fail(error, ERROR_DENIED, "only an admin may do that to reservation %" PRId64,
                    reservation->id);
    if (!g_str_equal(reservation->requester, caller) &&
        !reservation_may_approve(ctx->policy, reservation->group, caller, false) &&
        !reservation_is_for_user(ctx->policy, reservation, caller) &&
        !reservation_is_for_user(ctx->live_policy, reservation, caller))
        return fail(error, ERROR_DENIED,
                    "only its holders, its requester, a manager of its group or an admin may do "
                    "that to reservation %" PRId64,
                    reservation->id);
    return !name_table_find(&ctx->policy->users, caller) ||
           admit_user(ctx->policy, caller, ctx->now, error);
}

bool reservation_check_open(const Context *ctx, const Reservation *reservation, GError **error)
{
    return reservation_state(reservation, ctx->now) <= RESERVATION_ACTIVE ||
           !period_is_empty(reservation_pending(reservation, ctx->now)) ||
           reservation_refuse(ctx, reservation, "it holds nothing", error);
}

static json_t *actions_to_json(const Context *ctx, const Reservation *reservation,
                               bool awaits_caller)
{
    if (reservation->slurm.is_external)
        return json_array();
    bool is_asked = !period_is_empty(reservation_pending(reservation, ctx->now));
    bool is_open = reservation_check_open(ctx, reservation, NULL);
    bool is_holder = is_open && reservation_check_holder(ctx, reservation, NULL);
    const struct {
        const char *name;
        bool is_possible;
    } actions[] = {
        {"approve", awaits_caller},
        {"reject", is_asked && reservation_check_approver(ctx, reservation, NULL)},
        {"renew",
         is_holder && !reservation->is_maintenance && reservation->decided == RESERVATION_APPROVED},
        {"release", is_holder},
        {"revoke",
         is_open && ctx->is_admin && reservation->approved_at && !reservation->is_maintenance},
    };
    json_t *names = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (actions[i].is_possible)
            json_array_append_new(names, json_string(actions[i].name));
    return names;
}

/* Adds who has approved and who still must. Returns whether the caller still must. */
static bool set_approvals(json_t *report, const Context *ctx, const Reservation *reservation)
{
    json_t *approvals = json_array();
    json_t *missing = json_array();
    bool awaits_caller = false;
    g_autoptr(GPtrArray) roles = reservation->is_maintenance || reservation->slurm.is_external
                                     ? g_ptr_array_new()
                                     : reservation_approver_roles(reservation);
    FOR_EACH(const char, role, roles) {
        bool is_admin = g_str_equal(role, ADMIN_ROLE);
        const char *approver = approval_approver(reservation_approval(reservation, ctx->now), role);
        const GPtrArray *managers = policy_managers_of(ctx->policy, role);
        json_array_append_new(approvals, JSON_OF({"group", json_of_text(is_admin ? NULL : role)},
                                                 {"managers", json_of_names(managers)},
                                                 {"by", json_of_text(approver)}));
        if (approver || period_is_empty(reservation_pending(reservation, ctx->now)))
            continue;
        json_array_append_new(missing, json_of_text(is_admin ? "admin" : role));
        awaits_caller |=
            reservation_may_approve(ctx->policy, role, ctx->caller_name, ctx->is_admin);
    }
    JSON_SET(report, {"approvals", approvals}, {"missing_approvals", missing});
    return awaits_caller;
}

/* Says how much of it its holders' jobs have used. Returns null before it begins, or on failure. */
static json_t *use_to_json(const Context *ctx, const Reservation *reservation)
{
    Period past = period_overlap(reservation_active_period(reservation), (Period){0, ctx->now});
    ReservationUse use;
    if (!reservation_use_in(ctx->daemon, reservation, past, &use))
        return json_null();
    Resources size = reservation_size(reservation, NULL);
    double hours = (double)(past.until - past.from) / HOUR;
    bool is_unknown = use.unmeasured > 0.99 * use.allocated;
    return JSON_OF({"gpu_hours", json_real(use.gpu_hours)},
                   {"reserved_gpu_hours", json_real(hours * (double)size.gpus)},
                   {"cpu_hours", json_real(use.cpu_hours)},
                   {"reserved_cpu_hours", json_real(hours * (double)size.cpus)},
                   {"fraction", json_real(use.allocated)},
                   {"measured_fraction", json_of_number(is_unknown ? NAN : use.busy)},
                   {"unmeasured_fraction", json_real(use.unmeasured)});
}

static json_t *details_to_json(const Context *ctx, const Reservation *reservation, bool with_use)
{
    json_t *report = reservation_to_json(ctx->policy, reservation, ctx->now);
    Period pending = reservation_pending(reservation, ctx->now);
    json_t *renewal = json_null();
    if (reservation->approved_at && !period_is_empty(pending))
        renewal = days_to_json(period_days(pending, ctx->policy->zone));
    bool awaits_caller = set_approvals(report, ctx, reservation);
    with_use &= !reservation->slurm.is_external &&
                caller_sees_reservation_use(ctx->daemon, ctx->caller, reservation);
    return JSON_SET(report, {"renewal", renewal},
                    {"you_may", actions_to_json(ctx, reservation, awaits_caller)},
                    {"warnings", warnings_to_json(ctx, reservation)},
                    {"use", with_use ? use_to_json(ctx, reservation) : json_null()});
}

void reservation_show(Context *ctx, const Reservation *reservation, bool with_use)
{
    json_object_update_new(ctx->report, details_to_json(ctx, reservation, with_use));
}

bool handle_reservation_list(Context *ctx, GError **error)
{
    json_t *list = context_add_list(ctx, "reservations");
    FOR_EACH(const Reservation, reservation, ctx->decisions->reservations) {
        bool is_active = reservation_state(reservation, ctx->now) == RESERVATION_ACTIVE;
        if (caller_sees_reservation_details(ctx->daemon, ctx->caller, reservation))
            json_array_append_new(list, details_to_json(ctx, reservation, is_active));
    }
    return true;
}

bool handle_reservation_funding(Context *ctx, GError **error)
{
    const Policy *policy = ctx->policy;
    json_t *list = context_add_list(ctx, "funding");
    FOR_EACH(const Funding, funding, policy->funding) {
        if (!viewer_sees_funding(ctx->viewer, funding))
            continue;
        Resources size = funding_size(policy, funding);
        json_array_append_new(list, JSON_OF({"node", json_of_text(funding->node)},
                                            {"partition", json_of_text(funding->partition)},
                                            {"gpus", json_integer(size.gpus)},
                                            {"gpu_type", json_of_text(funding->gpu_type)},
                                            {"cpus", json_integer(size.cpus)},
                                            {"by", json_of_names(funding->by)}));
    }
    Date start = ctx->today + (policy->reservations.notice + DAY - 1) / DAY;
    Days earliest = {start, reservation_allowed_ends(policy, start).first};
    JSON_SET(ctx->report, {"earliest_with_notice", days_to_json(earliest)});
    return true;
}

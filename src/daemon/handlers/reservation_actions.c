/* reservation_actions.c - what people do to a reservation once it has been requested. */
#include "daemon/handlers/reservation.h"
#include "reservations/allocate.h"

#include <inttypes.h>

/* Finds the reservation that the first argument names. Fatia cannot change one made in Slurm. */
static Reservation *find(const Context *ctx, bool to_change, GError **error)
{
    Reservation *found = decisions_reservation(ctx->decisions, arg_word(ctx, 0));
    if (!found)
        fail(error, ERROR_NO_SUCH_THING,
             "there is no reservation '%s'; 'fatia reservation list' gives their ids",
             ctx->command->args[0]);
    else if (found->slurm.is_external && to_change)
        fail(error, ERROR_FAILED,
             "reservation %s was made in Slurm; an administrator changes it with scontrol",
             found->slurm.name);
    else
        return found;
    return NULL;
}

static bool show(Context *ctx, const Reservation *reservation)
{
    if (reservation->approved_at)
        ctx->decided_reservation = reservation->id;
    reservation_show(ctx, reservation, true);
    return true;
}

static bool save(Context *ctx, Reservation *reservation, const char *detail)
{
    g_autofree char *subject = g_strdup_printf("reservation %" PRId64, reservation->id);
    store_set_reservation(ctx->store, reservation);
    audit_record(ctx, (AuditEntry){.subject = subject}, "%s", detail);
    return show(ctx, reservation);
}

static void alert_decision(const Context *ctx, const Reservation *reservation, const char *outcome)
{
    alert_reservation_decided(ctx->alerts, reservation, outcome, ctx->caller_name,
                              arg_option(ctx, "reason"));
}

bool handle_reservation_show(Context *ctx, GError **error)
{
    const Reservation *reservation = find(ctx, false, error);
    return reservation && show(ctx, reservation);
}

static void drop_renewal(Reservation *reservation)
{
    approval_clear(&reservation->renewal);
    reservation->renewal_until = 0;
}

static void grant_period(Reservation *reservation, Instant now)
{
    if (!reservation->approved_at) {
        reservation->decided = RESERVATION_APPROVED;
        reservation->approved_at = now;
        return;
    }
    Approval earlier = reservation->request;
    reservation->request = reservation->renewal;
    reservation->renewal = earlier;
    reservation->period.until = reservation->renewal_until;
    reservation->renewals++;
    drop_renewal(reservation);
}

/* Approves in each role that the caller has, and names those in `detail`. Returns how many
 * approvals are still missing. */
static int add_approvals(const Context *ctx, Reservation *reservation, GString *detail)
{
    int missing = 0;
    Approval *approval = reservation_approval(reservation, ctx->now);
    g_autoptr(GPtrArray) roles = reservation_approver_roles(reservation);
    FOR_EACH(const char, role, roles) {
        if (approval_approver(approval, role))
            continue;
        if (!reservation_may_approve(ctx->policy, role, ctx->caller_name, ctx->is_admin)) {
            missing++;
            continue;
        }
        strv_add(&approval->roles, role);
        strv_add(&approval->approvers, ctx->caller_name);
        bool as_admin = g_str_equal(role, ADMIN_ROLE);
        g_string_append_printf(detail, "%s%s%s", detail->len ? " and " : "",
                               as_admin ? "as an admin" : "for ", as_admin ? "" : role);
    }
    return missing;
}

/* Checks --end, because a renewal can be replaced after the approver has read it. */
static bool check_end_unchanged(const Context *ctx, Period pending, GError **error)
{
    Date asked = period_days(pending, ctx->policy->zone).last;
    Date read = asked;
    g_autofree char *last = calendar_format(pending.until - 1, ctx->policy->zone, "%F");
    if (!arg_date(ctx, "end", &read, error))
        return false;
    return read == asked ||
           fail(error, ERROR_FAILED, "the request now runs to %s; look at it again", last);
}

/* The request may be from before an upgrade, or from before a move to Slurm. */
static bool check_gpus(const Context *ctx, const Reservation *reservation, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (reservation->slurm.lacks_gpus)
        return fail(error, ERROR_FAILED,
                    "Slurm does not hold its GPUs; reject the renewal, and make a new request");
    return mirror_check_reserved_gpus(ctx->daemon->mirror, reservation, &cause) ||
           fail(error, ERROR_FAILED, "%s; reject it, and ask for whole nodes or for CPUs",
                cause->message);
}

/* Under PrivateData a request lists as users the names that were hidden from its requester. An
 * admin sees everyone, so their approval checks the names and moves the groups among them. */
static bool resolve_holders(const Context *ctx, Reservation *reservation, GError **error)
{
    if (!ctx->is_admin || reservation->approved_at || ctx->policy->engine != ENGINE_SLURM)
        return true;
    g_auto(GStrv) names = g_steal_pointer(&reservation->users);
    for (char **name = names; name && *name; name++) {
        bool is_user = false;
        if (!arg_find_user(ctx, *name, &is_user, error))
            return false;
        if (!is_user && !name_table_find(&ctx->policy->accounts, *name))
            return fail(error, ERROR_FAILED,
                        "it is for '%s', and there is no such user or group; reject it, so that %s "
                        "can ask again",
                        *name, reservation->requester);
        strv_add(is_user ? &reservation->users : &reservation->accounts, *name);
    }
    return true;
}

bool handle_reservation_approve(Context *ctx, GError **error)
{
    Reservation *reservation = find(ctx, true, error);
    if (!reservation || !reservation_check_approver(ctx, reservation, error))
        return false;
    Period pending = reservation_pending(reservation, ctx->now);

    /* Approving it again tries Slurm again, and so shows whether Slurm still refuses. */
    ctx->affects_jobs = period_is_empty(pending) && ctx->policy->engine == ENGINE_SLURM &&
                        reservation->slurm.until / SECOND < reservation->period.until / SECOND;
    if (period_is_empty(pending) && reservation_state(reservation, ctx->now) > RESERVATION_ACTIVE)
        return reservation_refuse(ctx, reservation, "make a new request", error);
    if (period_is_empty(pending))
        return show(ctx, reservation);
    if (!check_end_unchanged(ctx, pending, error) || !resolve_holders(ctx, reservation, error))
        return false;

    g_autoptr(GString) detail = g_string_new(NULL);
    int missing = add_approvals(ctx, reservation, detail);
    if (detail->len == 0)
        return show(ctx, reservation);
    if (missing > 0)
        return save(ctx, reservation, detail->str);
    if (!reservation_check_allocation(ctx->policy, ctx->decisions, reservation, pending, ctx->now,
                                      error) ||
        !check_gpus(ctx, reservation, error) ||
        !reservation_check_maintenance(ctx, reservation, error))
        return false;

    g_autofree char *what = reservation_describe(ctx->policy, reservation, pending);
    g_string_append_printf(detail, "; now %s: %s",
                           reservation->approved_at ? "renewed" : "approved", what);
    grant_period(reservation, ctx->now);
    alert_decision(ctx, reservation, reservation->renewals ? "renewed" : "approved");
    ctx->affects_jobs = true;
    return save(ctx, reservation, detail->str);
}

static bool close_reservation(Context *ctx, Reservation *reservation, ReservationState state,
                              Instant time)
{
    ctx->affects_jobs = reservation->approved_at;
    drop_renewal(reservation);
    /* Others may have reserved what a revocation freed, so its end only ever moves earlier. */
    reservation->closed_at =
        MIN(time, reservation->closed_at ? reservation->closed_at : reservation->period.until);
    if (reservation->decided != RESERVATION_REVOKED || state == RESERVATION_REVOKED) {
        reservation->decided = state;
        record_set_text(&reservation->closed_by, ctx->caller_name);
        record_set_text(&reservation->reason, arg_option(ctx, "reason"));
    }
    alert_decision(ctx, reservation, reservation_state_name(state));
    g_autofree char *end =
        calendar_format(reservation->closed_at, ctx->policy->zone, "as of %F %H:%M");
    return save(ctx, reservation, reservation->approved_at ? end : "before it was approved");
}

bool handle_reservation_reject(Context *ctx, GError **error)
{
    Reservation *reservation = find(ctx, true, error);
    if (!reservation || !reservation_check_approver(ctx, reservation, error))
        return false;
    Period pending = reservation_pending(reservation, ctx->now);
    if (period_is_empty(pending))
        return reservation_refuse(ctx, reservation,
                                  "only an open request or renewal can be rejected", error);
    if (!reservation->approved_at)
        return close_reservation(ctx, reservation, RESERVATION_REJECTED, ctx->now);
    g_autofree char *what =
        calendar_format(pending.until - 1, ctx->policy->zone, "its renewal to %F");
    drop_renewal(reservation);
    alert_decision(ctx, reservation, "not_renewed");
    return save(ctx, reservation, what);
}

bool handle_reservation_renew(Context *ctx, GError **error)
{
    const Policy *policy = ctx->policy;
    Reservation *reservation = find(ctx, true, error);
    Days days = {0};
    if (!reservation || !arg_date(ctx, "end", &days.last, error) ||
        !reservation_check_holder(ctx, reservation, error))
        return false;
    if (reservation->is_maintenance)
        return fail(error, ERROR_FAILED,
                    "maintenance is not renewed; add more with 'fatia admin maintenance'");
    if (reservation->decided != RESERVATION_APPROVED)
        return reservation_refuse(ctx, reservation, "only an approved one can be renewed", error);
    days.first = period_days(reservation->period, policy->zone).last + 1;
    if (!reservation_check_dates(policy, days, ctx->today, true, error))
        return false;
    Period period = {reservation->period.until, days_period(days, policy->zone).until};
    if (!reservation_check_allocation(policy, ctx->decisions, reservation, period, ctx->now, error))
        return false;
    if (period.until == reservation->renewal_until)
        return show(ctx, reservation);

    drop_renewal(reservation);
    reservation->renewal_until = period.until;
    reservation->renewal.asked_at = ctx->now;
    alert_reservation_asked(ctx->alerts, reservation);
    g_autofree char *what = reservation_describe(policy, reservation, period);
    return save(ctx, reservation, what);
}

bool handle_reservation_release(Context *ctx, GError **error)
{
    Reservation *reservation = find(ctx, true, error);
    return reservation && reservation_check_holder(ctx, reservation, error) &&
           reservation_check_open(ctx, reservation, error) &&
           close_reservation(ctx, reservation, RESERVATION_RELEASED, ctx->now);
}

bool handle_reservation_revoke(Context *ctx, GError **error)
{
    Reservation *reservation = find(ctx, true, error);
    const char *text = command_request_option(ctx->command, "notice");
    Duration notice = 0;
    if (!reservation || (text && !duration_parse(text, &notice, error)) ||
        !reservation_check_open(ctx, reservation, error))
        return false;
    Instant end = ctx->now + (reservation->approved_at ? notice : 0);
    return close_reservation(ctx, reservation, RESERVATION_REVOKED, end);
}

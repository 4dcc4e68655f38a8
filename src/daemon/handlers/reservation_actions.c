/* reservation_actions.c - what people do to a reservation once it has been requested. */
#include "admission/admit.h"
#include "admission/reservation_access.h"
#include "daemon/handlers/reservation_json.h"
#include "reservations/allocate.h"
#include "reservations/rules.h"

#include <inttypes.h>

static Reservation *find_any(const Context *ctx, GError **error)
{
    Reservation *found = decisions_reservation(ctx->decisions, arg_word(ctx, 0));
    if (!found)
        fail(error, ERROR_NO_SUCH_THING,
             "there is no reservation '%s'; 'fatia reservation list' gives their ids",
             arg_word(ctx, 0) ? arg_word(ctx, 0) : "");
    return found;
}

/* Finds a reservation that Fatia may change. */
static Reservation *find(const Context *ctx, GError **error)
{
    Reservation *found = find_any(ctx, error);
    if (!found || !found->slurm.is_external)
        return found;
    fail(error, ERROR_FAILED,
         "reservation %s was made in Slurm; an administrator changes it with scontrol",
         found->slurm.name);
    return NULL;
}

static bool show(Context *ctx, const Reservation *reservation)
{
    if (reservation->approved_at)
        ctx->decided_reservation = reservation->id;
    json_object_update_new(ctx->report, reservation_details_to_json(ctx, reservation, true));
    return true;
}

static bool save(Context *ctx, Reservation *reservation, const char *detail)
{
    g_autofree char *subject = g_strdup_printf("reservation %" PRId64, reservation->id);
    store_set_reservation(ctx->store, reservation);
    audit_record(ctx, (AuditEntry){.subject = subject}, "%s", detail);
    return show(ctx, reservation);
}

static void announce(const Context *ctx, const Reservation *reservation, const char *verdict)
{
    alert_reservation_decided(ctx->alerts, reservation, verdict, ctx->caller,
                              arg_option(ctx, "reason"));
}

static bool refuse_in_state(const Context *ctx, const Reservation *reservation, const char *advice,
                            GError **error)
{
    ReservationState state = reservation_state(reservation, ctx->now);
    if (reservation->closed_at)
        state = reservation->decided;
    return fail(error, ERROR_FAILED, "reservation %" PRId64 " %s %s; %s", reservation->id,
                state == RESERVATION_ENDED  ? "has"
                : state > RESERVATION_ENDED ? "was"
                                            : "is",
                reservation_state_name(state), advice);
}

static bool check_approver(const Context *ctx, const Reservation *reservation, GError **error)
{
    g_autoptr(GPtrArray) roles = reservation_approver_roles(reservation);
    g_autoptr(GString) groups = g_string_new(NULL);
    FOR_EACH(const char, role, roles) {
        if (reservation_may_approve(ctx->policy, role, ctx->caller, ctx->is_admin))
            return true;
        if (!g_str_equal(role, ADMIN_ROLE))
            g_string_append_printf(groups, "a manager of %s or ", role);
    }
    return fail(error, ERROR_DENIED, "only %san admin may answer this request", groups->str);
}

static bool check_holder(const Context *ctx, const Reservation *reservation, GError **error)
{
    bool may = ctx->is_admin;
    if (!reservation->is_maintenance) {
        may |= g_str_equal(reservation->requester, ctx->caller) ||
               reservation_may_approve(ctx->policy, reservation->group, ctx->caller, false);
        may |=
            reservation_is_for_user(ctx->policy, reservation, ctx->caller) ||
            reservation_is_for_user(engine_policy(ctx->daemon->engine), reservation, ctx->caller);
    }
    if (!may)
        return fail(error, ERROR_DENIED, "only %san admin may do that to reservation %" PRId64,
                    reservation->is_maintenance
                        ? ""
                        : "its holders, its requester, a manager of its group or ",
                    reservation->id);
    const User *user = name_table_find(&ctx->policy->users, ctx->caller);
    return ctx->is_admin || !user || admit_user(ctx->policy, ctx->caller, ctx->now, error);
}

bool handle_reservation_show(Context *ctx, GError **error)
{
    const Reservation *reservation = find_any(ctx, error);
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

/* Signs in each role that the caller has, and says in `detail` which. Returns how many are left. */
static int sign(const Context *ctx, Reservation *reservation, GString *detail)
{
    int missing = 0;
    Approval *approval = reservation_approval(reservation, ctx->now);
    g_autoptr(GPtrArray) roles = reservation_approver_roles(reservation);
    FOR_EACH(const char, role, roles) {
        if (approval_approver(approval, role))
            continue;
        if (!reservation_may_approve(ctx->policy, role, ctx->caller, ctx->is_admin)) {
            missing++;
            continue;
        }
        strv_add(&approval->roles, role);
        strv_add(&approval->approvers, ctx->caller);
        bool as_admin = g_str_equal(role, ADMIN_ROLE);
        g_string_append_printf(detail, "%s%s%s", detail->len ? " and " : "",
                               as_admin ? "as an admin" : "for ", as_admin ? "" : role);
    }
    return missing;
}

/* A renewal can be replaced between being read and being approved. */
static bool check_as_read(const Context *ctx, Period pending, GError **error)
{
    Date asked = period_days(pending, ctx->policy->zone).last;
    Date read = asked;
    g_autofree char *last = calendar_format(pending.until - 1, ctx->policy->zone, "%F");
    return arg_date(ctx, "end", &read, error) &&
           (read == asked ||
            fail(error, ERROR_FAILED, "the request now runs to %s; look at it again", last));
}

/* The request may be from before an upgrade, or from before a move to Slurm. */
static bool check_gpus(const Context *ctx, const Reservation *reservation, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (reservation->slurm.lacks_gpus)
        return fail(error, ERROR_FAILED,
                    "Slurm does not hold its GPUs; reject the renewal, and make a new request");
    return mirror_check_reserved_gpus(engine_mirror(ctx->daemon->engine), reservation, &cause) ||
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
    Reservation *reservation = find(ctx, error);
    if (!reservation || !check_approver(ctx, reservation, error))
        return false;
    Period pending = reservation_pending(reservation, ctx->now);

    /* Approving it again tries Slurm again, and so tells whether Slurm still refuses. */
    ctx->affects_jobs = period_is_empty(pending) && ctx->policy->engine == ENGINE_SLURM &&
                        reservation->slurm.until / SECOND < reservation->period.until / SECOND;
    if (period_is_empty(pending))
        return reservation_state(reservation, ctx->now) <= RESERVATION_ACTIVE
                   ? show(ctx, reservation)
                   : refuse_in_state(ctx, reservation, "it would take a new request", error);
    if (!check_as_read(ctx, pending, error) || !resolve_holders(ctx, reservation, error))
        return false;

    g_autoptr(GString) detail = g_string_new(NULL);
    int missing = sign(ctx, reservation, detail);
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
    announce(ctx, reservation, reservation->renewals ? "renewed" : "approved");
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
        record_set_text(&reservation->closed_by, ctx->caller);
        record_set_text(&reservation->reason, arg_option(ctx, "reason"));
    }
    announce(ctx, reservation, reservation_state_name(state));
    g_autofree char *end =
        calendar_format(reservation->closed_at, ctx->policy->zone, "as of %F %H:%M");
    return save(ctx, reservation, reservation->approved_at ? end : "before it was approved");
}

bool handle_reservation_reject(Context *ctx, GError **error)
{
    Reservation *reservation = find(ctx, error);
    if (!reservation || !check_approver(ctx, reservation, error))
        return false;
    Period pending = reservation_pending(reservation, ctx->now);
    if (period_is_empty(pending))
        return refuse_in_state(ctx, reservation, "only an open request or renewal can be rejected",
                               error);
    if (!reservation->approved_at)
        return close_reservation(ctx, reservation, RESERVATION_REJECTED, ctx->now);
    g_autofree char *what =
        calendar_format(pending.until - 1, ctx->policy->zone, "its renewal to %F");
    drop_renewal(reservation);
    announce(ctx, reservation, "not_renewed");
    return save(ctx, reservation, what);
}

bool handle_reservation_renew(Context *ctx, GError **error)
{
    const Policy *policy = ctx->policy;
    Reservation *reservation = find(ctx, error);
    Days days = {0};
    if (!reservation || !arg_date(ctx, "end", &days.last, error) ||
        !check_holder(ctx, reservation, error))
        return false;
    if (reservation->is_maintenance)
        return fail(error, ERROR_FAILED,
                    "maintenance is not renewed; add more with 'fatia admin maintenance'");
    if (reservation->decided != RESERVATION_APPROVED)
        return refuse_in_state(ctx, reservation, "only an approved one can be renewed", error);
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

static bool check_open(const Context *ctx, const Reservation *reservation, GError **error)
{
    return reservation_state(reservation, ctx->now) <= RESERVATION_ACTIVE ||
           !period_is_empty(reservation_pending(reservation, ctx->now)) ||
           refuse_in_state(ctx, reservation, "it holds nothing", error);
}

bool handle_reservation_release(Context *ctx, GError **error)
{
    Reservation *reservation = find(ctx, error);
    return reservation && check_holder(ctx, reservation, error) &&
           check_open(ctx, reservation, error) &&
           close_reservation(ctx, reservation, RESERVATION_RELEASED, ctx->now);
}

bool handle_reservation_revoke(Context *ctx, GError **error)
{
    Reservation *reservation = find(ctx, error);
    const char *text = command_request_option(ctx->command, "notice");
    Duration notice = 0;
    if (!reservation || (text && !duration_parse(text, &notice, error)) ||
        !check_open(ctx, reservation, error))
        return false;
    return close_reservation(ctx, reservation, RESERVATION_REVOKED,
                             ctx->now + (reservation->approved_at ? notice : 0));
}

static bool awaits_caller(const Context *ctx, const Reservation *reservation)
{
    g_autoptr(GPtrArray) roles = reservation_approver_roles(reservation);
    FOR_EACH(const char, role, roles)
        if (!approval_approver(reservation_approval(reservation, ctx->now), role) &&
            reservation_may_approve(ctx->policy, role, ctx->caller, ctx->is_admin))
            return true;
    return false;
}

json_t *reservation_actions_to_json(const Context *ctx, const Reservation *reservation)
{
    if (reservation->slurm.is_external)
        return json_array();
    bool is_asked = !period_is_empty(reservation_pending(reservation, ctx->now));
    bool is_open = check_open(ctx, reservation, NULL);
    bool is_holder = is_open && check_holder(ctx, reservation, NULL);
    const struct {
        const char *name;
        bool is_possible;
    } actions[] = {
        {"approve", is_asked && awaits_caller(ctx, reservation)},
        {"reject", is_asked && check_approver(ctx, reservation, NULL)},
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

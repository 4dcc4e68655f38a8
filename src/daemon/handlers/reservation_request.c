/* reservation_request.c - a new reservation: a group's request, or an admin's maintenance. */
#include "admission/admit.h"
#include "base/text.h"
#include "daemon/handlers/reservation.h"
#include "reservations/allocate.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_OPEN_REQUESTS = 20 };

static bool check_requester(const Context *ctx, const char *group, GError **error)
{
    const Policy *policy = ctx->policy;
    if (!viewer_sees_account(ctx->viewer, group))
        return fail(
            error, ERROR_FAILED,
            "there is no group '%s' among those that you may see; 'fatia whoami' lists yours",
            group);
    if (!name_table_find(&policy->accounts, group))
        return refuse_name(&policy->accounts, "group", group, error);
    if (ctx->is_admin)
        return true;
    int open = 0;
    FOR_EACH(const Reservation, other, ctx->decisions->reservations)
        open += reservation_state(other, ctx->now) == RESERVATION_REQUESTED &&
                g_str_equal(other->requester, ctx->caller_name);
    if (open >= MAX_OPEN_REQUESTS)
        return fail(
            error, ERROR_FAILED,
            "you have %d requests open, which is the limit; release one, or wait for answers",
            open);
    if (reservation_may_approve(policy, group, ctx->caller_name, false))
        return true;
    if (!admit_user(policy, ctx->caller_name, ctx->now, error))
        return false;
    g_autoptr(GPtrArray) accounts = policy_accounts_of(policy, ctx->caller_name);
    g_autofree char *list = text_list(accounts);
    return policy_is_member(policy, ctx->caller_name, group) ||
           fail(error, ERROR_DENIED,
                "only a member of %s may ask for its hardware; use --group with one of: %s", group,
                list);
}

/* A name that may be hidden from the caller gets the same answer whether or not it exists. It is
 * kept as a user's, and checked when an admin approves. */
static bool read_holder(const Context *ctx, Reservation *request, const char *name, GError **error)
{
    const Policy *policy = ctx->policy;
    bool is_user = false;
    if (viewer_sees_user(ctx->viewer, PRIVATE_USERS, name) &&
        !arg_find_user(ctx, name, &is_user, error))
        return false;
    bool is_group =
        name_table_find(&policy->accounts, name) && viewer_sees_account(ctx->viewer, name);
    if (is_user)
        strv_add(&request->users, name);
    if (is_group)
        strv_add(&request->accounts, name);
    if (is_user || is_group)
        return true;
    if (viewer_hides(ctx->viewer, PRIVATE_USERS | PRIVATE_ACCOUNTS)) {
        strv_add(&request->users, name);
        return g_regex_match_simple("^\\w[\\w.@\\\\-]{0,255}\\z", name, 0, 0) ||
               fail(error, ERROR_USAGE, "--for takes users or groups, with commas between");
    }
    g_autoptr(GPtrArray) known = name_table_names(&policy->accounts);
    g_ptr_array_extend_and_steal(known, name_table_names(&policy->users));
    g_autofree char *advice = text_suggest(name, known);
    return fail(error, ERROR_FAILED, "--for: there is no user or group '%s'; %s", name, advice);
}

static bool read_holders(const Context *ctx, Reservation *request, GError **error)
{
    g_auto(GStrv) names = command_request_list(ctx->command, "for");
    for (char **name = names; name && *name; name++)
        if (!read_holder(ctx, request, *name, error))
            return false;
    return names || fail(error, ERROR_USAGE, "--for takes users or groups, with commas between");
}

static bool read_nodes(const Context *ctx, const NameTable *nodes, Reservation *request,
                       GError **error)
{
    request->nodes = command_request_list(ctx->command, "node");
    for (char **name = request->nodes; name && *name; name++)
        if (!name_table_find(nodes, *name))
            return refuse_name(nodes, "node", *name, error);
    return true;
}

static bool read_hardware(const Context *ctx, Reservation *request, GError **error)
{
    request->partition = g_strdup(arg_option(ctx, "partition"));
    if (!read_nodes(ctx, &ctx->policy->nodes, request, error) ||
        !arg_count(ctx, "gpus", 0, INT32_MAX, &request->gpus, error) ||
        !arg_count(ctx, "cpus", 1, INT32_MAX, &request->cpus, error))
        return false;
    if (command_request_option(ctx->command, "gpus") && !request->gpus && !request->cpus)
        return fail(error, ERROR_USAGE, "--gpus 0 reserves nothing; add --cpus");
    if (!request->nodes == !request->partition ||
        (request->partition && (request->gpus || request->cpus)))
        return fail(
            error, ERROR_USAGE,
            "give either --node, with --gpus and --cpus for a part of it, or --partition alone");
    const Partition *partition = name_table_find(&ctx->policy->partitions, request->partition);
    if (request->partition && !partition)
        return refuse_name(&ctx->policy->partitions, "partition", request->partition, error);
    if (partition)
        FOR_EACH(const Node, node, partition->nodes)
            strv_add(&request->nodes, node->name);
    return true;
}

static Reservation *create_request(const Context *ctx)
{
    Reservation *reservation = reservation_create();
    reservation->id = decisions_own_reservations(ctx->decisions) + 1;
    reservation->requester = g_strdup(ctx->caller_name);
    reservation->request.asked_at = ctx->now;
    reservation->notes = g_strdup(arg_option(ctx, "notes"));
    return reservation;
}

/* Takes ownership of the reservation. */
static void save(Context *ctx, Reservation *reservation)
{
    g_ptr_array_insert(ctx->decisions->reservations, (int)reservation->id - 1, reservation);
    store_set_reservation(ctx->store, reservation);
    if (ctx->policy->engine == ENGINE_SLURM) /* The store keeps it, for a return to one server. */
        reservation_drop_memory(reservation);
    g_autofree char *subject = g_strdup_printf("reservation %" PRId64, reservation->id);
    g_autofree char *what = reservation_describe(ctx->policy, reservation, reservation->period);
    audit_record(ctx, (AuditEntry){.subject = subject, .reason = reservation->purpose}, "%s", what);
    if (!reservation->is_maintenance)
        alert_reservation_asked(ctx->alerts, reservation);
    reservation_show(ctx, reservation, false);
}

/* A refusal suggests the whole nodes if the group funded them, and otherwise only their CPUs. */
static bool check_engine(const Context *ctx, const Reservation *request, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (mirror_check_reserved_gpus(ctx->daemon->mirror, request, &cause))
        return true;
    g_autoptr(GPtrArray) parts =
        g_ptr_array_new_with_free_func((GDestroyNotify)reserved_part_destroy);
    Reservation whole = *request;
    whole.gpus = whole.cpus = 0;
    whole.parts = parts;
    g_autofree char *nodes = g_strjoinv(",", request->nodes);
    return fail(error, ERROR_FAILED, "%s; ask for --node %s %s", cause->message, nodes,
                reservation_allocate(ctx->policy, ctx->decisions, &whole, ctx->now, NULL)
                    ? "as a whole, without --gpus"
                    : "with --cpus alone, which leaves its GPUs open to all");
}

bool handle_reservation_request(Context *ctx, GError **error)
{
    g_autoptr(Reservation) request = create_request(ctx);
    request->group = g_strdup(arg_option(ctx, "group"));
    request->purpose = g_strdup(arg_option(ctx, "purpose"));
    Days days = {0};
    if (!arg_date(ctx, "start", &days.first, error) || !arg_date(ctx, "end", &days.last, error) ||
        !read_hardware(ctx, request, error) || !check_requester(ctx, request->group, error) ||
        !read_holders(ctx, request, error) ||
        !reservation_check_dates(ctx->policy, days, ctx->today, false, error))
        return false;
    request->period = days_period(days, ctx->policy->zone);
    if (!reservation_allocate(ctx->policy, ctx->decisions, request, ctx->now, error) ||
        !check_engine(ctx, request, error) || !reservation_check_maintenance(ctx, request, error))
        return false;
    if (!command_request_option(ctx->command, "dry-run")) {
        save(ctx, g_steal_pointer(&request));
        return true;
    }
    if (ctx->policy->engine == ENGINE_SLURM)
        reservation_drop_memory(request);
    reservation_show(ctx, request, false);
    return true;
}

/* A date alone is a whole day, as in a reservation. */
static bool read_time(const Context *ctx, const char *name, Instant *time, GError **error)
{
    const char *text = arg_option(ctx, name);
    Date date = 0;
    if (!text)
        return true;
    if (arg_date(ctx, name, &date, NULL)) {
        *time = date_start(date + g_str_equal(name, "end"), ctx->policy->zone);
        return true;
    }
    if (g_ascii_isdigit(*text) && strpbrk(text, "/.")) /* The day may be first, so refuse it. */
        return arg_date(ctx, name, &date, error);
    return calendar_parse(text, ctx->now, ctx->policy->zone, TENSE_FUTURE, time, error);
}

static bool read_window(const Context *ctx, Period *window, GError **error)
{
    const char *length = arg_option(ctx, "duration");
    Duration duration = 0;
    *window = (Period){ctx->now};
    if (!length == !arg_option(ctx, "end"))
        return fail(error, ERROR_USAGE, "give either --end or --duration");
    if (!read_time(ctx, "start", &window->from, error) ||
        !read_time(ctx, "end", &window->until, error) ||
        (length && !duration_parse(length, &duration, error)))
        return false;
    if (date_of(window->from, ctx->policy->zone) < ctx->today)
        return fail(error, ERROR_FAILED, "--start is before today; leave it out to start now");
    if (window->from - ctx->now > UNLIMITED ||
        (!length && window->until - window->from > UNLIMITED))
        return fail(error, ERROR_FAILED, "that is over ten years ahead; check the year");
    window->from = MAX(window->from, ctx->now);
    if (length)
        window->until = window->from + duration;
    g_autofree char *start = calendar_format(window->from, ctx->policy->zone, "%F %H:%M");
    return !period_is_empty(*window) ||
           fail(error, ERROR_FAILED, "it would end before it begins; end it after %s", start);
}

/* Slurm's maintenance with the same name and end could not be distinguished from this one later. */
static bool check_unique_name(const Context *ctx, const Reservation *maintenance, GError **error)
{
    g_autofree char *id = reservation_label(maintenance);
    FOR_EACH(const Reservation, other, ctx->decisions->reservations)
        if (other->is_maintenance && g_strcmp0(other->slurm.name, id) == 0 &&
            other->period.until / SECOND == maintenance->period.until / SECOND)
            return fail(error, ERROR_FAILED,
                        "Slurm already has maintenance named %s with that end; change it with "
                        "scontrol, or give another end",
                        id);
    return true;
}

bool handle_maintenance(Context *ctx, GError **error)
{
    const NameTable *nodes = &ctx->live_policy->nodes;
    g_autoptr(Reservation) maintenance = create_request(ctx);
    const char *reason = arg_option(ctx, "reason");
    maintenance->purpose = g_strdup(reason ? reason : "maintenance");
    maintenance->is_maintenance = true;
    maintenance->decided = RESERVATION_APPROVED;
    maintenance->approved_at = ctx->now;
    if (!read_window(ctx, &maintenance->period, error) ||
        !read_nodes(ctx, nodes, maintenance, error) || !check_unique_name(ctx, maintenance, error))
        return false;

    g_auto(GStrv) named = g_steal_pointer(&maintenance->nodes);
    FOR_EACH(const Node, node, nodes->all) {
        if (named && !strv_contains(named, node->name))
            continue;
        ReservedPart whole = {.node = g_strdup(node->name), .size = node->machine.size};
        g_ptr_array_add(maintenance->parts, g_memdup2(&whole, sizeof whole));
        strv_add(&maintenance->nodes, node->name);
    }
    ctx->affects_jobs = true;
    ctx->decided_reservation = maintenance->id;
    save(ctx, g_steal_pointer(&maintenance));
    return true;
}

/* grants.c - asking for a QoS that needs a grant, and an admin's answers. */
#include "admission/admit.h"
#include "base/text.h"
#include "daemon/handlers/handler.h"

json_t *grant_to_json(const Context *ctx, const Grant *grant)
{
    return JSON_OF({"id", json_integer(grant->id)}, {"user", json_of_text(grant->user)},
                   {"qos", json_of_text(grant->qos)},
                   {"state", json_string(grant_state_name(grant_state(grant, ctx->today)))},
                   {"until", date_to_json(grant->until)}, {"reason", json_of_text(grant->reason)},
                   {"request_time", json_of_instant(grant->asked_at)},
                   {"decided_by", json_of_text(grant->decided_by)},
                   {"decision_time", json_of_instant(grant->decided_at)},
                   {"decision_reason", json_of_text(grant->note)});
}

/* --qos may be left out where only one needs a grant. */
static const char *choose_qos(const Context *ctx, GError **error)
{
    g_autoptr(GPtrArray) guarded = g_ptr_array_new();
    FOR_EACH(Qos, qos, ctx->policy->qos.all)
        if (qos->needs_grant)
            g_ptr_array_add(guarded, qos->name);
    const char *name = arg_option(ctx, "qos");
    if (!name && guarded->len == 1)
        return guarded->pdata[0];
    if (name && names_contain(guarded, name))
        return name;

    g_autofree char *advice =
        guarded->len ? text_suggest(name ? name : "", guarded) : g_strdup("no QoS needs one here");
    if (name && name_table_find(&ctx->policy->qos, name))
        return fail_null(error, ERROR_FAILED, "QoS %s needs no grant; just submit with --qos=%s",
                         name, name);
    return fail_null(error, name ? ERROR_FAILED : ERROR_USAGE,
                     "give the --qos that needs a grant; %s", advice);
}

static bool check_engine(const Context *ctx, const char *user, GError **error)
{
    return auth_may_choose_qos(ctx, user) ||
           fail(error, ERROR_FAILED,
                "%s has a quota, which Slurm keeps for one QoS alone; an admin can make that QoS "
                "their 'default_qos' in the policy instead",
                user);
}

static Grant *find_or_open_request(const Context *ctx, const char *user, const char *qos)
{
    Grant *grant = decisions_grant(ctx->decisions, user, qos, GRANT_REQUESTED, ctx->today);
    if (grant)
        return grant;
    grant = g_new(Grant, 1);
    *grant = (Grant){.id = ctx->decisions->grants->len + 1,
                     .decided = GRANT_REQUESTED,
                     .user = g_strdup(user),
                     .qos = g_strdup(qos)};
    g_ptr_array_add(ctx->decisions->grants, grant);
    return grant;
}

static void save(Context *ctx, const Grant *grant)
{
    g_autofree char *until = grant->until ? date_format(grant->until) : NULL;
    g_autofree char *subject = g_strconcat("user ", grant->user, NULL);
    store_set_grant(ctx->store, grant);
    audit_record(ctx, (AuditEntry){.subject = subject, .concerns = grant->user}, "QoS %s%s%s",
                 grant->qos, until ? " until " : "", until ? until : "");
    alert_on_grant(ctx->alerts, grant);
    json_object_update_new(ctx->report, grant_to_json(ctx, grant));
}

static void decide(Context *ctx, Grant *grant, GrantState state)
{
    record_set_text(&grant->decided_by, ctx->caller_name);
    record_set_text(&grant->note, arg_option(ctx, "reason"));
    grant->decided = state;
    grant->decided_at = ctx->now;
    ctx->affects_jobs = true;
    save(ctx, grant);
}

static bool read_until(const Context *ctx, Date *until, GError **error)
{
    if (!arg_date(ctx, "until", until, error))
        return false;
    g_autofree char *today = date_format(ctx->today);
    return !*until || *until >= ctx->today ||
           fail(error, ERROR_FAILED, "--until is in the past; the earliest is %s", today);
}

bool handle_grant_request(Context *ctx, GError **error)
{
    const char *qos = choose_qos(ctx, error);
    Date until = 0;
    if (!qos || !read_until(ctx, &until, error) ||
        !admit_user(ctx->policy, ctx->caller_name, ctx->now, error) ||
        !check_engine(ctx, ctx->caller_name, error))
        return false;
    const Grant *held =
        decisions_grant(ctx->decisions, ctx->caller_name, qos, GRANT_GRANTED, ctx->today);
    if (held && !held->until)
        return fail(error, ERROR_FAILED, "you have QoS %s already; submit with --qos=%s", qos, qos);

    Grant *grant = find_or_open_request(ctx, ctx->caller_name, qos);
    record_set_text(&grant->reason, arg_option(ctx, "reason"));
    grant->asked_at = ctx->now;
    grant->until = until;
    save(ctx, grant);
    return true;
}

bool handle_grant_add(Context *ctx, GError **error)
{
    const char *user = arg_word(ctx, 0);
    const char *qos = arg_check_user(ctx, user, error) ? choose_qos(ctx, error) : NULL;
    Date until = 0;
    if (!qos || !read_until(ctx, &until, error) || !check_engine(ctx, user, error))
        return false;
    Grant *held = decisions_grant(ctx->decisions, user, qos, GRANT_GRANTED, ctx->today);
    if (held) {
        held->decided = GRANT_REPLACED;
        store_set_grant(ctx->store, held);
    }
    Grant *grant = find_or_open_request(ctx, user, qos);
    if (until || grant->until < ctx->today)
        grant->until = until;
    decide(ctx, grant, GRANT_GRANTED);
    return true;
}

/* The grant is looked up among the grants alone, since its user or its QoS may have left the
 * policy. */
static bool close_grant(Context *ctx, GrantState from, GrantState to, GError **error)
{
    const char *user = ctx->command->args[0];
    const char *qos = arg_option(ctx, "qos");
    Grant *chosen = NULL;
    FOR_EACH(Grant, grant, ctx->decisions->grants) {
        if (grant_state(grant, ctx->today) != from || g_strcmp0(grant->user, user) != 0 ||
            (qos && !g_str_equal(grant->qos, qos)))
            continue;
        if (chosen)
            return fail(error, ERROR_USAGE, "give --qos %s or --qos %s", chosen->qos, grant->qos);
        chosen = grant;
    }
    if (!chosen)
        return fail(error, ERROR_FAILED, "%s has no %s%s%s; see 'fatia grant list'", user,
                    from == GRANT_REQUESTED ? "open request" : "grant", qos ? " for QoS " : "",
                    qos ? qos : "");
    decide(ctx, chosen, to);
    return true;
}

bool handle_grant_deny(Context *ctx, GError **error)
{
    return close_grant(ctx, GRANT_REQUESTED, GRANT_DENIED, error);
}

bool handle_grant_revoke(Context *ctx, GError **error)
{
    return close_grant(ctx, GRANT_GRANTED, GRANT_REVOKED, error);
}

bool handle_grant_list(Context *ctx, GError **error)
{
    json_t *grants = context_add_list(ctx, "grants");
    FOR_EACH(const Grant, grant, ctx->decisions->grants)
        if (auth_may_see(ctx, grant->user))
            json_array_append_new(grants, grant_to_json(ctx, grant));
    return true;
}

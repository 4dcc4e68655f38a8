/* grants.c - asking for a QoS that needs a grant, and an admin's answers. */
#include "base/text.h"
#include "daemon/desk/desk.h"
#include "sched/admit.h"

json_t *report_grant(const Desk *desk, const Grant *grant)
{
    return json_pack(
        "{sI so so ss so so so so so so}", "id", (json_int_t)grant->id, "user",
        json_of_text(grant->user), "qos", json_of_text(grant->qos), "state",
        grant_state_name(grant_state(grant, desk->today)), "until", report_date(grant->until),
        "reason", json_of_text(grant->reason), "request_time", json_of_instant(grant->asked_at),
        "decided_by", json_of_text(grant->decided_by), "decision_time",
        json_of_instant(grant->decided_at), "decision_reason", json_of_text(grant->note));
}

/* --qos may be left out where only one needs a grant. */
static const char *choose_qos(const Desk *desk, GError **error)
{
    g_autoptr(GPtrArray) guarded = g_ptr_array_new();
    FOR_EACH(Qos, qos, desk->policy->qos.all)
        if (qos->needs_grant)
            g_ptr_array_add(guarded, qos->name);
    const char *name = desk_option(desk, "qos");
    if (!name && guarded->len == 1)
        return guarded->pdata[0];
    if (name && names_contain(guarded, name))
        return name;

    g_autofree char *advice =
        guarded->len ? text_suggest(name ? name : "", guarded) : g_strdup("none does here");
    if (name && named_find(&desk->policy->qos, name))
        fail(error, ERROR_FAILED, "QoS %s needs no grant; just submit with --qos=%s", name, name);
    else
        fail(error, name ? ERROR_FAILED : ERROR_USAGE, "give the --qos that needs a grant; %s",
             advice);
    return NULL;
}

static bool check_engine(const Desk *desk, const char *user, GError **error)
{
    return desk_allows_choice_of_qos(desk, user) ||
           fail(error, ERROR_FAILED,
                "%s has a quota, which Slurm keeps for one QoS alone; an admin can make that QoS "
                "their 'default_qos' in the policy instead",
                user);
}

static Grant *find(const Desk *desk, const char *user, const char *qos, GrantState state)
{
    return decisions_grant(desk->decisions, user, qos, state, desk->today);
}

static Grant *find_or_open_request(const Desk *desk, const char *user, const char *qos)
{
    Grant *grant = find(desk, user, qos, GRANT_REQUESTED);
    if (grant)
        return grant;
    grant = g_new(Grant, 1);
    *grant =
        (Grant){desk->decisions->grants->len + 1, GRANT_REQUESTED, g_strdup(user), g_strdup(qos)};
    g_ptr_array_add(desk->decisions->grants, grant);
    return grant;
}

static void save(Desk *desk, const Grant *grant)
{
    g_autofree char *until = grant->until ? date_format(grant->until) : NULL;
    g_autofree char *subject = g_strconcat("user ", grant->user, NULL);
    store_set_grant(desk->store, grant);
    desk_audit(desk, (AuditEntry){.subject = subject, .concerns = grant->user}, "QoS %s%s%s",
               grant->qos, until ? " until " : "", until ? until : "");
    alert_on_grant(desk->herald, grant);
    json_object_update_new(desk->report, report_grant(desk, grant));
}

static void decide(Desk *desk, Grant *grant, GrantState state)
{
    record_set_text(&grant->decided_by, desk->caller);
    record_set_text(&grant->note, desk_option(desk, "reason"));
    grant->decided = state;
    grant->decided_at = desk->now;
    desk->affects_jobs = true;
    save(desk, grant);
}

static bool read_until(const Desk *desk, Date *until, GError **error)
{
    if (!desk_date(desk, "until", until, error))
        return false;
    g_autofree char *today = date_format(desk->today);
    return !*until || *until >= desk->today ||
           fail(error, ERROR_FAILED, "--until is past; the earliest is %s", today);
}

bool clerk_grant_request(Desk *desk, GError **error)
{
    const char *qos = choose_qos(desk, error);
    Date until = 0;
    if (!qos || !desk_require(desk, error, "reason", NULL) || !read_until(desk, &until, error) ||
        !admit_user(desk->policy, desk->caller, desk->now, error) ||
        !check_engine(desk, desk->caller, error))
        return false;
    const Grant *held = find(desk, desk->caller, qos, GRANT_GRANTED);
    if (held && !held->until)
        return fail(error, ERROR_FAILED, "you have QoS %s already; submit with --qos=%s", qos, qos);

    Grant *grant = find_or_open_request(desk, desk->caller, qos);
    record_set_text(&grant->reason, desk_option(desk, "reason"));
    grant->asked_at = desk->now;
    grant->until = until;
    save(desk, grant);
    return true;
}

bool clerk_grant_add(Desk *desk, GError **error)
{
    const char *user = desk_word(desk, 0);
    const char *qos = desk_check_user(desk, user, error) ? choose_qos(desk, error) : NULL;
    Date until = 0;
    if (!qos || !read_until(desk, &until, error) || !check_engine(desk, user, error))
        return false;
    Grant *held = find(desk, user, qos, GRANT_GRANTED);
    if (held) {
        held->decided = GRANT_REPLACED;
        store_set_grant(desk->store, held);
    }
    Grant *grant = find_or_open_request(desk, user, qos);
    grant->until = until || grant->until < desk->today ? until : grant->until;
    decide(desk, grant, GRANT_GRANTED);
    return true;
}

/* It is looked up among the grants, since its user or its QoS may have left the policy. */
static bool close_grant(Desk *desk, GrantState from, GrantState to, GError **error)
{
    const char *user = desk_word(desk, 0);
    const char *qos = desk_option(desk, "qos");
    Grant *chosen = NULL;
    FOR_EACH(Grant, grant, desk->decisions->grants) {
        if (grant_state(grant, desk->today) != from || g_strcmp0(grant->user, user) != 0 ||
            (qos && !g_str_equal(grant->qos, qos)))
            continue;
        if (chosen)
            return fail(error, ERROR_USAGE, "give --qos %s or --qos %s", chosen->qos, grant->qos);
        chosen = grant;
    }
    if (!chosen)
        return fail(error, ERROR_FAILED, "%s has no %s%s%s; see 'fatia grant list'",
                    user ? user : "", from == GRANT_REQUESTED ? "open request" : "grant",
                    qos ? " for QoS " : "", qos ? qos : "");
    decide(desk, chosen, to);
    return true;
}

bool clerk_grant_deny(Desk *desk, GError **error)
{
    return close_grant(desk, GRANT_REQUESTED, GRANT_DENIED, error);
}

bool clerk_grant_revoke(Desk *desk, GError **error)
{
    return close_grant(desk, GRANT_GRANTED, GRANT_REVOKED, error);
}

bool clerk_grant_list(Desk *desk, GError **error)
{
    json_t *grants = json_array();
    FOR_EACH(const Grant, grant, desk->decisions->grants)
        if (desk_may_see(desk, grant->user))
            json_array_append_new(grants, report_grant(desk, grant));
    json_object_set_new(desk->report, "grants", grants);
    return true;
}

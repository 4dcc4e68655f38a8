/* wish_people.c - accounts, users, and the QoS that each may use.
 *
 * QoS are set on each user, never on an account: Slurm refuses a change above that would leave
 * anyone below without their default. */
#include "base/each.h"
#include "base/size.h"
#include "cluster/wishes.h"
#include "sched/quota.h"
#include "sched/shares.h"

#include <inttypes.h>
#include <math.h>

static const char *spell_cap(const Wisher *wisher, const Qos *qos, Resource resource)
{
    int64_t cap = qos->per_user[resource];
    return cap == NO_CAP                 ? ""
           : resource == RESOURCE_MEMORY ? phrase_keep(wisher->phrases, size_format(cap))
                                         : phrase(wisher->phrases, "%" PRId64, cap);
}

static json_t *wish_qos(const Wisher *wisher, const char *name, const Qos *qos)
{
    json_t *item = setup_add(wisher->setup, PART_QOS, name);
    item_set(item, "Priority", "%" PRId64, qos->priority);
    item_set(item, "UsageFactor", "%.10g", round(qos->usage_factor * 1e6) / 1e6);
    item_set_duration(item, "MaxWall", qos->max_time);
    item_set(item, "MaxJobsPU", "%s", spell_cap(wisher, qos, RESOURCE_JOBS));
    item_set_entry(item, "MaxTRESPU", "cpu", spell_cap(wisher, qos, RESOURCE_CPUS));
    item_set_entry(item, "MaxTRESPU", "mem", spell_cap(wisher, qos, RESOURCE_MEMORY));
    if (wisher->has_gpus)
        item_set_entry(item, "MaxTRESPU", "gres/gpu", spell_cap(wisher, qos, RESOURCE_GPUS));
    item_mark(item, "Flags", "DenyOnLimit", true);
    return item;
}

static bool has_passed(const Wisher *wisher, Date last_day)
{
    return last_day && wisher->now && date_of(wisher->now, wisher->policy->zone) > last_day;
}

/* A user's own limits would give way to those of a QoS; a group's do not. */
static void wish_access(const json_t *live, json_t *item, bool has_ended)
{
    for (const char *const *limit = (const char *[]){"GrpJobs", "GrpSubmit", NULL}; *limit; limit++)
        if (has_ended || json_is_at(live, *limit, "0"))
            item_set(item, *limit, "%s", has_ended ? "0" : "");
}

static void wish_shares(json_t *item, const Association *association)
{
    if (association_defers(association))
        item_set(item, "Fairshare", "parent");
    else
        item_set(item, "Fairshare", "%" PRId64, association->shares);
}

/* Only a QoS keeps a total that does not decay, and it keeps one for all who use it. So each
 * holder gets their own, and no other. */
static void wish_quota(const Wisher *wisher, const User *user, const char *name, const json_t *live,
                       json_t *member)
{
    const Policy *policy = wisher->policy;
    json_t *qos = wish_qos(wisher, name, policy_default_qos(policy, user->name, user->account));
    double hours = MAX(quota_limit(policy, wisher->decisions, user->name), 0);
    item_mark(qos, "Flags", "NoDecay", true);
    item_set_entry(qos, "GrpTRESMins", "billing",
                   phrase(wisher->phrases, "%.0f", hours * 60 * policy->billing.gpu));
    FOR_EACH_MEMBER(setting, value, live)
        if (g_str_has_prefix(setting, "QOS "))
            item_set(member, setting, "%s", "");
    item_mark(member, "QOS", name, true);
    item_set(member, "DefaultQOS", "%s", name);
}

static void wish_choice(const Wisher *wisher, const User *user, const char *account,
                        const json_t *live, json_t *member)
{
    const Policy *policy = wisher->policy;
    const char *own =
        wisher_lower(wisher, phrase(wisher->phrases, QUOTA_QOS_PREFIX "%s", user->name));
    bool has_quota = user->quota.gpu_hours >= 0 && policy->billing.gpu > 0;
    bool had_quota = *item_get_entry(live, "QOS", own);
    if (!policy->has.qos && !has_quota && !had_quota)
        return;
    Date today = date_of(wisher->now, policy->zone);
    FOR_EACH(const Qos, qos, policy->qos.all)
        item_mark(member, "QOS", wisher_lower(wisher, qos->name),
                  !has_quota &&
                      (policy_opens_qos(policy, qos, user->name, account) ||
                       (qos->needs_grant && decisions_grant(wisher->decisions, user->name,
                                                            qos->name, GRANT_GRANTED, today))));
    const char *usual = wisher_lower(wisher, policy_default_qos(policy, user->name, account)->name);
    if (*item_get_entry(member, "QOS", usual))
        item_set(member, "DefaultQOS", "%s", usual);
    if (has_quota)
        wish_quota(wisher, user, own, live, member);
    else if (had_quota)
        item_mark(member, "QOS", own, false);
}

static void wish_member(const Wisher *wisher, const Association *at)
{
    const User *user = named_find(&wisher->policy->users, at->user);
    const char *name = phrase(wisher->phrases, "%s %s", wisher_user(wisher, at->user),
                              wisher_lower(wisher, at->account));
    const json_t *live = setup_find(wisher->live, PART_MEMBER, name);
    json_t *member = setup_add(wisher->setup, PART_MEMBER, name);
    wish_shares(member, at);
    if (g_str_equal(at->user, ROOT))
        return;
    wish_choice(wisher, user, at->account, live, member);
    wish_access(live, member, has_passed(wisher, user->expires));
}

static void wish_below(const Wisher *wisher, const Association *above)
{
    FOR_EACH(const Association, child, above->children) {
        if (child->user && wisher->policy->has.users)
            wish_member(wisher, child);
        if (child->user)
            continue;
        const Account *account = named_find(&wisher->policy->accounts, child->account);
        const char *name = wisher_lower(wisher, child->account);
        json_t *item = setup_add(wisher->setup, PART_ACCOUNT, name);
        item_set(item, "Parent", "%s", wisher_lower(wisher, above->account));
        wish_shares(item, child);
        wish_access(setup_find(wisher->live, PART_ACCOUNT, name), item,
                    has_passed(wisher, account->ends));
        wish_below(wisher, child);
    }
}

static void wish_user(const Wisher *wisher, const User *user)
{
    const char *name = wisher_user(wisher, user->name);
    json_t *item = setup_add(wisher->setup, PART_USER, name);
    item_set(item, "DefaultAccount", "%s", wisher_lower(wisher, user->account));
    if (policy_is_admin(wisher->policy, user->name))
        item_set(item, "AdminLevel", "Administrator");
    else if (wisher->policy->has.admins && !g_str_equal(user->account, ROOT) && /* as fatiad's is */
             json_is_at(setup_find(wisher->live, PART_USER, name), "AdminLevel", "Administrator"))
        item_set(item, "AdminLevel", "%s", "");
}

void wish_people(const Wisher *wisher)
{
    const Policy *policy = wisher->policy;
    if (policy->has.qos)
        FOR_EACH(const Qos, qos, policy->qos.all)
            wish_qos(wisher, wisher_lower(wisher, qos->name), qos);
    Shares *shares = shares_create(policy);
    g_autoptr(GPtrArray) approved =
        decisions_allotments(wisher->decisions, date_of(wisher->now, policy->zone));
    shares_allot(shares, approved);
    wish_below(wisher, shares->root);
    shares_destroy(shares);
    FOR_EACH(const User, user, policy->users.all)
        if (!g_str_equal(user->name, ROOT))
            wish_user(wisher, user);
}

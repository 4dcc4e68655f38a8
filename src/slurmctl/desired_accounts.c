/* desired_accounts.c - accounts, users, and the QoS that each may use.
 *
 * QoS are set on each user, never on an account: Slurm refuses a change above that would leave
 * anyone below without their default. */
#include "base/foreach.h"
#include "base/size.h"
#include "fairshare/shares.h"
#include "slurmctl/desired.h"
#include "slurmctl/parse.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *spell_cap(const DesiredBuilder *builder, const Qos *qos, Resource resource)
{
    int64_t cap = qos->per_user[resource];
    if (cap == NO_CAP)
        return "";
    if (resource == RESOURCE_MEMORY)
        return pool_keep(builder->strings, size_format(cap));
    return pool_printf(builder->strings, "%" PRId64, cap);
}

static void add_qos(const DesiredBuilder *builder, const char *name, const Qos *qos)
{
    json_t *item = config_add(builder->config, PART_QOS, name);
    item_set(item, "Priority", "%" PRId64, qos->priority);
    item_set(item, "UsageFactor", "%.10g", round(qos->usage_factor * 1e6) / 1e6);
    item_set_duration(item, "MaxWall", qos->max_time);
    item_set(item, "MaxJobsPU", "%s", spell_cap(builder, qos, RESOURCE_JOBS));
    item_set_entry(item, "MaxTRESPU", "cpu", spell_cap(builder, qos, RESOURCE_CPUS));
    item_set_entry(item, "MaxTRESPU", "mem", spell_cap(builder, qos, RESOURCE_MEMORY));
    if (builder->has_gpus)
        item_set_entry(item, "MaxTRESPU", "gres/gpu", spell_cap(builder, qos, RESOURCE_GPUS));
    item_mark(item, "Flags", "DenyOnLimit", true);
}

static bool has_passed(const DesiredBuilder *builder, Date last_day)
{
    return last_day && builder->now && date_of(builder->now, builder->policy->zone) > last_day;
}

/* A block is GrpJobs=0 and GrpSubmit=0, since a user's own limits would give way to those of a QoS.
 * Admins block with these too. So Fatia marks its own blocks, with a limit on page faults, which
 * Slurm never applies to a job. The mark's digits keep the two limits that were there before: a
 * last digit of 1, and before it a field for each, with the limit plus one, or 0 for none. */
#define BLOCK_FIELD INT64_C(100000000)

static const char *const block_limits[] = {"GrpJobs", "GrpSubmit"};

static int64_t block_mark(const json_t *live)
{
    int64_t mark = g_ascii_strtoll(item_get(live, BLOCK_MARK), NULL, 10);
    return mark % 10 == 1 ? mark : 0;
}

static void block(const json_t *live, json_t *item)
{
    int64_t fields = 0;
    for (size_t i = G_N_ELEMENTS(block_limits); i-- > 0;) {
        const char *limit = item_get(live, block_limits[i]);
        fields = fields * BLOCK_FIELD + (*limit ? MIN(slurm_count(limit) + 1, BLOCK_FIELD - 1) : 0);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(block_limits); i++)
        item_set(item, block_limits[i], "0");
    item_set(item, BLOCK_MARK, "%" PRId64, block_mark(live) ? block_mark(live) : fields * 10 + 1);
}

/* A limit that an admin has changed since the block stays. */
static void unblock(const json_t *live, json_t *item)
{
    int64_t fields = block_mark(live) / 10;
    for (size_t i = 0; i < G_N_ELEMENTS(block_limits); i++, fields /= BLOCK_FIELD) {
        if (!json_is_at(live, block_limits[i], "0"))
            continue;
        if (fields % BLOCK_FIELD)
            item_set(item, block_limits[i], "%" PRId64, fields % BLOCK_FIELD - 1);
        else
            item_set(item, block_limits[i], "%s", "");
    }
    item_set(item, BLOCK_MARK, "%s", "");
}

static void block_if_expired(const DesiredBuilder *builder, ConfigPart part, const char *name,
                             Date last_day)
{
    const json_t *live = config_find(builder->live, part, name);
    if (has_passed(builder, last_day))
        block(live, config_add(builder->config, part, name));
    else if (block_mark(live))
        unblock(live, config_add(builder->config, part, name));
}

/* An expiry holds in all of a user's associations, also in those that the file lacks. */
static void block_expired_users(const DesiredBuilder *builder)
{
    g_autoptr(GHashTable) users = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(User, user, builder->policy->users.all)
        if (!g_str_equal(user->name, ROOT))
            g_hash_table_insert(users, (char *)desired_user_name(builder, user->name), user);
    const json_t *configs[] = {builder->config, builder->live};
    for (size_t i = 0; i < G_N_ELEMENTS(configs); i++)
        for (ConfigPart part = PART_MEMBER; part <= PART_PARTITION_MEMBER; part++)
            FOR_EACH_MEMBER(name, item, config_part(configs[i], part)) {
                g_autofree char *user_name = g_strndup(name, strcspn(name, " "));
                const User *user = g_hash_table_lookup(users, user_name);
                if (user)
                    block_if_expired(builder, part, name, user->expires);
            }
}

static void set_shares(json_t *item, const Association *association)
{
    if (association_uses_parent_share(association))
        item_set(item, "Fairshare", "parent");
    else
        item_set(item, "Fairshare", "%" PRId64, association->shares);
}

/* Opens exactly the QoS that `model` has. */
static void copy_qos_list(const json_t *live, json_t *member, const json_t *model)
{
    FOR_EACH_MEMBER(setting, value, live)
        if (setting_is_in(setting, "QOS"))
            item_set(member, setting, "%s", "");
    FOR_EACH_MEMBER(setting, value, model)
        if (setting_is_in(setting, "QOS"))
            json_object_set(member, setting, value);
}

static void set_default_qos(const json_t *live, json_t *member, const char *by_default)
{
    g_autoptr(json_t) after = item_merge(live, member);
    bool is_implied = live && !*item_get(live, "DefaultQOS") &&
                      g_str_equal(association_default_qos(after), by_default);
    if (*item_get_entry(member, "QOS", by_default) && !is_implied)
        item_set(member, "DefaultQOS", "%s", by_default);
}

static void set_qos_choice(const DesiredBuilder *builder, const User *user, const char *account,
                           const json_t *live, json_t *member)
{
    const Policy *policy = builder->policy;
    const char *own = desired_quota_qos(builder, user);
    bool had_quota = *item_get_entry(live, "QOS", own);
    if (user_has_quota(policy, user)) {
        copy_qos_list(live, member, NULL);
        item_mark(member, "QOS", own, true);
        item_set(member, "DefaultQOS", "%s", own);
    } else if (policy->has.qos) {
        Date today = date_of(builder->now, policy->zone);
        FOR_EACH(const Qos, qos, policy->qos.all)
            item_mark(member, "QOS", desired_lower(builder, qos->name),
                      policy_opens_qos(policy, qos, user->name, account) ||
                          (qos->needs_grant && decisions_grant(builder->decisions, user->name,
                                                               qos->name, GRANT_GRANTED, today)));
        if (had_quota)
            item_mark(member, "QOS", own, false);
        set_default_qos(
            live, member,
            desired_lower(builder, policy_default_qos(policy, user->name, account)->name));
    } else if (had_quota) {
        const json_t *above =
            config_find(builder->live, PART_ACCOUNT, desired_lower(builder, account));
        copy_qos_list(live, member, above);
        set_default_qos(live, member, association_default_qos(above));
    }
}

/* A user who was blocked by hand in their default account is blocked in a new one too. */
static void carry_block_over(const DesiredBuilder *builder, const char *user, json_t *member)
{
    const char *account = item_get(config_find(builder->live, PART_USER, user), "DefaultAccount");
    const json_t *by_default = config_find(builder->live, PART_MEMBER,
                                           pool_printf(builder->strings, "%s %s", user, account));
    for (size_t i = 0; !block_mark(by_default) && i < G_N_ELEMENTS(block_limits); i++)
        if (json_is_at(by_default, block_limits[i], "0"))
            item_set(member, block_limits[i], "0");
}

static void add_member(const DesiredBuilder *builder, const Association *at)
{
    const User *user = name_table_find(&builder->policy->users, at->user);
    const char *name = pool_printf(builder->strings, "%s %s", desired_user_name(builder, at->user),
                                   desired_lower(builder, at->account));
    const json_t *live = config_find(builder->live, PART_MEMBER, name);
    json_t *member = config_add(builder->config, PART_MEMBER, name);
    set_shares(member, at);
    if (!live)
        carry_block_over(builder, desired_user_name(builder, at->user), member);
    if (!g_str_equal(at->user, ROOT))
        set_qos_choice(builder, user, at->account, live, member);
}

static void add_below(const DesiredBuilder *builder, const Association *above)
{
    FOR_EACH(const Association, child, above->children) {
        if (child->user && builder->policy->has.users)
            add_member(builder, child);
        if (child->user)
            continue;
        const Account *account = name_table_find(&builder->policy->accounts, child->account);
        const char *name = desired_lower(builder, child->account);
        json_t *item = config_add(builder->config, PART_ACCOUNT, name);
        item_set(item, "Parent", "%s", desired_lower(builder, above->account));
        set_shares(item, child);
        block_if_expired(builder, PART_ACCOUNT, name, account->ends);
        add_below(builder, child);
    }
}

static void add_user(const DesiredBuilder *builder, const User *user)
{
    const char *name = desired_user_name(builder, user->name);
    json_t *item = config_add(builder->config, PART_USER, name);
    item_set(item, "DefaultAccount", "%s", desired_lower(builder, user->account));
    if (policy_is_admin(builder->policy, user->name))
        item_set(item, "AdminLevel", "Administrator");
    else if (builder->policy->has.admins &&
             !g_str_equal(user->account, ROOT) && /* as fatiad's is */
             json_is_at(config_find(builder->live, PART_USER, name), "AdminLevel", "Administrator"))
        item_set(item, "AdminLevel", "%s", "");
}

void desired_accounts(const DesiredBuilder *builder)
{
    const Policy *policy = builder->policy;
    if (policy->has.qos)
        FOR_EACH(const Qos, qos, policy->qos.all)
            add_qos(builder, desired_lower(builder, qos->name), qos);
    Shares *shares = shares_create(policy);
    g_autoptr(GPtrArray) approved =
        decisions_yearly_shares(builder->decisions, date_of(builder->now, policy->zone));
    shares_apply_yearly(shares, approved);
    add_below(builder, shares->root);
    shares_destroy(shares);
    block_expired_users(builder);
    FOR_EACH(const User, user, policy->users.all)
        if (!g_str_equal(user->name, ROOT))
            add_user(builder, user);
}

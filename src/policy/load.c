/* load.c - a policy's life: read from its text, shared, and destroyed. */
#include "base/foreach.h"
#include "policy/resolve.h"
#include "policy/schema.h"
#include "policy/walk.h"

static void note_sections(const Reader *reader, Policy *policy)
{
    policy->has.cluster = reader_has(reader, &policy->cluster);
    policy->has.admins = reader_has(reader, &policy->admins);
    policy->has.kill_wait = reader_has(reader, &policy->kill_wait);
    policy->has.billing = reader_has(reader, &policy->has.billing);
    policy->has.fairshare = reader_has(reader, &policy->has.fairshare);
    policy->has.priority = reader_has(reader, &policy->has.priority);
    policy->has.nodes = policy->nodes.all->len;
    policy->has.partitions = policy->partitions.all->len;
    policy->has.qos = policy->qos.all->len;
    policy->has.accounts = policy->accounts.all->len;
    policy->has.users = policy->users.all->len;
}

Policy *policy_read(const PolicySource *source, GPtrArray **problems)
{
    g_autoptr(Policy) policy = g_rc_box_new0(Policy);
    g_autoptr(GString) defaults = g_string_new("version: 1");
    const GString *text = source->text ? source->text : defaults;
    g_autoptr(Reader) reader = reader_create(text);
    policy->owned = g_ptr_array_ref(reader_owned(reader));
    if (walk_file(reader, text, policy_keys, policy)) {
        note_sections(reader, policy);
        resolve_renames(reader, policy);
        resolve_people(reader, policy);
        if (source->log_members && reader_error_count(reader) == 0)
            resolve_log_members(reader, policy, source->log_members);
        resolve_hardware(reader, policy, source);
        resolve_settings(reader, policy);
    }
    *problems = reader_problems(reader);
    return reader_error_count(reader) > 0 ? NULL : g_steal_pointer(&policy);
}

GTimeZone *policy_peek_zone(const GString *text)
{
    Policy policy = {0};
    g_autoptr(Reader) reader = reader_create(text);
    if (!walk_file(reader, text, policy_keys, &policy))
        return NULL;
    return policy.timezone ? g_time_zone_new_identifier(policy.timezone) : calendar_zone(NULL);
}

static void policy_clear(void *box)
{
    Policy *policy = box;
    if (policy->nodes.all)
        FOR_EACH(Node, node, policy->nodes.all)
            machine_clear(&node->machine);
    if (policy->partitions.all)
        FOR_EACH(Partition, partition, policy->partitions.all) {
            g_strfreev(partition->denied_accounts);
            g_strfreev(partition->unix_groups);
        }
    json_decref(policy->partition_members);
    g_clear_pointer(&policy->zone, g_time_zone_unref);
    g_ptr_array_unref(policy->owned);
}

Policy *policy_share(Policy *policy)
{
    return g_rc_box_acquire(policy);
}

void policy_destroy(Policy *policy)
{
    g_rc_box_release_full(policy, policy_clear);
}

/* load.c - reading a policy from its text, sharing it, and destroying it. */
#include "base/foreach.h"
#include "policy/reader.h"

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

static int by_line(const void *a, const void *b)
{
    return COMPARE((*(Problem *const *)a)->line, (*(Problem *const *)b)->line);
}

Policy *policy_read(const PolicySource *source, GPtrArray **problems)
{
    g_autoptr(Policy) policy = g_rc_box_new0(Policy);
    g_autoptr(GString) defaults = g_string_new("version: 1");
    g_auto(Reader) reader = reader_create(source, source->text ? source->text : defaults);
    policy->owned = g_ptr_array_ref(reader.owned);
    if (walk_file(&reader, policy)) {
        note_sections(&reader, policy);
        resolve_renames(&reader, policy); /* first, so that other errors can give current names */
        resolve_people(&reader, policy);
        resolve_hardware(&reader, policy);
        resolve_settings(&reader, policy); /* This needs the partitions. */
    }
    g_ptr_array_sort(reader.problems, by_line);
    *problems = g_ptr_array_ref(reader.problems);
    return reader.errors > 0 ? NULL : g_steal_pointer(&policy);
}

GTimeZone *policy_peek_zone(const GString *text)
{
    Policy policy = {0};
    g_auto(Reader) reader = reader_create(NULL, text);
    if (!walk_file(&reader, &policy))
        return NULL;
    return policy.timezone ? g_time_zone_new_identifier(policy.timezone) : calendar_zone(NULL);
}

static void policy_clear(void *box)
{
    Policy *policy = box;
    FOR_EACH(Node, node, policy->nodes.all)
        machine_clear(&node->machine);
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

#include "slurmctl/export.h"

#include "base/foreach.h"
#include "base/size.h"
#include "slurmctl/command.h"
#include "slurmctl/desired.h"
#include "slurmctl/to_policy.h"

#include <string.h>

enum { MAX_ROUNDS = 20 }; /* removing a line can break the lines that name it */

/* Makes a comment of each line that has an error, and of those below it. Returns false if they are
 * all comments already. */
static bool comment_out(Export *export, const GPtrArray *problems)
{
    g_auto(GStrv) lines = g_strsplit(export->text->str, "\n", -1);
    guint count = g_strv_length(lines);
    FOR_EACH(const Problem, problem, problems) {
        char **line = lines + CLAMP(problem->line, 1, count) - 1;
        if (problem->is_warning || **line == '#')
            continue;
        size_t depth = strspn(*line, " ");
        strv_add_printf(&export->omissions, "%s (%s)", *line + depth, problem->message);
        do {
            g_autofree char *kept = *line;
            *line = g_strconcat("#", kept, NULL);
        } while (*++line && strspn(*line, " ") > depth);
    }
    g_autofree char *text = g_strjoinv("\n", lines);
    bool has_changed = strlen(text) != export->text->len;
    g_string_assign(export->text, text);
    return has_changed;
}

static void make_valid(Export *export)
{
    const Machine stand_in = {"node", {1, GIB}};
    for (int round = 0; !export->policy && round < MAX_ROUNDS; round++) {
        g_autoptr(GPtrArray) problems = NULL;
        export->policy = policy_read(&(PolicySource){"export", export->text, &stand_in}, &problems);
        if (!export->policy && !comment_out(export, problems))
            return;
    }
}

static void leave_differences_alone(Export *export, const json_t *live, const json_t *desired)
{
    g_autoptr(GPtrArray) differences = config_compare(live, desired);
    if (differences->len > 0)
        g_string_append(export->text, "\nslurm:\n  leave_alone: # Slurm's values differ from those "
                                      "above; remove a line to apply the policy there\n");
    FOR_EACH(const Difference, each, differences) {
        g_autofree char *item = config_describe_item(each->part, each->name);
        g_autofree char *whole = config_label(each->part, each->name, NULL);
        if (!each->live || !each->desired)
            g_string_append_printf(export->text, "    - %s\n", whole);
        FOR_EACH_MEMBER(setting, value, each->live ? each->settings : NULL) {
            g_autofree char *label = config_label(each->part, each->name, setting);
            const char *real = item_get(each->live, setting);
            g_string_append_printf(export->text, "    - %s\n", label);
            strv_add_printf(&export->omissions, "%s: %s is %s", item, setting,
                            *real ? real : "not set");
        }
    }
}

/* Slurm gives these to every cluster, or makes them up when an item is added. */
static bool is_slurm_default(const char *name, const char *setting, const char *value)
{
    if (g_str_equal(setting, "Description") || g_str_equal(setting, "Organization"))
        return g_ascii_strcasecmp(value, name) == 0 || g_str_equal(name, ROOT) ||
               g_str_equal(value, "Normal QOS default");
    if (setting_is_in(setting, "AccountingStorageTRES"))
        return names_have("cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu,gres/gpumem,"
                          "gres/gpuutil",
                          strchr(setting, ' ') + 1);
    return g_str_equal(setting, "KillWait");
}

/* The QoS of accounts are in the file, though they are set only for their users. A user who has
 * them through a grant or a quota is in step too. Of other limits, an inherited one is listed where
 * it is set. */
static bool is_missed(const json_t *live, ConfigPart part, const char *name, const char *setting,
                      const json_t *wanted)
{
    const char *value = item_get(config_find(live, part, name), setting);
    const json_t *own = config_own(live, part, name);
    if (!*value || json_object_get(wanted, setting) || is_slurm_default(name, setting, value))
        return false;
    if (part == PART_QOS)
        return !g_str_equal(name, NO_GPUS_QOS);
    if (!part_is_association(part))
        return true;
    if (setting_is_qos_choice(setting))
        return part == PART_PARTITION_MEMBER &&
               *item_get(own, setting_is_in(setting, "QOS") ? "QOS" : setting);
    if (g_str_equal(setting, "Fairshare") && g_str_equal(name, ROOT))
        return false;
    if (g_str_equal(setting, "Organization"))
        return !json_is_at(config_parent(live, part, name), setting, value);
    return json_object_get(own, setting) ||
           !json_is_at(config_parent(live, part, name), setting, value);
}

static void list_omissions(Export *export, const json_t *live, const json_t *desired)
{
    for (ConfigPart part = PART_CONF; part < PART_COUNT; part++)
        FOR_EACH_MEMBER(name, item, config_part(live, part)) {
            const json_t *wanted = config_find(desired, part, name);
            g_autofree char *what = config_describe_item(part, name);
            if (part == PART_USER && g_str_equal(name, ROOT))
                continue;
            if (!wanted && !g_str_equal(name, ROOT) && !g_str_equal(name, ROOT " " ROOT))
                strv_add_printf(&export->omissions, "%s", what);
            FOR_EACH_MEMBER(setting, value, part == PART_RESERVATION ? NULL : item)
                if (is_missed(live, part, name, setting, wanted))
                    strv_add_printf(&export->omissions, "%s: %s is %s", what, setting,
                                    json_string_value(value));
        }
}

/* Nodes that are alike share a line. */
static void list_node_settings(Export *export, const json_t *live)
{
    g_autoptr(GRegex) other_gres = g_regex_new("(^|,)(?!gpu:)[a-zA-Z]", 0, 0, NULL);
    g_autoptr(json_t) nodes_by_line = json_object();
    const char *const settings[] = {"AvailableFeatures", "Weight", "CoreSpecCount", "MemSpecLimit",
                                    "Gres"};
    FOR_EACH_MEMBER(name, node, config_part(live, PART_NODE))
        for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
            const char *value = item_get(node, settings[i]);
            if (!*value ||
                (g_str_equal(settings[i], "Gres") && !g_regex_match(other_gres, value, 0, NULL)))
                continue;
            g_autofree char *line = g_strdup_printf("%s is %s", settings[i], value);
            item_mark(item_child(nodes_by_line, line), "node", name, true);
        }
    FOR_EACH_MEMBER(line, nodes, nodes_by_line) {
        g_autofree char *names = item_marked(nodes, "node");
        strv_add_printf(&export->omissions, "node %s: %s", names, line);
    }
}

static json_t *without_decisions(const json_t *live, const Decisions *decisions, Instant now)
{
    json_t *plain = json_deep_copy(live);
    g_autoptr(GTimeZone) zone = calendar_zone(NULL);
    FOR_EACH(const Grant, grant, decisions->grants) {
        if (grant_state(grant, date_of(now, zone)) != GRANT_GRANTED)
            continue;
        g_autofree char *user = g_strconcat(grant->user, " ", NULL);
        item_set(config_find(plain, PART_QOS, grant->qos), "NeedsGrant", "true");
        FOR_EACH_MEMBER(name, member, config_part(plain, PART_MEMBER))
            if (g_str_has_prefix(name, user))
                item_mark(member, "QOS", grant->qos, false);
    }
    FOR_EACH(const UserHours, top_up, decisions->top_ups)
        item_set(config_find(plain, PART_USER, top_up->user), "TopUp", "%.10g",
                 decisions_top_up(decisions, top_up->user));
    return plain;
}

Export slurm_export(const json_t *live, const Decisions *decisions, Instant now)
{
    g_autoptr(json_t) plain = without_decisions(live, decisions, now);
    Export export = {config_to_policy(plain, NULL)};
    make_valid(&export);
    if (!export.policy)
        return export;
    g_autoptr(json_t) desired = slurm_desired_config(export.policy, decisions, now, live);
    leave_differences_alone(&export, live, desired);
    list_omissions(&export, live, desired);
    list_node_settings(&export, live);
    return export;
}

static void add_partition_terms(Policy *policy, const json_t *live)
{
    const Billing *billing = &policy->billing;
    policy->partition_members = json_object();
    FOR_EACH_MEMBER(name, member, config_part(live, PART_PARTITION_MEMBER)) {
        g_auto(GStrv) words = g_strsplit(name, " ", 3);
        json_object_set_new(item_child(policy->partition_members, words[0]), words[1], json_true());
    }
    g_autofree char *weights = spell_billing(billing->cpu, billing->memory_gb, billing->gpu);
    FOR_EACH(Partition, partition, policy->partitions.all) {
        const json_t *item = config_find(live, PART_PARTITION, partition->name);
        if (partition->accounts->len == 0) /* Slurm ignores it beside AllowAccounts */
            list_add(&partition->denied_accounts, item_get(item, "DenyAccounts"));
        list_add(&partition->unix_groups, item_get(item, "AllowGroups"));
        partition->has_own_rates = !g_str_equal(item_get(item, "TRESBillingWeights"), weights);
    }
}

Policy *slurm_live_policy(const json_t *live, const Policy *own)
{
    g_auto(Export) export = {config_to_policy(live, own)};
    make_valid(&export);
    if (!export.policy)
        return NULL;
    add_partition_terms(export.policy, live);
    const json_t *conf = config_find(live, PART_CONF, SLURM_CONF);
    if (*item_get(conf, "PriorityFlags MAX_TRES_GRES"))
        export.policy->billing.rule = BILL_MAX_AND_GPUS;
    else if (*item_get(conf, "PriorityFlags MAX_TRES"))
        export.policy->billing.rule = BILL_MAX;
    return g_steal_pointer(&export.policy);
}

void export_clear(Export *export)
{
    g_string_free(export->text, TRUE);
    g_clear_pointer(&export->policy, policy_destroy);
    g_strfreev(export->omissions);
}

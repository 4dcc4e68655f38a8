#include "slurmctl/read_config.h"

#include "base/error.h"
#include "base/size.h"
#include "slurmctl/command.h"
#include "slurmctl/reservations.h"
#include "syntax/hostlist.h"

#include <string.h>

// clang-format off

/* What is kept of slurm.conf and of a partition, with the value that means "not set". A policy
 * cannot express the later ones in each table; they are read only so that an export can say so. */
static const char *const conf_settings[][2] = {
    {"PriorityType", ""}, {"PriorityDecayHalfLife", ""}, {"PriorityMaxAge", ""}, {"PriorityFlags", ""},
    {"PriorityWeightFairShare", ""}, {"PriorityWeightAge", ""}, {"PriorityWeightQOS", ""},
    {"PriorityWeightJobSize", ""}, {"AccountingStorageEnforce", "none"}, {"AccountingStorageTRES", ""},
    {"EnforcePartLimits", "NO"}, {"KillWait", ""},
    {"PriorityWeightAssoc", "0"}, {"PriorityWeightPartition", "0"}, {"PriorityWeightTRES", ""},
    {"PriorityFavorSmall", "no"}, {"PriorityUsageResetPeriod", ""}, {"FairShareDampeningFactor", "1"},
    {"PreemptMode", "OFF"}, {"PreemptType", "preempt/none"}, {"PreemptExemptTime", "00:00:00"},
    {"PreemptParameters", ""}, {"PriorityParameters", ""}, {"PrioritySiteFactorPlugin", ""},
    {"PriorityCalcPeriod", "00:05:00"}, {"PrivateData", "none"}, {"Licenses", ""}, {"JobDefaults", ""},
    {"JobSubmitPlugins", ""}, {"SchedulerParameters", ""}, {"MaxArraySize", "1001"}, {"MaxJobCount", "10000"},
    {"DefMemPerNode", "UNLIMITED"}, {"MaxMemPerCPU", "UNLIMITED"}, {"MaxMemPerNode", "UNLIMITED"},
    {"OverTimeLimit", "0 min"}, {0},
};
static const char *const partition_settings[][2] = {
    {"Nodes", ""}, {"Default", "NO"}, {"DefaultTime", ""}, {"MaxTime", ""}, {"DefMemPerCPU", "UNLIMITED"},
    {"AllowAccounts", "ALL"}, {"QoS", ""}, {"TRESBillingWeights", ""},
    {"AllocNodes", "ALL"}, {"AllowGroups", "ALL"}, {"AllowQos", "ALL"}, {"Alternate", ""},
    {"DefMemPerNode", "UNLIMITED"}, {"DenyAccounts", ""}, {"DenyQos", ""}, {"DisableRootJobs", "NO"},
    {"ExclusiveUser", "NO"}, {"GraceTime", "0"}, {"Hidden", "NO"}, {"JobDefaults", ""}, {"LLN", "NO"},
    {"MaxCPUsPerNode", "UNLIMITED"}, {"MaxCPUsPerSocket", "UNLIMITED"}, {"MaxMemPerCPU", "UNLIMITED"},
    {"MaxMemPerNode", "UNLIMITED"}, {"MaxNodes", "UNLIMITED"}, {"MinNodes", "0"},
    {"OverSubscribe", "NO"}, {"OverTimeLimit", ""}, {"PreemptMode", "OFF"}, {"PriorityJobFactor", "1"},
    {"PriorityTier", "1"}, {"ReqResv", "NO"}, {"RootOnly", "NO"}, {"SelectTypeParameters", ""},
    {"CpuBind", ""}, {"Exclusive", "NO"}, {"ExclusiveTopo", "NO"}, {"PowerDownOnIdle", "NO"}, {"Topology", ""},
    {"NodeSets", ""}, {"ResumeTimeout", "GLOBAL"}, {"SuspendTime", "GLOBAL"}, {"SuspendTimeout", "GLOBAL"},
    {"State", "UP"}, {0},
};
static const char *const node_settings[][2] = {
    {"AvailableFeatures", ""}, {"Weight", "1"}, {"CoreSpecCount", ""}, {"MemSpecLimit", ""}, {0},
};
static const char *const reservation_settings[][2] = {
    {"StartTime", ""}, {"EndTime", ""}, {"Nodes", ""}, {"Users", ""}, {"Accounts", ""},
    {"PartitionName", ""}, {"QOS", ""}, {0},
};

static const char *const node_columns[] = {
    "NodeList", "CPUs", "Threads", "Memory", "Gres", "StateLong", "Reason", "User", "TimeStamp", NULL,
};

// clang-format on

static void take_entries(json_t *item, const char *list, const char *text)
{
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    for (char **entry = entries; *entry; entry++) {
        g_auto(GStrv) sides = g_strsplit(*entry, "=", 2);
        g_autofree char *memory = size_format(slurm_tres(*entry, "mem"));
        bool is_size = g_str_has_prefix(*entry, "mem=") && !strstr(list, "Mins");
        if (*sides && sides[1])
            item_set_entry(item, list, sides[0], is_size ? memory : sides[1]);
        else if (*sides)
            item_mark(item, list, *entry, true);
    }
}

/* Without weights, Slurm bills the CPUs. */
static void take_billing(json_t *item, const char *text)
{
    double cpu = *text ? 0 : 1;
    double memory_gb = 0;
    double gpu = 0;
    g_autoptr(GString) others = g_string_new(NULL);
    g_auto(GStrv) entries = g_strsplit(text, ",", -1);
    for (char **entry = entries; *entry; entry++) {
        g_autofree char *weight = g_ascii_strdown(*entry, -1);
        char *unit = weight;
        double value = slurm_number(weight + strcspn(weight, "=") + !!strchr(weight, '='), &unit);
        if (g_str_has_prefix(weight, "cpu="))
            cpu = value;
        else if (g_str_has_prefix(weight, "gres/gpu="))
            gpu = value;
        else if (g_str_has_prefix(weight, "mem=") && *unit != 'k' && *unit != 'p')
            memory_gb = *unit == 'g' ? value : *unit == 't' ? value / 1024 : value * 1024;
        else
            g_string_append_printf(others, ",%s", *entry);
    }
    g_autofree char *known = spell_billing(cpu, memory_gb, gpu);
    item_set(item, "TRESBillingWeights", "%s%s", known, others->str);
}

void read_config_value(json_t *item, const char *setting, const char *printed)
{
    const char *text = slurm_text(printed) ? printed : "";
    bool is_names = names_have("Nodes,Users,AllowAccounts", setting);
    g_autoptr(GPtrArray) names = is_names && *text ? hostlist_expand(text, NULL) : NULL;
    bool is_instant = names_have("StartTime,EndTime", setting);
    g_autofree char *instant = is_instant ? slurm_format_instant(slurm_instant(text)) : NULL;
    if (g_str_equal(setting, "TRESBillingWeights"))
        take_billing(item, text);
    else if (!*text)
        return;
    else if (g_str_equal(setting, "DefaultTime") && slurm_duration(text) == UNLIMITED)
        item_set(item, setting, "UNLIMITED"); /* unlike NONE, it does not follow MaxTime */
    else if (names)
        item_set_names(item, setting, names);
    else if (names_have("MaxWall,MaxTime,DefaultTime,PriorityDecayHalfLife,PriorityMaxAge",
                        setting))
        item_set_duration(item, setting, slurm_duration(text));
    else if (names_have("UsageFactor,KillWait", setting))
        item_set(item, setting, "%.10g", slurm_number(text, NULL));
    else if (names_have("QOS,Flags,Preempt,PriorityFlags,AccountingStorageEnforce", setting) ||
             (strstr(setting, "TRES") && !g_str_equal(setting, "PriorityWeightTRES")))
        take_entries(item, setting, text);
    else
        item_set(item, setting, "%s", instant ? instant : text);
}

static void take_listed(json_t *item, const json_t *printed, const char *const (*settings)[2])
{
    for (; **settings; settings++) {
        const char *value = item_get(printed, (*settings)[0]);
        read_config_value(item, (*settings)[0],
                          g_ascii_strcasecmp(value, (*settings)[1]) ? value : "");
    }
}

json_t *read_config_partition_line(const json_t *pairs)
{
    g_autoptr(json_t) printed = json_object();
    FOR_EACH_MEMBER(key, value, pairs)
        for (size_t i = 0; *partition_settings[i]; i++)
            if (g_ascii_strcasecmp(*partition_settings[i], key) == 0) {
                g_autofree char *bare = g_strdelimit(g_strdup(json_string_value(value)), "\"", ' ');
                item_set(printed, *partition_settings[i], "%s", g_strstrip(bare));
            }
    json_t *item = json_object();
    take_listed(item, printed, partition_settings);
    return item;
}

json_t *read_config_pairs(const char *text, const char *separator)
{
    json_t *pairs = json_object();
    g_auto(GStrv) parts = g_strsplit(text, separator, -1);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) sides = g_strsplit(*part, "=", 2);
        if (*sides && sides[1] && !json_object_get(pairs, g_strstrip(sides[0])))
            item_set(pairs, sides[0], "%s", g_strstrip(sides[1]));
    }
    return pairs;
}

json_t *slurm_show(const char *kind, const char *name, GError **error)
{
    g_autofree char *text = slurm_run(ARGV("scontrol", "--all", "--oneliner", "show", kind, name),
                                      SLURM_TIMEOUT, error);
    if (!text)
        return NULL;
    json_t *items = json_array();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        if (strchr(*line, '='))
            json_array_append_new(items, read_config_pairs(*line, " "));
    return items;
}

json_t *slurm_show_config(GError **error)
{
    g_autofree char *text = slurm_run(ARGV("scontrol", "show", "config"), SLURM_TIMEOUT, error);
    return text ? read_config_pairs(text, "\n") : NULL;
}

static bool read_conf(json_t *config, GError **error)
{
    g_autoptr(json_t) printed = slurm_show_config(error);
    if (!printed)
        return false;
    if (!json_object_get(printed, "SlurmUser"))
        return fail(error, ERROR_FAILED,
                    "the scontrol on PATH is not Slurm's own; put Slurm's commands first");
    if (!json_is_at(printed, "AccountingStorageType", "accounting_storage/slurmdbd"))
        return fail(
            error, ERROR_FAILED,
            "this Slurm has no accounting database; set up slurmdbd, and name it in slurm.conf");
    take_listed(config_add(config, PART_CONF, SLURM_CONF), printed, conf_settings);
    json_t *facts = config_add(config, PART_FACTS, SLURM_CONF);
    for (const char *const *fact = ARGV("ClusterName", "SLURM_VERSION", "SLURM_CONF", "SlurmUser",
                                        "DefMemPerCPU", "JobAcctGatherType", "SchedulerType",
                                        "TaskPlugin", "SlurmctldHost[0]", "HASH_VAL");
         *fact; fact++)
        read_config_value(facts, *fact, item_get(printed, *fact));
    return true;
}

static bool read_entities(json_t *config, ConfigPart part, const char *name_key,
                          const char *const (*settings)[2], GError **error)
{
    g_autoptr(json_t) items = slurm_show(part_names[part], NULL, error);
    FOR_EACH_JSON(printed, items) {
        Instant end = slurm_instant(item_get(printed, "EndTime"));
        if (json_object_get(printed, name_key) && (!end || end > g_get_real_time()))
            take_listed(config_add(config, part, item_get(printed, name_key)), printed, settings);
    }
    return items;
}

static bool read_partitions(json_t *config, GError **error)
{
    if (!read_entities(config, PART_PARTITION, "PartitionName", partition_settings, error))
        return false;
    const char *memory = config_fact(config, "DefMemPerCPU");
    FOR_EACH_MEMBER(name, partition, config_part(config, PART_PARTITION)) {
        read_config_value(config_add_own(config, PART_PARTITION, name), "DefMemPerCPU",
                          item_get(partition, "DefMemPerCPU"));
        if (!*item_get(partition, "DefMemPerCPU") && !*item_get(partition, "DefMemPerNode"))
            read_config_value(partition, "DefMemPerCPU", memory);
        if (g_str_equal(item_get(partition, "PreemptMode"),
                        item_get(config_find(config, PART_CONF, SLURM_CONF), "PreemptMode")))
            json_object_del(partition, "PreemptMode");
    }
    return true;
}

bool read_config_named(json_t *config, ConfigPart part, const char *const *argv,
                       const char *const *columns, GError **error)
{
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(argv, columns, &table, error))
        return false;
    for (guint i = 0; i < table.height; i++)
        for (guint column = 1; column < table.width; column++)
            read_config_value(config_add(config, part, *slurm_table_row(&table, i)),
                              columns[column], slurm_table_row(&table, i)[column]);
    return true;
}

/* sinfo shows only the nodes that are in a partition. */
static bool read_nodes(json_t *config, GError **error)
{
    if (!read_config_named(config, PART_NODE,
                           ARGV("sinfo", "--all", "--local", "--Node", "--noconvert"), node_columns,
                           error))
        return false;
    g_autofree char *text =
        slurm_run(ARGV("scontrol", "--all", "--oneliner", "show", "node"), SLURM_TIMEOUT, error);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autoptr(json_t) printed = read_config_pairs(*line, " ");
        if (!g_str_has_prefix(*line, "NodeName=") || !json_object_get(printed, "CPUTot"))
            continue;
        json_t *node = config_add(config, PART_NODE, item_get(printed, "NodeName"));
        bool is_new = json_object_size(node) == 0;
        take_listed(node, printed, node_settings);
        if (!is_new)
            continue;
        g_autofree char *state = g_ascii_strdown(item_get(printed, "State"), -1);
        read_config_value(node, "StateLong", strstr(state, "drain") ? "drained" : state);
        read_config_value(node, "CPUs", item_get(printed, "CPUTot"));
        read_config_value(node, "Threads", item_get(printed, "ThreadsPerCore"));
        read_config_value(node, "Memory", item_get(printed, "RealMemory"));
        read_config_value(node, "Gres", item_get(printed, "Gres"));
    }
    return text;
}

json_t *slurm_read_config(GError **error)
{
    g_autoptr(json_t) config = config_create();
    bool is_read =
        read_conf(config, error) && read_nodes(config, error) && read_partitions(config, error) &&
        read_config_accounts(config, error) &&
        read_entities(config, PART_RESERVATION, "ReservationName", reservation_settings, error) &&
        slurm_read_reservations(config, error);
    return is_read ? g_steal_pointer(&config) : NULL;
}

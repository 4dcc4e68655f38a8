#include "slurmctl/read_config.h"

#include "base/error.h"
#include "base/size.h"
#include "slurmctl/reservations.h"
#include "syntax/hostlist.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { COMMENTS_SINCE = 2302, FLAGS_SINCE = 2405 };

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
static const char *const qos_columns[] = {
    "Name", "Priority", "UsageFactor", "Flags", "MaxWall", "MaxJobsPU", "MaxTRESPU", "MaxTRES", "GrpTRESMins",
    "GrpTRES", "GrpTRESRunMins", "GrpJobs", "GrpSubmit", "GrpWall", "MaxTRESPerNode", "MaxTRESMins",
    "MaxSubmitJobsPU", "MaxTRESPA", "MaxJobsPA", "MaxSubmitJobsPA", "MinTRES", "Preempt", "PreemptMode",
    "PreemptExemptTime", "GraceTime", "UsageThreshold", "LimitFactor", "MinPrioThreshold", "GrpJobsAccrue",
    "MaxJobsAccruePU", "MaxJobsAccruePA", "MaxTRESRunMinsPU", "MaxTRESRunMinsPA", NULL,
};
enum { ACCOUNT, USER, PARTITION, PARENT, FIRST_SETTING };
static const char *const association_columns[] = {
    "Account", "User", "Partition", "ParentName", "Fairshare", "QOS", "DefaultQOS", "GrpJobs", "GrpSubmit",
    "GrpTRES", "GrpTRESMins", "GrpTRESRunMins", "GrpWall", "GrpJobsAccrue", "MaxJobs", "MaxSubmit", "MaxTRES",
    "MaxTRESPerNode", "MaxTRESMins", "MaxTRESRunMins", "MaxWall", "MaxJobsAccrue", "MinPrioThreshold",
    "Priority", NULL,
};

// clang-format on

static void take_entries(json_t *item, const char *list, const char *text)
{
    FOR_EACH_ITEM(entry, text) {
        g_auto(GStrv) sides = g_strsplit(entry, "=", 2);
        g_autofree char *memory = size_format(slurm_tres(entry, "mem"));
        bool is_size = g_str_has_prefix(entry, "mem=") && !strstr(list, "Mins");
        if (*sides && sides[1])
            item_set_entry(item, list, sides[0], is_size ? memory : sides[1]);
        else if (*sides)
            item_mark(item, list, entry, true);
    }
}

/* Without weights, Slurm bills the CPUs. */
static void take_billing(json_t *item, const char *text)
{
    double cpu = *text ? 0 : 1;
    double memory_gb = 0;
    double gpu = 0;
    g_autoptr(GString) others = g_string_new(NULL);
    FOR_EACH_ITEM(entry, text) {
        g_autofree char *weight = g_ascii_strdown(entry, -1);
        char *unit = weight;
        double value = slurm_number(weight + strcspn(weight, "=") + !!strchr(weight, '='), &unit);
        if (g_str_has_prefix(weight, "cpu="))
            cpu = value;
        else if (g_str_has_prefix(weight, "gres/gpu="))
            gpu = value;
        else if (g_str_has_prefix(weight, "mem=") && *unit != 'k' && *unit != 'p')
            memory_gb = *unit == 'g' ? value : *unit == 't' ? value / 1024 : value * 1024;
        else
            g_string_append_printf(others, ",%s", entry);
    }
    g_autofree char *known = spell_billing(cpu, memory_gb, gpu);
    item_set(item, "TRESBillingWeights", "%s%s", known, others->str);
}

/* Sets a value that a command has printed, in its one spelling. */
static void take_value(json_t *item, const char *setting, const char *printed)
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
        take_value(item, (*settings)[0], g_ascii_strcasecmp(value, (*settings)[1]) ? value : "");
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
        take_value(facts, *fact, item_get(printed, *fact));
    return true;
}

static bool read_partitions(json_t *config, GError **error)
{
    g_autoptr(json_t) shown = slurm_show("partition", NULL, error);
    const char *memory = config_fact(config, "DefMemPerCPU");
    FOR_EACH_JSON(printed, shown) {
        const char *name = json_text_at(printed, "PartitionName");
        if (!name)
            continue;
        json_t *partition = config_add(config, PART_PARTITION, name);
        take_listed(partition, printed, partition_settings);
        take_value(config_add_own(config, PART_PARTITION, name), "DefMemPerCPU",
                   item_get(partition, "DefMemPerCPU"));
        if (!*item_get(partition, "DefMemPerCPU") && !*item_get(partition, "DefMemPerNode"))
            take_value(partition, "DefMemPerCPU", memory);
        if (g_str_equal(item_get(partition, "PreemptMode"),
                        item_get(config_find(config, PART_CONF, SLURM_CONF), "PreemptMode")))
            json_object_del(partition, "PreemptMode");
    }
    return shown;
}

/* Adds an item for each row that the command prints. The first column has its name. */
static bool read_items(json_t *config, ConfigPart part, const char *const *argv,
                       const char *const *columns, GError **error)
{
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(argv, columns, &table, error))
        return false;
    for (char **row = table.cells; row < table.end; row += table.width)
        for (guint column = 1; column < table.width; column++)
            take_value(config_add(config, part, *row), columns[column], row[column]);
    return true;
}

/* sinfo shows only the nodes that are in a partition. */
static bool read_nodes(json_t *config, GError **error)
{
    if (!read_items(config, PART_NODE, ARGV("sinfo", "--all", "--local", "--Node", "--noconvert"),
                    node_columns, error))
        return false;
    g_autoptr(json_t) shown = slurm_show("node", NULL, error);
    FOR_EACH_JSON(printed, shown) {
        if (!json_object_get(printed, "NodeName") || !json_object_get(printed, "CPUTot"))
            continue;
        json_t *node = config_add(config, PART_NODE, item_get(printed, "NodeName"));
        bool is_new = json_object_size(node) == 0;
        take_listed(node, printed, node_settings);
        if (!is_new)
            continue;
        g_autofree char *state = g_ascii_strdown(item_get(printed, "State"), -1);
        take_value(node, "StateLong", strstr(state, "drain") ? "drained" : state);
        take_value(node, "CPUs", item_get(printed, "CPUTot"));
        take_value(node, "Threads", item_get(printed, "ThreadsPerCore"));
        take_value(node, "Memory", item_get(printed, "RealMemory"));
        take_value(node, "Gres", item_get(printed, "Gres"));
    }
    return shown;
}

/* What slurmdbd keeps */

static char *this_cluster(const json_t *config)
{
    return g_strconcat("cluster=", config_fact(config, "ClusterName"), NULL);
}

/* Names the association of a row that begins with the account, the user and the partition. */
static char *name_association(char **row, ConfigPart *part)
{
    *part = *row[PARTITION] ? PART_PARTITION_MEMBER : *row[USER] ? PART_MEMBER : PART_ACCOUNT;
    if (*part == PART_ACCOUNT)
        return g_strdup(row[ACCOUNT]);
    return g_strjoin(" ", row[USER], row[ACCOUNT], *row[PARTITION] ? row[PARTITION] : NULL, NULL);
}

static bool read_associations(json_t *config, bool is_own, GError **error)
{
    g_autofree char *cluster = this_cluster(config);
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(ARGV("sacctmgr", "show", "association", cluster, is_own ? "WOPLimits" : NULL,
                          "WithRawQOSLevel"),
                     association_columns, &table, error))
        return false;
    for (char **row = table.cells; row < table.end; row += table.width) {
        ConfigPart part;
        g_autofree char *name = name_association(row, &part);
        json_t *item = is_own ? config_add_own(config, part, name) : config_add(config, part, name);
        if (part == PART_ACCOUNT)
            take_value(item, "Parent", row[PARENT]);
        for (int column = FIRST_SETTING; association_columns[column]; column++)
            if (is_own && g_str_equal(association_columns[column], "QOS"))
                item_set(item, "QOS", "%s", row[column]);
            else
                take_value(item, association_columns[column], row[column]);
    }
    return true;
}

/* Reads "[DAYS-]HH:MM:SS". Unlike slurm_duration, it does not round up to a minute. */
static int64_t count_seconds(const char *text)
{
    const Duration units[] = {SECOND, MINUTE, HOUR, DAY};
    g_auto(GStrv) parts = g_strsplit_set(text, "-:", G_N_ELEMENTS(units));
    guint count = g_strv_length(parts);
    int64_t seconds = 0;
    for (guint i = 0; i < count; i++)
        seconds += slurm_count(parts[count - 1 - i]) * (units[i] / SECOND);
    return seconds;
}

static bool read_qos(json_t *config, GError **error)
{
    if (!read_items(config, PART_QOS, ARGV("sacctmgr", "show", "qos"), qos_columns, error))
        return false;
    FOR_EACH_MEMBER(name, qos, config_part(config, PART_QOS)) {
        /* sacctmgr shows it as a clock does, but takes only seconds. */
        int64_t grace = count_seconds(item_get(qos, "GraceTime"));
        if (grace > 0)
            item_set(qos, "GraceTime", "%" PRId64, grace);
        else
            json_object_del(qos, "GraceTime");
        if (json_is_at(qos, "PreemptMode", "cluster"))
            json_object_del(qos, "PreemptMode");
    }
    return true;
}

/* sacctmgr lists the users of every cluster. Of the others', only an admin's level holds here. */
static bool read_users(json_t *config, GError **error)
{
    g_autofree char *cluster = this_cluster(config);
    if (!read_items(config, PART_USER, ARGV("sacctmgr", "show", "user", cluster),
                    ARGV("User", "DefaultAccount", "AdminLevel"), error))
        return false;
    g_autoptr(GHashTable) here = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (ConfigPart part = PART_MEMBER; part <= PART_PARTITION_MEMBER; part++)
        FOR_EACH_MEMBER(name, item, config_part(config, part))
            g_hash_table_add(here, g_strndup(name, strcspn(name, " ")));
    FOR_EACH_MEMBER(name, user, config_part(config, PART_USER))
        if (!g_hash_table_contains(here, name)) {
            json_object_del(user, "DefaultAccount");
            if (!*item_get(user, "AdminLevel"))
                json_object_del(config_part(config, PART_USER), name);
        }
    return true;
}

static bool read_reservations(json_t *config, GError **error)
{
    g_autoptr(json_t) shown = slurm_show("reservation", NULL, error);
    FOR_EACH_JSON(printed, shown) {
        const char *name = json_text_at(printed, "ReservationName");
        Instant end = slurm_instant(item_get(printed, "EndTime"));
        if (name && (!end || end > g_get_real_time()))
            take_listed(config_add(config, PART_RESERVATION, name), printed, reservation_settings);
    }
    config_add_reservations(config, shown);
    return shown;
}

json_t *slurm_read_config(GError **error)
{
    g_autoptr(json_t) config = config_create();
    bool is_read = read_conf(config, error) && read_nodes(config, error) &&
                   read_partitions(config, error) && read_associations(config, false, error) &&
                   read_associations(config, true, error) && read_qos(config, error) &&
                   read_users(config, error) && read_reservations(config, error);
    return is_read ? g_steal_pointer(&config) : NULL;
}

/* What only an export or an undo needs */

typedef struct {
    const char *entity, *keys, *setting;
    const char *option;
    ConfigPart part; /* for an association, its keys decide instead */
    bool is_list;
    bool needs_operator; /* others still see that a user has WCKeys, by the default one */
    int since;
} Detail;

static const Detail details[] = {
    {"qos", "Name", "Description", .part = PART_QOS},
    {"account", "Account", "Description", .part = PART_ACCOUNT},
    {"account", "Account", "Organization", .part = PART_ACCOUNT},
    {"account", "Account", "Coordinators", .option = "WithCoord", .part = PART_ACCOUNT,
     .is_list = true},
    {"user", "User", "DefaultWCKey", .part = PART_USER},
    {"wckey", "User", "WCKey", .part = PART_USER, .is_list = true, .needs_operator = true},
    {"association", "Account,User,Partition", "Comment", .since = COMMENTS_SINCE},
    {"association", "Account,User,Partition", "Flags", .since = FLAGS_SINCE},
};

/* Free text may have a "|", so each is asked for alone, as the last column. */
static bool read_detail(json_t *config, const Detail *detail, GError **error)
{
    bool is_association = g_str_equal(detail->entity, "association");
    bool is_shared = detail->part == PART_QOS || detail->part == PART_ACCOUNT;
    g_autofree char *cluster = this_cluster(config);
    g_autofree char *format = g_strdup_printf("format=%s,%s", detail->keys, detail->setting);
    g_autofree char *text = slurm_run(ARGV("sacctmgr", "--noheader", "-P", "show", detail->entity,
                                           format, is_shared ? detail->option : cluster),
                                      SLURM_TIMEOUT, error);
    int last = is_association ? PARTITION + 1 : 1;
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) row = g_strsplit(*line, "|", last + 1);
        if (g_strv_length(row) <= (guint)last || !slurm_text(row[last]))
            continue;
        ConfigPart part = detail->part;
        g_autofree char *name = is_association ? name_association(row, &part) : g_strdup(*row);
        json_t *item = config_find(config, part, name);
        g_auto(GStrv) entries = g_strsplit(detail->is_list ? row[last] : "", ",", -1);
        for (char **entry = entries; item && *entry; entry++)
            item_mark(item, detail->setting, *entry, true);
        if (item && !detail->is_list)
            item_set(item, detail->setting, "%s", row[last]);
    }
    return text;
}

/* sacctmgr shows an account's coordinators with those of the accounts above it. */
static void find_own_coordinators(json_t *config)
{
    FOR_EACH_MEMBER(name, account, config_part(config, PART_ACCOUNT))
        FOR_EACH_MEMBER(setting, value, account)
            if (setting_is_in(setting, "Coordinators") &&
                !*item_get(config_parent(config, PART_ACCOUNT, name), setting))
                json_object_set(config_add_own(config, PART_ACCOUNT, name), setting, value);
}

static bool read_other_clusters(json_t *config, GError **error)
{
    g_auto(SlurmTable) table = {0};
    if (!slurm_print(ARGV("sacctmgr", "show", "cluster"), ARGV("Cluster"), &table, error))
        return false;
    json_t *facts = config_find(config, PART_FACTS, SLURM_CONF);
    item_set(facts, "ClusterCount", "%td", table.end - table.cells);
    for (char **name = table.cells; name < table.end; name++)
        if (g_ascii_strcasecmp(*name, config_fact(config, "ClusterName")) != 0)
            item_mark(facts, "OtherCluster", *name, true);
    return true;
}

/* Whether the user who runs this is an operator, or more. */
static bool is_operator(const json_t *config)
{
    const char *user = g_get_user_name();
    g_autofree char *as_slurm_user = g_strconcat(user, "(", NULL);
    return getuid() == 0 || g_str_has_prefix(config_fact(config, "SlurmUser"), as_slurm_user) ||
           *item_get(config_find(config, PART_USER, user), "AdminLevel");
}

/* Slurm hides what is private without an error, so a part of the configuration would pass for all
 * of it. */
static bool check_access(const json_t *config, GError **error)
{
    if (is_operator(config))
        return true;
    g_autofree char *text = slurm_run(ARGV("sacctmgr", "show", "config"), SLURM_TIMEOUT, error);
    if (!text)
        return false;
    const char *of_slurmdbd = strstr(text, "SlurmDBD configuration");
    g_autoptr(json_t) printed = slurm_pairs(of_slurmdbd ? of_slurmdbd : text, "\n");
    g_autofree char *private =
        g_strjoin(",", item_get(config_find(config, PART_CONF, SLURM_CONF), "PrivateData"),
                  item_get(printed, "PrivateData"), NULL);
    for (const char *const *kind = ARGV("accounts", "users", "nodes", "partitions", "reservations");
         *kind; kind++)
        if (names_have(private, *kind))
            return fail(error, ERROR_DENIED,
                        "Slurm's PrivateData hides %s from %s, who is not an operator or an "
                        "administrator; run this as one",
                        *kind, g_get_user_name());
    return true;
}

json_t *slurm_read_whole_config(GError **error)
{
    g_autoptr(json_t) config = slurm_read_config(error);
    if (!config || !check_access(config, error) || !read_other_clusters(config, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
        if (config_version(config) >= details[i].since &&
            (!details[i].needs_operator || is_operator(config)) &&
            !read_detail(config, &details[i], error))
            return NULL;
    find_own_coordinators(config);
    return g_steal_pointer(&config);
}

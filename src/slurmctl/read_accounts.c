/* read_accounts.c - the part of the configuration that slurmdbd keeps. */
#include "base/error.h"
#include "slurmctl/command.h"
#include "slurmctl/read_config.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { COMMENTS_SINCE = 2302, FLAGS_SINCE = 2405 };

// clang-format off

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
    for (guint i = 0; i < table.height; i++) {
        char **row = slurm_table_row(&table, i);
        ConfigPart part;
        g_autofree char *name = name_association(row, &part);
        json_t *item = is_own ? config_add_own(config, part, name) : config_add(config, part, name);
        if (part == PART_ACCOUNT)
            read_config_value(item, "Parent", row[PARENT]);
        for (int column = FIRST_SETTING; association_columns[column]; column++)
            if (is_own && g_str_equal(association_columns[column], "QOS"))
                item_set(item, "QOS", "%s", row[column]);
            else
                read_config_value(item, association_columns[column], row[column]);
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
    if (!read_config_named(config, PART_QOS, ARGV("sacctmgr", "show", "qos"), qos_columns, error))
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
    if (!read_config_named(config, PART_USER, ARGV("sacctmgr", "show", "user", cluster),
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

bool read_config_accounts(json_t *config, GError **error)
{
    return read_associations(config, false, error) && read_associations(config, true, error) &&
           read_qos(config, error) && read_users(config, error);
}

/* Details */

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
    item_set(facts, "ClusterCount", "%u", table.height);
    for (guint i = 0; i < table.height; i++)
        if (g_ascii_strcasecmp(table.cells[i], config_fact(config, "ClusterName")) != 0)
            item_mark(facts, "OtherCluster", table.cells[i], true);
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
    g_autoptr(json_t) printed = read_config_pairs(of_slurmdbd ? of_slurmdbd : text, "\n");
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

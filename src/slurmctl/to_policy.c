#include "slurmctl/to_policy.h"

#include "base/decimal.h"
#include "base/size.h"
#include "base/string_pool.h"
#include "slurmctl/parse.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const json_t *live;
    const Policy *own;
    GString *text;
    StringPool *strings;
    const char *default_qos;
    Billing billing;
} PolicyWriter;

#define spell(writer, ...) pool_printf((writer)->strings, __VA_ARGS__)
#define put(writer, ...) g_string_append_printf((writer)->text, __VA_ARGS__)

static const char *quoted(PolicyWriter *writer, const char *name)
{
    if (g_regex_match_simple("^(?!(?i)(null|true|false|yes|no|on|off)$)[A-Za-z_][\\w.-]*$", name, 0,
                             0))
        return name;
    g_autoptr(json_t) text = json_of_text(name);
    return pool_keep(writer->strings, json_dumps(text, JSON_ENCODE_ANY));
}

static const char *listed(PolicyWriter *writer, const char *commas)
{
    GString *text = g_string_new("[");
    FOR_EACH_ITEM(name, commas)
        g_string_append_printf(text, "%s%s", text->len > 1 ? ", " : "", quoted(writer, name));
    return pool_keep(writer->strings, g_string_free(g_string_append_c(text, ']'), FALSE));
}

/* Unlike duration_format, this is exact to the minute. NULL if it is not set. */
static const char *length_at(PolicyWriter *writer, const json_t *item, const char *setting)
{
    Duration length = slurm_duration(item_get(item, setting));
    if (length == UNLIMITED)
        return NULL;
    if (length % HOUR)
        return spell(writer, "%" PRId64 "m", length / MINUTE);
    return spell(writer, "%" PRId64 "%c", length / (length % DAY ? HOUR : DAY),
                 length % DAY ? 'h' : 'd');
}

static const char *mebibytes_at(PolicyWriter *writer, const json_t *item, const char *setting)
{
    int64_t count = slurm_count(item_get(item, setting));
    return count ? pool_keep(writer->strings, size_format(count * MIB)) : NULL;
}

/* Writes a line, unless the value is NULL, empty or `fallback`. */
static void put_line(PolicyWriter *writer, int depth, const char *key, const char *value,
                     const char *fallback)
{
    if (value && *value && g_strcmp0(value, fallback) != 0)
        put(writer, "%*s%s: %s\n", 2 * depth, "", key, value);
}

/* Writes a key within braces, unless the value is NULL, empty or `fallback`. */
static void put_inline(PolicyWriter *writer, const char *key, const char *value,
                       const char *fallback)
{
    if (value && *value && g_strcmp0(value, fallback) != 0)
        put(writer, "%s%s: %s",
            g_str_has_suffix(writer->text->str + writer->text->len - 1, "{") ? "" : ", ", key,
            value);
}

static const char *spell_number(PolicyWriter *writer, double number)
{
    return pool_keep(writer->strings, decimal_format(number));
}

/* `gres` is like "gpu:l40s:4(S:0-1),gpu:a100:2,shard:8". */
static void put_gpus(PolicyWriter *writer, const char *gres)
{
    g_autoptr(GRegex) entry =
        g_regex_new("(?:^|,)gpu(?::([^:,(]+))?(?::no_consume)?:(\\d+)(?=$|[,(])", 0, 0, NULL);
    g_autoptr(json_t) types = json_object();
    json_int_t total = 0;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(entry, gres, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *type = g_match_info_fetch(match, 1);
        g_autofree char *digits = g_match_info_fetch(match, 2);
        json_int_t count = slurm_count(digits);
        json_object_set_new(types, type, json_integer(json_count_at(types, type) + count));
        total += count;
    }
    if (json_object_size(types) > 1 && !json_object_get(types, "")) {
        put(writer, ", gpus: %s", pool_keep(writer->strings, json_dumps(types, 0)));
    } else if (total > 0) {
        put(writer, ", gpus: %" JSON_INTEGER_FORMAT, total);
        if (!json_object_get(types, ""))
            put_inline(writer, "gpu_type",
                       quoted(writer, json_object_iter_key(json_object_iter(types))), NULL);
    }
}

static void put_nodes(PolicyWriter *writer)
{
    put(writer, "\nnodes:\n");
    FOR_EACH_MEMBER(name, node, config_part(writer->live, PART_NODE)) {
        put(writer, "  %s: {", quoted(writer, name));
        put_inline(writer, "cpus", item_get(node, "CPUs"), NULL);
        put_inline(writer, "memory", mebibytes_at(writer, node, "Memory"), NULL);
        put_gpus(writer, item_get(node, "Gres"));
        put(writer, "}\n");
    }
}

static void put_partitions(PolicyWriter *writer)
{
    put(writer, "\npartitions:\n");
    FOR_EACH_MEMBER(name, partition, config_part(writer->live, PART_PARTITION)) {
        put(writer, "  %s:\n", quoted(writer, name));
        put_line(writer, 2, "default", *item_get(partition, "Default") ? "true" : NULL, NULL);
        put_line(writer, 2, "nodes", listed(writer, item_get(partition, "Nodes")), NULL);
        put_line(writer, 2, "accounts", listed(writer, item_get(partition, "AllowAccounts")), "[]");
        put_line(writer, 2, "gpus", json_is_at(partition, "QoS", NO_GPUS_QOS) ? "false" : NULL,
                 NULL);
        put_line(writer, 2, "default_time", length_at(writer, partition, "DefaultTime"), NULL);
        put_line(writer, 2, "max_time", length_at(writer, partition, "MaxTime"), NULL);
        put_line(writer, 2, "default_memory_per_cpu",
                 mebibytes_at(writer, partition, "DefMemPerCPU"), NULL);
    }
}

/* The value of a setting that most items of the part have. */
static const char *most_common(const PolicyWriter *writer, ConfigPart part, const char *setting)
{
    g_autoptr(json_t) counts = json_object();
    const char *best = "";
    FOR_EACH_MEMBER(name, item, config_part(writer->live, part)) {
        const char *value = g_str_equal(setting, "DefaultQOS") ? association_default_qos(item)
                                                               : item_get(item, setting);
        if (*value && !g_str_has_prefix(value, QUOTA_QOS_PREFIX))
            json_object_set_new(counts, value, json_integer(json_count_at(counts, value) + 1));
        if (json_count_at(counts, value) > json_count_at(counts, best))
            best = value;
    }
    return best;
}

static double weight_of(const char *weights, const char *key)
{
    const char *found = strstr(weights, key);
    return found ? slurm_number(found + strlen(key), NULL) : 0;
}

static Algorithm algorithm_of(const json_t *conf)
{
    if (*item_get(conf, "PriorityFlags DEPTH_OBLIVIOUS"))
        return ALGORITHM_DEPTH_OBLIVIOUS;
    return *item_get(conf, "PriorityFlags NO_FAIR_TREE") ? ALGORITHM_CLASSIC : ALGORITHM_FAIR_TREE;
}

static void put_priority(PolicyWriter *writer)
{
    const json_t *conf = config_find(writer->live, PART_CONF, SLURM_CONF);
    const char *weights = most_common(writer, PART_PARTITION, "TRESBillingWeights");
    Billing *billing = &writer->billing;
    *billing = (Billing){.cpu = weight_of(weights, "CPU="),
                         .gpu = weight_of(weights, "GRES/gpu="),
                         .memory_gb = weight_of(weights, "Mem=")};
    put(writer, "\nbilling: {cpu: %s, gpu: %s, memory_gb: %s}\n",
        spell_number(writer, billing->cpu), spell_number(writer, billing->gpu),
        spell_number(writer, billing->memory_gb));
    if (!json_is_at(conf, "PriorityType", "priority/multifactor")) {
        put(writer, "\npriority:\n  order: fifo\n");
    } else {
        const char *half_life = length_at(writer, conf, "PriorityDecayHalfLife");
        const char *max_age = length_at(writer, conf, "PriorityMaxAge");
        put(writer, "\nfairshare:\n  algorithm: %s\n  half_life: %s\n",
            algorithm_name(algorithm_of(conf)), half_life ? half_life : "unlimited");
        put(writer, "\npriority:\n  weights: {fairshare: %s, age: %s, qos: %s, size: %s}\n",
            item_get(conf, "PriorityWeightFairShare"), item_get(conf, "PriorityWeightAge"),
            item_get(conf, "PriorityWeightQOS"), item_get(conf, "PriorityWeightJobSize"));
        put(writer, "  max_age: %s\n  promise_after: unlimited # Slurm promises no start\n",
            max_age ? max_age : "unlimited");
    }
    if (g_str_equal(config_fact(writer->live, "SchedulerType"), "sched/builtin"))
        put(writer, "  backfill_depth: 0\n");
}

/* Whether the QoS exists only to enforce a quota, or a partition without GPUs. */
static bool is_internal_qos(const PolicyWriter *writer, const char *qos)
{
    return g_str_equal(qos, NO_GPUS_QOS) ||
           (g_str_has_prefix(qos, QUOTA_QOS_PREFIX) && writer->billing.gpu > 0 &&
            *item_get(config_find(writer->live, PART_QOS, qos), "GrpTRESMins billing") &&
            config_find(writer->live, PART_USER, qos + strlen(QUOTA_QOS_PREFIX)));
}

static void put_qos(PolicyWriter *writer)
{
    static const char *const caps[][2] = {{"cpus", "MaxTRESPU cpu"},
                                          {"memory", "MaxTRESPU mem"},
                                          {"gpus", "MaxTRESPU gres/gpu"},
                                          {"running_jobs", "MaxJobsPU"}};
    put(writer, "\nqos:\n");
    FOR_EACH_MEMBER(name, qos, config_part(writer->live, PART_QOS)) {
        if (is_internal_qos(writer, name))
            continue;
        put(writer, "  %s:\n", quoted(writer, name));
        put_line(writer, 2, "default", g_str_equal(name, writer->default_qos) ? "true" : NULL,
                 NULL);
        put_line(writer, 2, "needs_grant", item_get(qos, "NeedsGrant"), NULL);
        put_line(writer, 2, "priority", item_get(qos, "Priority"), NULL);
        const char *factor = item_get(qos, "UsageFactor");
        if (*factor)
            put_line(writer, 2, "usage_factor", spell_number(writer, slurm_number(factor, NULL)),
                     "1");
        put_line(writer, 2, "max_time", length_at(writer, qos, "MaxWall"), NULL);
        for (size_t i = 0, count = 0; i < G_N_ELEMENTS(caps); i++) {
            put(writer, "%s", *item_get(qos, caps[i][1]) && !count++ ? "    per_user:\n" : "");
            put_line(writer, 3, caps[i][0], item_get(qos, caps[i][1]), NULL);
        }
    }
}

/* Lists the QoS that an association may use; for NULL, all that need no grant. */
static const char *open_qos(PolicyWriter *writer, const json_t *item)
{
    g_autoptr(json_t) open = json_object();
    FOR_EACH_MEMBER(name, qos, config_part(writer->live, PART_QOS))
        item_mark(open, "QOS", name,
                  !is_internal_qos(writer, name) &&
                      (item ? *item_get_entry(item, "QOS", name) : !*item_get(qos, "NeedsGrant")));
    return listed(writer, pool_keep(writer->strings, item_marked(open, "QOS")));
}

/* Writes the QoS and the default QoS, where they differ from those of the account above. */
static void put_choice(PolicyWriter *writer, const json_t *item, const char *account)
{
    const json_t *above =
        g_str_equal(account, ROOT) ? NULL : config_find(writer->live, PART_ACCOUNT, account);
    const char *open = open_qos(writer, item);
    const char *inherited = above ? association_default_qos(above) : writer->default_qos;
    if (writer->own && is_internal_qos(writer, association_default_qos(item)) && *inherited)
        open = listed(writer, inherited); /* all that a quota's holder has */
    if (g_str_equal(open, "[]"))
        return;
    put_inline(writer, "qos", open, open_qos(writer, above));
    const char *fallback = association_default_qos(item);
    if (*item_get_entry(item, "QOS", fallback) && !is_internal_qos(writer, fallback) &&
        !g_str_equal(fallback, inherited))
        put_inline(writer, "default_qos", quoted(writer, fallback), NULL);
}

static void put_accounts(PolicyWriter *writer)
{
    put(writer, "\naccounts:\n");
    FOR_EACH_MEMBER(name, account, config_part(writer->live, PART_ACCOUNT)) {
        if (g_str_equal(name, ROOT))
            continue;
        put(writer, "  %s: {", quoted(writer, name));
        put_inline(writer, "shares", item_get(account, "Fairshare"), NULL);
        put_inline(writer, "parent", quoted(writer, item_get(account, "Parent")), ROOT);
        put_choice(writer, account, item_get(account, "Parent"));
        const Account *own = writer->own ? name_table_find(&writer->own->accounts, name) : NULL;
        if (own && own->ends && json_is_at(account, "GrpJobs", "0"))
            put_inline(writer, "ends", pool_keep(writer->strings, date_format(own->ends)), NULL);
        put(writer, "}\n");
    }
}

static void put_terms(PolicyWriter *writer, const char *name, const json_t *member)
{
    const User *own = writer->own ? name_table_find(&writer->own->users, name) : NULL;
    const char *qos = spell(writer, QUOTA_QOS_PREFIX "%s", name);
    const char *minutes = item_get(config_find(writer->live, PART_QOS, qos), "GrpTRESMins billing");
    double top_up =
        g_ascii_strtod(item_get(config_find(writer->live, PART_USER, name), "TopUp"), NULL);
    if (is_internal_qos(writer, qos) && *item_get_entry(member, "QOS", qos)) {
        double hours = MAX(slurm_number(minutes, NULL) / 60 / writer->billing.gpu - top_up, 0);
        if (own && own->quota.gpu_hours >= 0)
            hours = own->quota.gpu_hours;
        put(writer, ", quota: {gpu_hours: %s}", spell_number(writer, hours));
    }
    if (own && own->expires && json_is_at(member, "GrpJobs", "0"))
        put(writer, ", expires: %s", pool_keep(writer->strings, date_format(own->expires)));
}

/* `accounts` has the user's shares in each. */
static void put_also(PolicyWriter *writer, const json_t *accounts)
{
    g_autoptr(json_t) counts = json_object();
    g_autoptr(json_t) names = json_object();
    bool is_plain = true;
    FOR_EACH_MEMBER(name, shares, accounts) {
        const char *text = json_string_value(shares);
        json_int_t count = g_ascii_isdigit(*text) ? slurm_count(text) : 1;
        json_object_set_new(counts, name, json_integer(count));
        item_mark(names, "also", name, true);
        is_plain &= count == 1;
    }
    put_inline(writer, "also",
               is_plain ? listed(writer, pool_keep(writer->strings, item_marked(names, "also")))
                        : pool_keep(writer->strings, json_dumps(counts, 0)),
               "[]");
}

static void put_user(PolicyWriter *writer, const char *name, json_t *accounts)
{
    bool is_root = g_str_equal(name, ROOT);
    const char *account =
        is_root ? ROOT : item_get(config_find(writer->live, PART_USER, name), "DefaultAccount");
    if (json_object_size(accounts) == 0 ||
        (is_root && json_object_size(accounts) == 1 && json_is_at(accounts, ROOT, "0")))
        return;
    if (!json_object_get(accounts, account))
        account = spell(writer, "%s", json_object_iter_key(json_object_iter(accounts)));
    const json_t *member =
        config_find(writer->live, PART_MEMBER, spell(writer, "%s %s", name, account));
    json_object_del(accounts, account);
    put(writer, "  %s: {account: %s", quoted(writer, name), quoted(writer, account));
    put_also(writer, accounts);
    put_inline(writer, "shares", item_get(member, "Fairshare"), is_root ? "0" : "1");
    if (!is_root)
        put_choice(writer, member, account);
    put_terms(writer, name, member);
    put(writer, "}\n");
}

static void put_users(PolicyWriter *writer)
{
    g_autoptr(json_t) users = config_create();
    FOR_EACH_MEMBER(name, member, config_part(writer->live, PART_MEMBER)) {
        g_auto(GStrv) pair = g_strsplit(name, " ", 2);
        item_set(config_add(users, PART_USER, pair[0]), pair[1], "%s",
                 item_get(member, "Fairshare"));
    }
    put(writer, "\nunknown_users: refuse\nusers:\n");
    FOR_EACH_MEMBER(name, user, config_part(writer->live, PART_USER))
        put_user(writer, name, config_add(users, PART_USER, name));
}

GString *config_to_policy(const json_t *live, const Policy *own)
{
    g_autoptr(StringPool) strings = string_pool_create();
    PolicyWriter writer = {.live = live,
                           .own = own,
                           .text = g_string_new("version: 1\nengine: slurm\n"),
                           .strings = strings};
    writer.default_qos = most_common(&writer, PART_MEMBER, "DefaultQOS");
    g_autoptr(json_t) admins = json_object();
    FOR_EACH_MEMBER(name, user, config_part(live, PART_USER))
        item_mark(admins, "admins", name,
                  json_is_at(user, "AdminLevel", "Administrator") && !g_str_equal(name, ROOT));
    put_line(&writer, 0, "cluster",
             quoted(&writer, own ? own->cluster : config_fact(live, "ClusterName")), NULL);
    put_line(&writer, 0, "timezone", own && own->timezone ? quoted(&writer, own->timezone) : NULL,
             NULL);
    put_line(&writer, 0, "admins",
             listed(&writer, pool_keep(strings, item_marked(admins, "admins"))), "[]");
    put_line(&writer, 0, "kill_wait",
             spell(&writer, "%ss", item_get(config_find(live, PART_CONF, SLURM_CONF), "KillWait")),
             "30s");
    put_nodes(&writer);
    put_partitions(&writer);
    put_priority(&writer);
    put_qos(&writer);
    put_accounts(&writer);
    put_users(&writer);
    return writer.text;
}
